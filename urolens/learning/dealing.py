"""Choose the stored fields that a clinician should label next. It runs in a worker."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from urolens.cases import results
from urolens.cases.records import Item
from urolens.cases.store import NotFoundError, Store
from urolens.catalogue import load_grader, model_folder
from urolens.learning.labels import gather, random_for
from urolens.learning.teaching import Card
from urolens.learning.tissue import load_labelled, open_cache
from urolens.pipeline.adaptation import deal, doubt_of, fit_head
from urolens.pipeline.errors import RefusedError, UnreadableError
from urolens.pipeline.fields import State
from urolens.pipeline.grader import Features, Grader
from urolens.pipeline.organs import ORGANS, Organ
from urolens.pipeline.review import apply_review
from urolens.settings import Settings

HAND_FIELDS = 20
POOL_FIELDS = 600
NEWEST_IMAGES = 2000
POOL_SLIDES = 30
MAX_ENCODED = 60
"""Of fields that are no longer cached, since the clinician is waiting."""
MAX_LABELS_FITTED = 500
LEAST_TISSUE_SHARE = 0.4
"""Of what the image's fullest field holds."""


def deal_hand(data_dir: Path, organ_key: str, model: str) -> list[Card]:
    """What `model` would still doubt, had it learned all labels so far."""
    store, organ, random = Store(data_dir), ORGANS[organ_key], np.random.default_rng()
    grader = load_grader(organ, model_folder(model, Settings(data_dir=data_dir).models_dir))
    with store.connected():
        if not (pool := _pool(store, grader, _images(store, organ, random))):
            return []
        gathered = gather(store, organ)
        gathered = gathered._replace(labels=gathered.labels[:MAX_LABELS_FITTED])
        labelled = list(load_labelled(store, grader, gathered)[0].values())
    cards, features = list(pool), list(pool.values())
    embeddings = grader.embed(features + [one.fields[0] for one in labelled])
    taught = grader.with_head(fit_head(grader, labelled)) if labelled else grader
    probabilities = np.array([taught.classify([one])[0].probabilities for one in features])
    of_pool, of_labels = np.split(embeddings, [len(cards)])
    return [cards[row] for row in deal(of_pool, probabilities, of_labels, HAND_FIELDS, random)]


def _images(store: Store, organ: Organ, random: np.random.Generator) -> list[Item]:
    """Shuffled. The demo's come last, as they are not the lab's own."""
    items = [one for one in store.newest_items(organ.key, limit=NEWEST_IMAGES) if _is_open(one)]
    items = [items[row] for row in random.permutation(len(items))]
    items.sort(key=lambda item: bool(item.provenance))
    slides = {item.id for item in [one for one in items if one.is_slide][:POOL_SLIDES]}
    return [item for item in items if item.id in slides or not item.is_slide]


def _is_open(item: Item) -> bool:
    """That a field is dealt says something of the model's opinion, so none may be held back."""
    has_opinion = item.stage == "done" and item.original and item.original.has_opinion
    is_labelled = not item.is_slide and item.own_opinion
    return bool(has_opinion and not (item.held_back or item.is_synthetic or is_labelled))


def _pool(store: Store, grader: Grader[Any], items: list[Item]) -> dict[Card, Features]:
    """Each case gives as many fields as any other, if it has them."""
    images_in = Counter(item.case_id for item in items)
    pool: dict[Card, Features] = {}
    may_encode, has_own = MAX_ENCODED, False
    for item in items:
        if len(pool) >= POOL_FIELDS or (item.provenance and has_own):
            break
        share = 1 / len(images_in) / images_in[item.case_id]
        fields = list(_unlabelled(store, item))[: math.ceil(POOL_FIELDS * share)]
        with (
            suppress(NotFoundError, RefusedError, UnreadableError),
            open_cache(store, item, grader) as cache,
        ):
            found = cache.cached(fields)
            allowance = min(may_encode, max(3, math.ceil(MAX_ENCODED * share)))
            missing = [field for field in fields if field not in found][:allowance]
            may_encode -= len(missing)
            found |= zip(missing, cache.fields(missing), strict=True)
            for field, features in found.items():
                if not isinstance(features, State):
                    pool[Card(item.id, item.run, field, cache.layout.box(field))] = features
                    has_own |= not item.provenance
    return pool


def _unlabelled(store: Store, item: Item) -> Iterator[int]:
    """At random, but the doubtful sooner: on a slide they are few."""
    if not (fields := results.load_fields(store, item)):
        return
    reviewed, tissue_mm2 = apply_review(item.organ, fields, item.review), fields.layout.tissue_mm2
    is_open = reviewed.counted & ~reviewed.corrected
    is_open &= tissue_mm2 >= LEAST_TISSUE_SHARE * tissue_mm2.max()
    is_open[list(item.taught)] = False
    turns = random_for(item).exponential(1 / doubt_of(fields.readings.probabilities))
    order = np.argsort(turns)
    yield from order[is_open[order]].tolist()
