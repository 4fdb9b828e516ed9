"""The encoders' features of stored items, so that another head can score them without a pixel.

This is a cache: a file for each run of fields, which may be missing or damaged at any time.
"""

import hashlib
import os
import shutil
import zlib
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from itertools import groupby
from typing import Any

import numpy as np

from urolens import blobs
from urolens.cases.images import open_item
from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.pipeline.examination import BATCH_FIELDS, Encoded, Examination
from urolens.pipeline.fields import Layout, State
from urolens.pipeline.files import writing_whole
from urolens.pipeline.grader import Grader
from urolens.pipeline.parallel import map_in_order

MAX_BYTES = 5 * 10**9
LEAVE_FREE_BYTES = 2 * 10**9
"""Of the disk. Cases need it more."""
TRIM_EVERY_BYTES = 50 * 10**6
FIELDS_A_FILE = 256

_untrimmed_bytes = 0


class FeatureCache:
    """Of one item, for all models that share this one's encoders."""

    def __init__(self, store: Store, item: Item, grader: Grader[Any], layout: Layout) -> None:
        self._store, self._item, self._grader, self.layout = store, item, grader, layout
        # A release may prepare the pixels differently.
        conditions = [grader.features_key, _release(), layout.field_um, item.geometry]
        self._key = hashlib.sha256(repr(conditions).encode() + layout.cells.tobytes()).hexdigest()
        self._folder = store.features / item.id

    def runs(self) -> Iterator[list[Encoded]]:
        """All fields in order, a run at a time. From the first gap on, they are encoded anew."""
        first = 0
        for run in self._cached_runs():
            first += len(run)
            yield run
        if first < len(self.layout):
            with open_item(self._store, self._item) as slide:
                examination = Examination(slide, self._item.organ, self._grader, self.layout)
                unsaved: list[Encoded] = []
                for run in examination.encode_all(first):
                    unsaved += run
                    if len(unsaved) >= FIELDS_A_FILE or first + len(unsaved) == len(self.layout):
                        self.save(unsaved, first_field=first)
                        yield unsaved
                        first, unsaved = first + len(unsaved), []

    def fields(self, indices: Sequence[int]) -> list[Encoded]:
        """Some fields. Of a slide, those that are missing are encoded and kept one by one."""
        found = self.cached(indices)
        if missing := sorted(set(indices) - set(found)):
            if self.layout.kind == "patch":
                found = dict(enumerate(one for run in self.runs() for one in run))
            else:
                found |= self._encode_alone(missing)
        return [found[index] for index in indices]

    def cached(self, indices: Sequence[int]) -> dict[int, Encoded]:
        """Those of some fields that are at hand. It reads only the files that hold them."""
        names = self._folder.glob(f"{self._key[:16]}-*")
        firsts = sorted(int(path.name.partition("-")[2]) for path in names)
        found: dict[int, Encoded] = {}
        for place, wanted in groupby(sorted(indices), key=partial(bisect, firsts)):
            run = dict(enumerate(self._load(firsts[place - 1]), firsts[place - 1])) if place else {}
            found |= {index: run[index] for index in wanted if index in run}
        return found

    def save(self, run: Sequence[Encoded], *, first_field: int) -> None:
        """If there is room."""
        global _untrimmed_bytes
        # A slide's would take longer to compress than to score.
        content = blobs.encode(list(map(_pack, run)), compress=self.layout.kind == "patch")
        with suppress(OSError):
            if shutil.disk_usage(self._store.features).free > LEAVE_FREE_BYTES:
                with writing_whole(self._folder / self._name(first_field)) as file:
                    file.write(content)
            _untrimmed_bytes += len(content)
            if _untrimmed_bytes > TRIM_EVERY_BYTES:
                _untrimmed_bytes = 0
                trim(self._store)

    def _encode_alone(self, indices: Sequence[int]) -> dict[int, Encoded]:
        with open_item(self._store, self._item) as slide:
            examination = Examination(slide, self._item.organ, self._grader, self.layout)
            firsts = range(0, len(indices), BATCH_FIELDS)
            batches = (indices[first : first + BATCH_FIELDS] for first in firsts)
            encoded = [one for run in map_in_order(examination.encode, batches) for one in run]
        for index, one in zip(indices, encoded, strict=True):
            self.save([one], first_field=index)
        return dict(zip(indices, encoded, strict=True))

    def _cached_runs(self) -> Iterator[list[Encoded]]:
        first = 0
        while first < len(self.layout) and (run := self._load(first)):
            first += len(run)
            yield run

    def _load(self, first_field: int) -> list[Encoded]:
        try:
            stored = blobs.decode((self._folder / self._name(first_field)).read_bytes())
            os.utime(self._folder)
        except (OSError, ValueError, zlib.error):
            return []
        return list(map(_unpack, stored))

    def _name(self, first_field: int) -> str:
        return f"{self._key[:16]}-{first_field:08}"


def has_same_fields(grader: Grader[Any], layout: Layout) -> bool:
    """Whether this model would lay the same grid, in which corrections name their fields."""
    field_um = grader.field_px * grader.um_per_px
    if layout.kind == "slide":
        return bool(np.allclose(layout.field_um, field_um))
    return layout.grid == tuple(max(1, round(side / field_um)) for side in layout.extent[2:])


def trim(store: Store) -> None:
    """Drop the items that were used longest ago, until the rest fit."""
    folders = []
    for folder in store.features.iterdir():
        with suppress(OSError):  # Its case is being deleted.
            size = sum(entry.stat().st_size for entry in os.scandir(folder))
            folders.append((folder.stat().st_mtime, size, folder))
    total = sum(size for _, size, _ in folders)
    allowed = min(MAX_BYTES, total + shutil.disk_usage(store.features).free - LEAVE_FREE_BYTES)
    for _, size, folder in sorted(folders):
        if total > allowed:
            shutil.rmtree(folder, ignore_errors=True)
            total -= size


@cache
def _release() -> str:
    return version("urolens")


def _pack(encoded: Encoded) -> object:
    """Bare bytes: a slide has 10⁵ arrays, and parsing a `.npy` header for each would take 10 s."""
    if isinstance(encoded, State):
        return int(encoded)
    return {name: (one.dtype.str, one.shape, one.tobytes()) for name, one in encoded.items()}


def _unpack(stored: Any) -> Encoded:
    if isinstance(stored, int):
        return State(stored)
    return {
        name: np.frombuffer(content, dtype).reshape(shape)
        for name, (dtype, shape, content) in stored.items()
    }
