import doctest
import re
import runpy
import shlex
import shutil

import pytest

from tests.data import EXAMPLES, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def pages_with(text):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if text in page.read_text()], ids=lambda page: page.name
    )


@pytest.fixture
def in_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))


@pages_with("```pycon")
def test_python_examples(page, in_examples):
    text = page.read_text().replace("```\n", "\n")
    failed, attempted = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    )
    assert (failed, attempted > 0) == (0, True)


@pages_with("```console")
def test_shell_examples(page, in_examples, escore):
    examples = re.findall(r"^\$ escore (.*)\n((?:[^$`].*\n)*)", page.read_text(), re.MULTILINE)
    assert examples
    for command, shown in examples:
        out = escore(*shlex.split(command), model=None).out
        # Digits and marks of confidence vary with the processor.
        for line in shown.splitlines():
            assert line in ("", "...") or re.sub(r"[\d*]", "0", line) in re.sub(r"[\d*]", "0", out)


@pages_with("](")
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or re.search(rf"(?im)^#+ {anchor.replace('-', '.')}$", path.read_text())


def test_the_api_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "api_reference.py"))
    assert script["PAGE"].read_text() == script["render"]()
