"""Finished stages of training, kept as files so that a stopped run carries on."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from urolens.pipeline.files import writing_whole


def digest(*parts: object) -> str:
    """A key for kept work, which changes with any of its arrays or settings."""
    found = hashlib.sha256()
    for part in parts:
        found.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return found.hexdigest()[:16]


def kept_arrays(path: Path, make: Callable[[], Sequence[np.ndarray]]) -> list[np.ndarray]:
    """The arrays in an .npz file, which is made first if it is not there."""
    if not path.exists():
        arrays = make()
        with writing_whole(path) as file:
            np.savez(file, *arrays)
    with np.load(path) as saved:
        return list(saved.values())
