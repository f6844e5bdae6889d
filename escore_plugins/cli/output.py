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
_COMPRESSIONS = ("gz", "bz2", "xz")
_NAMES_OR_PATHS = ("model", "models", "scoring", "scorings", "head")
_WRITTEN_FOLDERS = ("cache", "folder")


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


def _paths(context: click.Context, parameter: click.Parameter) -> list[str]:
    value = context.params.get(parameter.name or "")
    values = value if isinstance(value, tuple) else [value]
    return [each for each in values if isinstance(each, str) and each != "-"]


def check_outputs(context: click.Context, *more: str) -> None:
    """Refuse an output, or one of `more`, that is also an input or another output."""
    outputs = list(more)
    inputs: list[str] = []
    for parameter in context.command.params:
        paths = _paths(context, parameter)
        if isinstance(parameter.type, OutputPath):
            outputs += paths
        elif isinstance(parameter.type, click.Path) or parameter.name in _NAMES_OR_PATHS:
            inputs += filter(os.path.exists, paths)
            if parameter.name not in _WRITTEN_FOLDERS:
                folders = map(Path, filter(os.path.isdir, paths))
                inputs += [str(file) for folder in folders for file in folder.iterdir()]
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
    """Standard output for "-", or a file that appears if the block succeeds."""
    if path == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        return
    from xopen import xopen

    suffix = Path(path).suffix[1:]
    with whole_file(path) as file:
        # On a descriptor of its own, since closing the text closes that too.
        raw = open(os.dup(file.fileno()), "wb")  # noqa: SIM115
        stream = xopen(raw, "wb", format=suffix, threads=0) if suffix in _COMPRESSIONS else raw
        with raw, io.TextIOWrapper(stream, "utf-8", newline="") as out:
            yield out
