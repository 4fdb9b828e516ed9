"""Write a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def writing_whole(path: Path) -> Iterator[BinaryIO]:
    """Replace the file in one step, so that a failure never leaves half of one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def move_durably(source: Path, target: Path) -> None:
    """Move a file within its drive, so that after a power cut it is there whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    _flush(source, os.O_RDWR)
    source.replace(target)
    if os.name == "posix":
        with suppress(OSError):  # Some network drives cannot flush a folder, and need not.
            _flush(target.parent, os.O_RDONLY)
            _flush(target.parent.parent, os.O_RDONLY)


def _flush(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
