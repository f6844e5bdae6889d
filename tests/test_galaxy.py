import re
from xml.etree import ElementTree

import pytest
from galaxy.tool_util.lint import get_lint_context_for_tool_source
from galaxy.tool_util.loader import load_tool
from galaxy.tool_util.parser import get_tool_source

from escore_plugins import __version__
from escore_plugins.cli.main import escore
from tests.data import ROOT

TOOLS = sorted((ROOT / "galaxy").glob("escore_*.xml"))
each_tool = pytest.mark.parametrize("path", TOOLS, ids=lambda path: path.stem)


@each_tool
def test_lint(path):
    context = get_lint_context_for_tool_source(
        get_tool_source(str(path)), skip_types=["BioToolsValid"]
    )
    assert not context.error_messages + context.warn_messages


@each_tool
def test_every_option_exists(path):
    tool = load_tool(str(path)).getroot()
    name, text = re.search(r"escore (\w+)(.*)", tool.findtext("command"), re.DOTALL).groups()
    options = {
        option: parameter for parameter in escore.commands[name].params for option in parameter.opts
    }
    used = set(
        re.findall(
            r"--[a-z][\w-]+",
            text + " ".join(each.get("truevalue", "") for each in tool.iter("param")),
        )
    )
    assert used
    assert used <= set(options)
    for select in tool.iterfind("inputs//param[@type='select'][@argument]"):
        if choices := getattr(options[select.get("argument")].type, "choices", None):
            assert {option.get("value") for option in select.iter("option")} <= set(choices)


def test_the_suite_has_the_packages_version_and_no_python():
    assert (
        ElementTree.parse(ROOT / "galaxy/macros.xml").findtext("token[@name='@TOOL_VERSION@']")
        == __version__
    )
    assert len(TOOLS) == 8
    assert not list((ROOT / "galaxy").rglob("*.py"))
