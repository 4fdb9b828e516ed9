"""Finished stages of training, kept as files so that a stopped run carries on."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np


def digest(*parts: object) -> str:
    """A key for kept work, which changes with any of its arrays or settings."""
    found = hashlib.sha256()
    for part in parts:
        found.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return found.hexdigest()[:16]


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Where to write `path`: it appears whole or not at all, and never trips the next run."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".partial{path.suffix}")
    yield partial
    partial.replace(path)


def kept_arrays(path: Path, make: Callable[[], Sequence[np.ndarray]]) -> list[np.ndarray]:
    """The arrays in an .npz file, which is made first if it is not there."""
    if not path.exists():
        with writing(path) as partial:
            np.savez(partial, *make())
    with np.load(path) as saved:
        return list(saved.values())
