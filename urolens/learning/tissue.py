"""The features behind stored labels. It runs in a worker, since those not cached are encoded."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from urolens.cases import results
from urolens.cases.database import StorageError
from urolens.cases.features import FeatureCache, has_same_fields
from urolens.cases.records import Item
from urolens.cases.store import NotFoundError, Store
from urolens.learning.labels import Gathered, Label
from urolens.pipeline.adaptation import Labelled
from urolens.pipeline.arrays import Floats
from urolens.pipeline.errors import DeviceError, ModelError, RefusedError, UroLensError
from urolens.pipeline.fields import State
from urolens.pipeline.grader import Features, Grader
from urolens.pipeline.inputs.labels import allowed_classes
from urolens.pipeline.parallel import core_count, map_in_order

UNASSESSED = "The tissue is out of focus, or unreadable in its file."
MOST_IMAGES_OPEN = 8

Place = TypeVar("Place")
Loaded: TypeAlias = tuple[dict[Place, Labelled], Counter[str]]
"""The labels that can be learned from, by where each is, and how many cannot, by cause."""


class Tissue(NamedTuple):
    """The fields of a patch that could be assessed, or one field of a slide."""

    fields: list[Features]
    tissue_mm2: Floats


@contextmanager
def open_cache(store: Store, item: Item, grader: Grader[Any]) -> Iterator[FeatureCache]:
    """What is cached for an item that is deleted meanwhile goes too."""
    layout = results.load_layout(store, item)
    if layout is None:
        raise NotFoundError("The image was deleted, or is being analysed again.")
    if item.is_slide and not has_same_fields(grader, layout):
        raise RefusedError("The slide was analysed in fields of another size than this model’s.")
    try:
        yield FeatureCache(store, item, grader, layout)
    finally:
        try:
            store.get(Item, item.id)
        except NotFoundError:
            store.remove_files([item.id])


def read_tissue(cache: FeatureCache, places: Sequence[int | None]) -> list[Tissue]:
    """For each field or, for None, for the whole patch."""
    spans = [range(len(cache.layout)) if field is None else [field] for field in places]
    wanted = sorted({index for span in spans for index in span})
    found = zip(wanted, cache.fields(wanted), strict=True)
    assessed = {index: one for index, one in found if not isinstance(one, State)}
    kept = [[index for index in span if index in assessed] for span in spans]
    return [Tissue([assessed[i] for i in span], cache.layout.tissue_mm2[span]) for span in kept]


def load_labelled(
    store: Store,
    grader: Grader[Any],
    gathered: Gathered,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Loaded[Label]:
    by_item = defaultdict(list)
    for label in gathered.labels:
        by_item[label.item_id].append(label)

    def read(item_id: str) -> list[Tissue] | str:
        """Or why not."""
        try:
            with store.connected(), open_cache(store, gathered.items[item_id], grader) as cache:
                return read_tissue(cache, [label.field for label in by_item[item_id]])
        except (DeviceError, ModelError, StorageError):
            raise
        except UroLensError as error:
            return str(error)

    usable: dict[Label, Labelled] = {}
    left_out: Counter[str] = Counter()
    found = map_in_order(read, by_item, threads=min(core_count(), MOST_IMAGES_OPEN))
    for (item_id, labels), tissues in zip(by_item.items(), found, strict=True):
        on_progress(len(usable) + left_out.total(), len(gathered.labels))
        if isinstance(tissues, str):
            left_out[tissues] += len(labels)
            continue
        for label, tissue in zip(labels, tissues, strict=True):
            if tissue.fields:
                group = gathered.groups[item_id]
                usable[label] = with_label(grader, tissue, label.key, group, label.blind_key)
            else:
                left_out[UNASSESSED] += 1
    return usable, left_out


def with_label(
    grader: Grader[Any], tissue: Tissue, key: str, group: str, blind_key: str
) -> Labelled:
    allowed, blind = (np.array(allowed_classes(k, grader.organ.classes)) for k in (key, blind_key))
    return Labelled(*tissue, allowed, group, blind if blind_key else None)
