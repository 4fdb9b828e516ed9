"""The fields that the teaching screen deals, and the labels that it is given."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from urolens.cases import results
from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.learning.labels import in_turn
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.fields import Box
from urolens.pipeline.organs import Organ
from urolens.pipeline.review import apply_review

SKIPPED = ""
HAND_FIELDS = 20
NEWEST_IMAGES = 2000
LEAST_TISSUE_SHARE = 0.4
"""Of what the image's fullest field holds."""


class Card(NamedTuple):
    """A field to be labelled."""

    item_id: str
    run: int
    field: int
    box: Box


def deal_hand(store: Store, organ: Organ) -> list[Card]:
    """At random, from each case in turn. The demo's are dealt only if the lab has none left.

    The model has no say, so the labels can also test it. Dealing what it doubts taught no more.
    """
    random = np.random.default_rng()
    items = [one for one in store.newest_items(organ.key, limit=NEWEST_IMAGES) if _is_open(one)]
    items = [items[row] for row in random.permutation(len(items))]
    own = [item for item in items if not item.provenance]
    with store.connected():
        return _deal(store, own, random) or _deal(store, items, random)


def teach(store: Store, card: Card, label: str | None) -> None:
    """Keep a label or SKIPPED, after which the field is not dealt again. None takes it back."""
    with store.editing(Item, card.item_id) as item:
        if item.run != card.run:
            raise UroLensError("This image has been analysed again, so the label was not kept.")
        if label is None:
            item.taught.pop(card.field, None)
        else:
            item.taught[card.field] = label and item.organ.labels[label].key


def _is_open(item: Item) -> bool:
    has_opinion = item.stage == "done" and item.original and item.original.has_opinion
    is_labelled = not item.is_slide and item.own_opinion
    return bool(has_opinion and not (item.is_synthetic or is_labelled))


def _deal(store: Store, items: Sequence[Item], random: np.random.Generator) -> list[Card]:
    by_case = defaultdict(list)
    for item in items:
        by_case[item.case_id].append(_unlabelled(store, item, random))
    return list(islice(in_turn(map(in_turn, by_case.values())), HAND_FIELDS))


def _unlabelled(store: Store, item: Item, random: np.random.Generator) -> Iterator[Card]:
    if not (fields := results.load_fields(store, item)):
        return
    reviewed, tissue_mm2 = apply_review(item.organ, fields, item.review), fields.layout.tissue_mm2
    is_open = reviewed.counted & ~reviewed.corrected
    is_open &= tissue_mm2 >= LEAST_TISSUE_SHARE * tissue_mm2.max()
    is_open[list(item.taught)] = False
    for field in random.permutation(np.flatnonzero(is_open)).tolist():
        yield Card(item.id, item.run, field, fields.layout.box(field))
