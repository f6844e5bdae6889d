"""Writing a file so that it appears whole or not at all."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

PathLike = str | os.PathLike[str]

_OPEN_FILES = "/proc/self/fd"


def _nameless_file(folder: Path) -> int | None:
    """A file that even `kill -9` does not leave behind, if the file system has such things."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_OPEN_FILES):
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    return None


@contextlib.contextmanager
def whole_file(path: PathLike, mode: str = "wb") -> Iterator[IO[bytes]]:
    """A file to write to, which takes the place of `path` if the block succeeds."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        if Path(path).exists() and not Path(path).is_file():
            with open(path, mode) as file:  # A pipe or a device cannot be replaced.
                yield file
            return
        nameless = _nameless_file(target.parent)
        with open(draft if nameless is None else nameless, mode) as file:
            if target.exists():
                shutil.copymode(target, draft if nameless is None else f"{_OPEN_FILES}/{nameless}")
            yield file
            if nameless is not None:
                file.flush()
                # Only with a descriptor does os.link follow the symbolic link.
                os.link(f"{_OPEN_FILES}/{nameless}", draft, src_dir_fd=nameless)
        draft.replace(target)
    except OSError as error:
        if error.errno and (
            error.filename is None or str(draft) in (error.filename, error.filename2)
        ):
            error.filename = os.fspath(path)
        raise
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
