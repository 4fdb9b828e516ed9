"""Fit a model's head to a lab's labels, and test that on cases left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.grader import Features, Grader
from urolens.pipeline.models import Head
from urolens.pipeline.opinion import give_opinion
from urolens.pipeline.summary import Summary

FOLDS = 5
MAX_FIELDS_A_LABEL = 4
"""So that a large patch does not outweigh many small ones."""


@dataclass(frozen=True)
class Labelled:
    """A patch, or one field of a slide, with what a clinician said of it."""

    fields: Sequence[Features]
    tissue_mm2: Floats
    allowed: Mask
    """(classes,) those that the label allows: `carcinoma` allows every pattern."""
    group: str
    """Its case or patient, which never lies on both sides of a split."""
    allowed_blind: Mask | None = None
    """The same of the label that was given before the model's opinion was shown, if one was, and
    if the model had no part in choosing the tissue."""


def fit_head(grader: Grader[Any], labelled: Sequence[Labelled]) -> Head:
    """A head for these labels, held near the grader's own."""
    rows = [(field, one) for one in labelled for field in _fields_meant(grader, one)]
    groups = np.unique([one.group for _, one in rows], return_inverse=True)[1]
    allowed = np.array([one.allowed for _, one in rows])
    # On such small matrices, NumPy's and SciPy's threads only wait for one another.
    with threadpool_limits(1):
        return grader.refit([field for field, _ in rows], allowed, groups)


def opinions_on(grader: Grader[Any], labelled: Sequence[Labelled]) -> list[Summary]:
    return [
        give_opinion(grader.organ, grader, grader.classify(one.fields), one.tissue_mm2)
        for one in labelled
    ]


def cross_validate(grader: Grader[Any], labelled: Sequence[Labelled]) -> list[Summary]:
    """The opinion on each, under a head that saw no label of its group. It needs two groups."""
    folds = assign_folds([one.group for one in labelled])
    opinions: dict[int, Summary] = {}
    for fold in np.unique(folds):
        adapted = grader.with_head(fit_head(grader, list(compress(labelled, folds != fold))))
        unseen = np.flatnonzero(folds == fold).tolist()
        opinions |= zip(unseen, opinions_on(adapted, [labelled[r] for r in unseen]), strict=True)
    return [opinions[row] for row in range(len(labelled))]


def assign_folds(groups: Sequence[str]) -> Ints:
    """The fold of each row. The largest group goes first, each to the fold that is smallest."""
    sizes, fold_of = np.zeros(FOLDS, int), {}
    for group, size in Counter(groups).most_common():
        fold_of[group] = int(sizes.argmin())
        sizes[fold_of[group]] += size
    return np.array([fold_of[group] for group in groups])


def _fields_meant(grader: Grader[Any], one: Labelled) -> Sequence[Features]:
    """A benign patch is benign all over. Of any other, half may well be stroma."""
    fields = one.fields
    if len(fields) > 1 and not one.allowed[0]:
        benign = np.array([reading.probabilities[0] for reading in grader.classify(fields)])
        fields = list(compress(fields, benign <= np.median(benign)))
    return fields[:: -(-len(fields) // MAX_FIELDS_A_LABEL)]
