"""All that the clinician has said of tissue, in any case, as labels on patches and fields."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
from networkx.utils import UnionFind

from urolens.cases import results
from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.pipeline.arrays import Mask
from urolens.pipeline.fields import Box, FieldMap, Layout
from urolens.pipeline.organs import Organ
from urolens.pipeline.review import apply_review

FIELDS_A_STROKE = 20
"""One outline, or one word on a slide, may cover thousands of fields that teach the same."""
MAX_LABELS = 5000

One = TypeVar("One")


class Source(StrEnum):
    LAB_CHECK = "Check your lab"
    OPINION = "Opinions on patches"
    BENIGN_SLIDE = "Slides with no tumour"
    RELABELLED = "Relabelled fields"
    REGION = "Drawn regions"
    TAUGHT = "Teaching screen"
    DEMO = "Demo samples"


class Label(NamedTuple):
    item_id: str
    field: int | None
    """None is a whole patch."""
    box: Box
    key: str
    """One of the organ's `labels` or, for a demo sample, the words of its source."""
    source: Source
    blind_key: str = ""
    """What was said before the model's opinion was shown, of tissue that it did not choose."""


class Gathered(NamedTuple):
    """The labels to learn from, each piece of tissue once."""

    labels: list[Label]
    items: dict[str, Item]
    groups: dict[str, str]
    """By item: its case or, in a lab check, its patient."""
    has_unnamed_patients: bool
    """In a lab check no two files share a group, as when it named none."""


def labels_of(store: Store, item: Item) -> list[Label]:
    """Where a field was labelled in several ways, a correction counts over a taught label."""
    if not (item.geometry and item.original and item.original.has_opinion):
        return []
    known = item.organ.labels
    if not item.is_slide and item.own_opinion in known:
        source = Source.LAB_CHECK if item.group else Source.OPINION
        blind_key = item.blind_opinion if item.blind_opinion in known else ""
        return [Label(item.id, None, item.geometry.extent, item.own_opinion, source, blind_key)]
    is_benign = item.own_opinion == item.organ.classes[0]
    has_any = item.taught or item.review.has_corrections or is_benign
    if not (has_any and (layout := results.load_layout(store, item))):
        return []
    unread = FieldMap.assemble(layout, [], len(item.organ.classes))
    reviewed = apply_review(item.organ, unread, item.review)
    found = {field: (key, Source.TAUGHT, key) for field, key in item.taught.items() if key}
    classes = item.organ.classes
    for field in np.flatnonzero(reviewed.corrected).tolist():
        source = Source.RELABELLED if field in item.review.relabelled else Source.REGION
        found[field] = classes[reviewed.labels[field]], source, ""
    if is_benign and all(key == item.own_opinion for key, *_ in found.values()):
        for field, blind_key in _of_benign_slide(store, item, layout, ~reviewed.left_out):
            found.setdefault(field, (item.own_opinion, Source.BENIGN_SLIDE, blind_key))
    return [
        Label(item.id, field, layout.box(field), *said)
        for field, said in found.items()
        if not reviewed.left_out[field]
    ]


def gather(store: Store, organ: Organ) -> Gathered:
    """An image that was handed in twice counts once, as last labelled, and ties its cases."""
    items = {one.id: one for one in store.items_with_labels(organ.key) if not one.is_synthetic}
    ties = UnionFind()
    first_with: dict[bytes, Item] = {}
    latest: dict[tuple[bytes, int | None], Label] = {}
    with store.connected():
        for item in items.values():
            if labels := _thinned(labels_of(store, item)):
                thumbnail = results.load_thumbnail(store, item) or item.id.encode()
                image = hashlib.sha256(thumbnail).digest()
                ties.union(_group(item), _group(first_with.setdefault(image, item)))
                latest |= {(image, label.field): label for label in labels}
    groups = {item.id: ties[_group(item)] for item in items.values()}
    by_group = defaultdict(list)
    for label in latest.values():
        by_group[groups[label.item_id]].append(label)
    kept = list(islice(in_turn(by_group.values()), MAX_LABELS))
    counted = {label.item_id: items[label.item_id] for label in kept}
    return Gathered(kept, counted, groups, _has_unnamed_patients(list(counted.values())))


def in_turn(sources: Iterable[Iterable[One]]) -> Iterator[One]:
    """One from each, round and round. None is asked before its turn."""
    waiting = deque(map(iter, sources))
    while waiting:
        source = waiting.popleft()
        for one in islice(source, 1):
            yield one
            waiting.append(source)


def _of_benign_slide(
    store: Store, item: Item, layout: Layout, included: Mask
) -> Iterator[tuple[int, str]]:
    """Fields at random, and then those that the model took for tumour, each with its blind key."""
    # The same choice each time, so that their features are kept.
    shuffled = np.random.default_rng(int(item.id, 16)).permutation(len(layout))
    blind_key = item.blind_opinion if item.blind_opinion == item.own_opinion else ""
    for field in shuffled[included[shuffled]][:FIELDS_A_STROKE].tolist():
        yield field, blind_key
    assert item.original
    is_cleared = item.original.label == item.own_opinion and item.original.status == "graded"
    if not is_cleared and (fields := results.load_fields(store, item)):
        is_called = included & (fields.readings.probabilities.argmax(axis=1) > 0)
        for field in shuffled[is_called[shuffled]][:FIELDS_A_STROKE].tolist():
            yield field, ""


def _thinned(labels: Sequence[Label]) -> list[Label]:
    """Of one item. Of the fields that regions give one pattern, a few from all over."""
    drawn = defaultdict(list)
    for label in labels:
        if label.source == Source.REGION:
            drawn[label.key].append(label)
    kept = [label for label in labels if label.source != Source.REGION]
    for alike in drawn.values():
        rows = np.linspace(0, len(alike) - 1, min(len(alike), FIELDS_A_STROKE))
        kept += [alike[round(row)] for row in rows]
    return kept


def _group(item: Item) -> str:
    return f"{item.case_id} {item.group}"


def _has_unnamed_patients(items: Sequence[Item]) -> bool:
    checks = defaultdict(list)
    for item in items:
        if item.group:
            checks[item.case_id].append(item.group)
    return any(len(set(groups)) == len(groups) > 1 for groups in checks.values())
