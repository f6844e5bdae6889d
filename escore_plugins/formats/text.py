"""Opening a user's text file."""

import contextlib
import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import click
from xopen import xopen

from escore_plugins.errors import EScoreError, InputError
from escore_plugins.files import PathLike

STANDARD_STREAM = "-"


class TextSource:
    """A file, compressed or not, that can be read more than once. "-" is standard input."""

    def __init__(self, path: PathLike) -> None:
        self.name = "standard input" if path == STANDARD_STREAM else os.fspath(path)
        self._path = Path(path)
        if path == STANDARD_STREAM or not self._path.is_file():
            handle, copy_name = tempfile.mkstemp(prefix="escore-")
            weakref.finalize(self, os.unlink, copy_name)
            with open(handle, "wb") as copy, click.open_file(os.fspath(path), "rb") as pipe:
                shutil.copyfileobj(pipe, copy)
            self._path = Path(copy_name)

    @contextlib.contextmanager
    def open(self, what: str, newline: str | None = None) -> Iterator[TextIO]:
        """The text. If a parser fails within the block, the error says that it is not `what`."""
        # By descriptor, so that the content and not the name says how it is compressed.
        with open(os.open(self._path, os.O_RDONLY), "rb") as raw:
            try:
                with xopen(raw, "rb", threads=0) as content:
                    yield io.TextIOWrapper(content, encoding="utf-8-sig", newline=newline)
            except (EScoreError, MemoryError):
                raise
            except UnicodeDecodeError:
                raise InputError(
                    f"{self.name} is not UTF-8 text; save it as plain text in UTF-8."
                ) from None
            except Exception as error:  # Parsers and decompressors raise errors of every kind.
                reason = " ".join(str(error).split())[:160] or type(error).__name__
                raise InputError(f"{self.name} is damaged, or is not {what} ({reason}).") from error

    def first_line(self) -> str:
        """The start of the first line that is neither blank nor a `;` comment."""
        with self.open("a text file") as text:
            lines = (line.strip() for line in iter(lambda: text.readline(4096), ""))
            if line := next((line for line in lines if line and not line.startswith(";")), None):
                return line
        raise InputError(f"{self.name} is empty.")


def skip_blank_lines(text: TextIO) -> None:
    """Move on to the first line that has something on it, for parsers that insist on that."""
    start = text.tell()
    while text.readline().isspace():
        start = text.tell()
    text.seek(start)
