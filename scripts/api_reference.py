"""Writes docs/api.md from the docstrings."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "api.md"


def _entry(name: str, item: Any, level: str) -> Iterator[str]:
    call = ""
    if not (inspect.isclass(item) and issubclass(item, Exception)):
        parameters = inspect.signature(item).parameters.values()
        call = str(
            inspect.Signature(
                [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
            )
        )
    yield f"{level} {name}\n\n" + (f"`{name}{call}`\n\n" if call else "")
    summary, _, described = (inspect.getdoc(item) or "").partition("Parameters\n----------\n")
    items = re.sub(r"(?m)^(\S.*)\n    ", r"- `\1`: ", described).replace("\n    ", "\n  ")
    yield f"{summary}{items}".strip() + "\n\n"


def render() -> str:
    parts = ["# API reference\n\nMade from the docstrings by `scripts/api_reference.py`.\n\n"]
    for module_name in "escore_plugins", "escore_plugins.biopython", "escore_plugins.skbio":
        module = importlib.import_module(module_name)
        parts.append(f"## {module_name}\n\n")
        for name in module.__all__:
            parts += _entry(name, item := getattr(module, name), "###")
            for member, method in vars(item).items() if inspect.isclass(item) else ():
                if inspect.isfunction(method) and not member.startswith("_"):
                    parts += _entry(f"{name}.{member}", method, "####")
            if name == "load_model":
                parts += _entry(
                    "model.embed",
                    importlib.import_module("escore_plugins.models").Model.embed,
                    "####",
                )
    return "".join(parts).rstrip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
