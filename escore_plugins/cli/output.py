"""Where results go."""

import contextlib
import io
import itertools
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import click

from escore_plugins.errors import InputError
from escore_plugins.files import whole_file

_PICTURE_SUFFIXES = (".png", ".pdf", ".svg")


class OutputPath(click.Path):
    """A file to write."""

    def __init__(self, stream: bool = True) -> None:
        super().__init__(dir_okay=False, writable=True, readable=False, allow_dash=stream)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        folder = Path(value).resolve().parent
        if value == "-" and not self.allow_dash:
            self.fail("This needs a file's name.", param, ctx)
        if (
            value != "-"
            and not Path(value).exists()
            and not (folder.is_dir() and os.access(folder, os.W_OK))
        ):
            self.fail(f"{Path(value).parent} is not a folder that can be written to.", param, ctx)
        return super().convert(value, param, ctx)


class PicturePath(OutputPath):
    """A picture to write, whose extension gives its format."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).suffix.lower() not in _PICTURE_SUFFIXES:
            self.fail(f"{value} must end in .png, .pdf or .svg.", param, ctx)
        return super().convert(value, param, ctx)


def _same_file(one: str, other: str) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other) and os.path.isfile(one)
    return os.path.realpath(one) == os.path.realpath(other)


def check_outputs(context: click.Context, *more: str) -> None:
    """Refuse an output, or one of `more`, that is also an input or another output."""
    outputs, inputs = list(more), []
    for parameter in context.command.params:
        value = context.params.get(parameter.name or "")
        paths = [
            each
            for each in (value if isinstance(value, tuple) else [value])
            if isinstance(each, str) and each != "-"
        ]
        if isinstance(parameter.type, OutputPath):
            outputs += paths
        elif isinstance(parameter.type, click.Path) or parameter.name in (
            "model",
            "scoring",
            "head",
            "models",
            "scorings",
        ):
            inputs += [each for each in paths if os.path.exists(each)]
            if parameter.name not in ("cache", "folder"):
                inputs += [
                    str(file)
                    for each in paths
                    if os.path.isdir(each)
                    for file in Path(each).iterdir()
                ]
    for output, source in itertools.product(outputs, inputs):
        if _same_file(output, source):
            raise InputError(
                f"The output {output} would replace the input {source}; choose another name."
            )
    seen: dict[str, int] = {}
    for index, output in enumerate(outputs):
        if output != os.devnull and seen.setdefault(os.path.realpath(output), index) != index:
            raise InputError(f"Two outputs are both called {output}; choose another name.")


class Command(click.Command):
    """A command that never writes over what it reads."""

    def invoke(self, ctx: click.Context) -> Any:
        check_outputs(ctx)
        return super().invoke(ctx)


@contextlib.contextmanager
def text_output(path: str) -> Iterator[TextIO]:
    """Standard output for "-", or a file that appears if the block succeeds. `.gz` compresses."""
    if path == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        return
    import gzip

    with whole_file(path) as draft:
        opener: Any = gzip.open if path.endswith(".gz") else open
        with opener(draft, "wt", encoding="utf-8", newline="") as out:
            yield out
