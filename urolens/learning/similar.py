"""The labelled tissue that is most like a patch or a field. It runs in the viewing process.

All embeddings are one matrix in memory, so a search is one product. A thread keeps the matrix up
to date, and every match is checked against the store, so no deleted case is ever found.
"""

import hashlib
import threading
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from urolens import blobs
from urolens.cases.features import FeatureCache
from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.catalogue import load_grader
from urolens.learning.labels import Label, Source, labels_of
from urolens.learning.tissue import open_cache, read_tissue
from urolens.pipeline.arrays import Floats
from urolens.pipeline.errors import RefusedError, UroLensError
from urolens.pipeline.files import writing_whole
from urolens.pipeline.grader import Grader
from urolens.pipeline.organs import ORGANS
from urolens.samples.demo import sample_label

MATCHES = 7
MATCHES_AN_IMAGE = 2
"""Else all would be the neighbours within one drawn region."""
FIELDS_AT_ONCE = 256
WAIT_S = 0.1
PUBLISH_EVERY_S = 2.0
EMBEDDINGS_FILE = "embeddings"
NOTHING = np.empty((0, 0), np.float32)


class Found(NamedTuple):
    matches: list[Label]
    """The most alike first."""
    searched: int
    unread_images: int
    """Their labels are new, and are being read."""


class _Entry(NamedTuple):
    """The labelled tissue of one item."""

    revision: str
    labels: list[Label]
    embeddings: Floats


class _Table(NamedTuple):
    revisions: dict[str, str]
    labels: list[Label]
    embeddings: Floats


def find_similar(data_dir: Path, item_id: str, field: int | None) -> Found:
    store = Store(data_dir)
    item = store.get(Item, item_id)
    return _index(data_dir, item.organ_key).search(item, field)


class Index:
    """Of one organ, as the shipped model sees it, whichever model gave a result."""

    def __init__(self, store: Store, grader: Grader[Any]) -> None:
        self._store, self._grader = store, grader
        self._entries: dict[str, _Entry] = {}
        self._table = _Table({}, [], NOTHING)
        self._reader, self._starting = threading.Thread(), threading.Lock()

    def search(self, item: Item, field: int | None) -> Found:
        revisions = self._store.label_revisions(item.organ_key)
        with self._starting:
            if revisions != self._table.revisions and not self._reader.is_alive():
                self._reader = threading.Thread(target=self.update, args=[revisions], daemon=True)
                self._reader.start()
        with open_cache(self._store, item, self._grader) as features:
            rows, embeddings = self._embed(features, [field])
        if not rows:
            raise RefusedError("This tissue could not be assessed, so it cannot be compared.")
        if self._reader.is_alive():
            self._reader.join(WAIT_S)
        table = self._table
        current = {one for one, _ in revisions.items() & table.revisions.items()}
        matches: list[Label] = []
        of_image: Counter[str] = Counter()
        for row in np.argsort(table.embeddings @ -embeddings[0]) if table.labels else []:
            label = table.labels[row]
            is_itself = label.item_id == item.id and field in (None, label.field)
            is_wanted = label.item_id in current and of_image[label.item_id] < MATCHES_AN_IMAGE
            if is_wanted and not is_itself:
                matches.append(label)
                of_image[label.item_id] += 1
                if len(matches) == MATCHES:
                    break
        return Found(matches, len(table.labels), len(revisions) - len(current))

    def update(self, revisions: dict[str, str]) -> None:
        """Read the items whose labels have changed, and forget those that have none any more."""
        entries = self._entries = {
            item_id: entry
            for item_id, entry in self._entries.items()
            if revisions.get(item_id) == entry.revision
        }
        published = time.monotonic()
        with self._store.connected():
            for item_id in revisions.keys() - entries.keys():
                entry = _Entry(revisions[item_id], [], NOTHING)
                with suppress(UroLensError):  # It was deleted, or its file has gone.
                    entry = self._read(self._store.get(Item, item_id), entry.revision)
                entries[item_id] = entry
                if time.monotonic() - published > PUBLISH_EVERY_S:
                    self._publish()
                    published = time.monotonic()
        self._publish()

    def _publish(self) -> None:
        filled = {item_id: entry for item_id, entry in self._entries.items() if entry.labels}
        parts = [entry.embeddings for entry in filled.values()] or [NOTHING]
        embeddings, labels = np.concatenate(parts, dtype=np.float32), list[Label]()
        for item_id, entry in filled.items():  # As views, so that each row is held once.
            rows = embeddings[len(labels) :][: len(entry.labels)]
            self._entries[item_id] = entry._replace(embeddings=rows)
            labels += entry.labels
        revisions = {item_id: entry.revision for item_id, entry in self._entries.items()}
        self._table = _Table(revisions, labels, embeddings)

    def _read(self, item: Item, revision: str) -> _Entry:
        """Embeddings are kept with the item's features, and go with them."""
        labels = labels_of(self._store, item) or _as_published(item)
        if item.is_synthetic or not labels:
            return _Entry(revision, [], NOTHING)
        places = [label.field for label in labels]
        conditions = repr((self._grader.model.fingerprint, item.geometry, places))
        key = hashlib.sha256(conditions.encode()).hexdigest()
        path = self._store.features / item.id / EMBEDDINGS_FILE
        try:
            rows, embeddings = blobs.decode(path.read_bytes())[key]
        except (OSError, KeyError, ValueError, zlib.error):
            with open_cache(self._store, item, self._grader) as features:
                rows, embeddings = self._embed(features, places)
                with suppress(OSError), writing_whole(path) as file:
                    file.write(blobs.encode({key: (rows, embeddings)}, compress=False))
        return _Entry(revision, [labels[row] for row in rows], embeddings)

    def _embed(
        self, features: FeatureCache, places: Sequence[int | None]
    ) -> tuple[list[int], Floats]:
        """Which places could be assessed, and their embeddings. A patch's is its fields' mean."""
        rows, means = [], []
        for first in range(0, len(places), FIELDS_AT_ONCE):
            tissues = read_tissue(features, places[first : first + FIELDS_AT_ONCE])
            fields = [field for tissue in tissues for field in tissue.fields]
            embeddings = iter(self._grader.embed(fields) if fields else ())
            for row, tissue in enumerate(tissues, first):
                if tissue.fields:
                    mean = tissue.tissue_mm2 @ [next(embeddings) for _ in tissue.fields]
                    rows.append(row)
                    means.append(mean / np.linalg.norm(mean))
        return rows, np.array(means, np.float32)


def _as_published(item: Item) -> list[Label]:
    """A demo patch, under the words of its source. A slide's label says nothing of its fields."""
    is_shown = item.original and item.original.has_opinion and not (item.is_slide or item.held_back)
    if is_shown and item.geometry and (label := sample_label(item)):
        return [Label(item.id, None, item.geometry.extent, label, Source.DEMO)]
    return []


@cache
def _index(data_dir: Path, organ_key: str) -> Index:
    return Index(Store(data_dir), load_grader(ORGANS[organ_key]))
