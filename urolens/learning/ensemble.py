"""Refit the paper's ensemble to the labels that name a class, and test that on cases left out."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from urolens.learning.labels import in_turn
from urolens.learning.tissue import Loaded, Place
from urolens.pipeline.adaptation import Labelled, assign_folds
from urolens.pipeline.arrays import Floats, Mask, Rgb
from urolens.pipeline.encoders import digest
from urolens.pipeline.evaluation import Table
from urolens.pipeline.gain import compare_probabilities
from urolens.pipeline.grader import Features, Grader, stacked
from urolens.pipeline.models import Head
from urolens.pipeline.prostate.ensemble import FEWEST_OF_A_PATTERN, LazyStain
from urolens.pipeline.prostate.grader import ProstateGrader

MOST_OF_A_CLASS = 40
"""Nuclei are found from pixels, and the judge has few weights to learn."""
TITLE = "The paper’s ensemble by itself"
NOTE = "It is shown beside the opinion, and takes no part in it."


class _TreeReader(ProstateGrader):
    """Its features are the paper's, so that they are read and cached as any others."""

    @property
    def features_key(self) -> str:
        method = self.settings.ensemble.model_dump_json(include={"segmenter", "cut_um"})
        return digest(self.model.features_key("segmenter").encode(), method.encode())

    def encode(self, fields: Rgb, profile: LazyStain) -> list[Features]:
        return [{"trees": self.trees(rgb, profile)} for rgb in fields]


def read_trees(
    grader: Grader[Any],
    labelled: Mapping[Place, Labelled],
    load: Callable[[Grader[Any], list[Place]], Loaded[Place]],
) -> list[Labelled]:
    """Some labels of each class, from each case in turn, if they are enough to refit the ensemble.

    An ensemble with a say in the opinion stays as it is, since the head was fitted beside it.
    """
    if not isinstance(grader, ProstateGrader) or grader.settings.ensemble_weight:
        return []
    by_class = [defaultdict[str, list[Place]](list) for _ in grader.organ.classes]
    for place, one in labelled.items():
        if one.allowed.sum() == 1:
            by_class[one.allowed.argmax()][one.group].append(place)
    chosen = [list(islice(in_turn(by_case.values()), MOST_OF_A_CLASS)) for by_case in by_class]
    if sum(len(places) >= FEWEST_OF_A_PATTERN for places in chosen[1:]) < 2:
        return []
    found, _ = load(_TreeReader(grader.model), [place for places in chosen for place in places])
    return list(found.values())


def refit(grader: Grader[Any], trees: Sequence[Labelled]) -> Head | None:
    """The grader's head, with its ensemble fitted to these labels, if they are enough."""
    if not (trees and isinstance(grader, ProstateGrader)):
        return None
    return grader.refit_ensemble(*_table(trees))


def compare(grader: Grader[Any], trees: Sequence[Labelled]) -> list[Table]:
    """The ensemble's own errors before and after, if there is a case to leave out."""
    assert isinstance(grader, ProstateGrader)
    features, allowed = _table(trees)
    if not (folds := assign_folds([one.group for one in trees])).any():
        return []
    before = grader.ensemble.probabilities(features)
    after = before.copy()
    for is_unseen in (folds == fold for fold in np.unique(folds)):
        if head := grader.refit_ensemble(features[~is_unseen], allowed[~is_unseen]):
            after[is_unseen] = grader.with_head(head).ensemble.probabilities(features[is_unseen])
    return [compare_probabilities(grader.organ, trees, before, after, title=TITLE, note=NOTE)]


def _table(trees: Sequence[Labelled]) -> tuple[Floats, Mask]:
    """A patch's features are the mean of its fields', as each is already a mean over squares."""
    rows = [np.average(stacked(one.fields, "trees"), 0, one.tissue_mm2) for one in trees]
    return np.array(rows), np.array([one.allowed for one in trees])
