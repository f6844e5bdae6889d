import bz2
import gzip
import lzma

import pytest

from escore_plugins import files
from escore_plugins.cli.output import text_output


@pytest.fixture(params=["nameless", "named"], autouse=True)
def drafts(request, monkeypatch):
    if request.param == "named":
        monkeypatch.setattr(files, "_nameless_file", lambda _: None)


def test_a_replaced_file_keeps_its_mode_and_its_links(write, tmp_path):
    path, link = write("private", "old"), tmp_path / "link"
    path.chmod(0o600)
    link.symlink_to(path)
    with files.whole_file(link) as file:
        file.write(b"new")
        assert path.read_text() == "old"
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert sorted(tmp_path.iterdir()) == [link, path]


def test_a_failure_leaves_nothing_and_names_the_file(tmp_path):
    with pytest.raises(OSError, match="result"), files.whole_file(tmp_path / "result"):
        raise OSError(28, "No space left on device")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression_follows_the_name(tmp_path, suffix, library):
    with text_output(str(path := tmp_path / f"out.{suffix}")) as out:
        out.write("é\n")
    assert library.decompress(path.read_bytes()) == "é\n".encode()
    assert b".part" not in path.read_bytes()
