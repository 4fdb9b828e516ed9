"""Which fields of the chosen cases are clustered."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from urolens.cases import results
from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.pipeline.organs import BLADDER
from urolens.pipeline.review import apply_review

MAX_FIELDS = 1500
"""What t-SNE maps in some seconds."""
TUMOUR_SHARE = 2 / 3
LEAST_TISSUE_SHARE = 0.5
"""Or the slivers at a section's edge would make a cluster of their own."""


class Place(NamedTuple):
    item_id: str
    field: int


def can_be_clustered(item: Item) -> bool:
    """A cluster would give away an opinion that is held back."""
    is_analysed = item.stage == "done" and item.original and item.original.has_opinion
    is_shown = not (item.is_synthetic or item.is_hidden)
    return bool(item.organ is BLADDER and is_analysed and is_shown)


def sample_fields(store: Store, items: Sequence[Item]) -> tuple[list[Place], int]:
    """Assessed fields inside the clinician's regions, and how many there were to choose from.

    Images take turns. Most of a slide is stroma, which must not crowd out the tumour.
    """
    random = np.random.default_rng(0)
    tumour: list[list[Place]] = []
    other: list[list[Place]] = []
    for item in items:
        if fields := results.load_fields(store, item):
            counted = apply_review(BLADDER, fields, item.review).counted
            if item.is_slide:
                field_mm2 = np.prod(fields.layout.field_um) / 1e6
                counted &= fields.layout.tissue_mm2 >= LEAST_TISSUE_SHARE * field_mm2
            is_tumour = fields.readings.probabilities.argmax(axis=1) > 0
            for kind, is_of_kind in ((tumour, is_tumour), (other, ~is_tumour)):
                shuffled = random.permutation(np.flatnonzero(counted & is_of_kind))
                kind.append([Place(item.id, field) for field in shuffled.tolist()])
    of_tumour, of_other = _in_turn(tumour), _in_turn(other)
    room = max(round(TUMOUR_SHARE * MAX_FIELDS), MAX_FIELDS - len(of_other))
    return (of_tumour[:room] + of_other)[:MAX_FIELDS], len(of_tumour) + len(of_other)


def _in_turn(lists: Iterable[list[Place]]) -> list[Place]:
    return [place for place in chain.from_iterable(zip_longest(*lists)) if place]
