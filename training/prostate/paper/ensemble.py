"""Fit the stack of Bhattacharjee et al., section 3.2.5.

The edge cut, the scaling and the choice of features all come from the given rows alone, so a
caller's outer folds stay clean.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from urolens.pipeline.arrays import Floats, Ints, Mask, Rgb
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.models import SHIPPED_MODELS, Model
from urolens.pipeline.nuclei.features import FEATURES, graph_features
from urolens.pipeline.nuclei.segmentation import Method, locate_nuclei, open_segmenter
from urolens.pipeline.nuclei.stains import measure_stain
from urolens.pipeline.prostate.ensemble import STACK, for_grading
from urolens.training.prostate.paper.selection import elected, vote_on_features
from urolens.training.prostate.rows import (
    CUTS_UM,
    Rows,
    at_cut,
    balanced_sample,
    balancing_weights,
    inner_folds,
)

GRADING_SEGMENTER: Method = "learned"
"""The one that grades left-out labs better: see `urolens compare-segmenters`."""
NUCLEI_MODEL = SHIPPED_MODELS / "nuclei"
QUANTILES = (5, 25, 50, 75, 95)
JUDGE_C = 200
"""The judge is held back as if it had seen this many rows: patches of one slide say little more."""


@dataclass(frozen=True)
class FittedEnsemble:
    """The stack and the choices that were made for it."""

    cut_um: float
    mean: Floats
    deviation: Floats
    selector_votes: Mask
    """(26, selectors)."""
    learners: dict[str, Any]
    judge: Any
    """The logistic regression over the learners' probabilities."""
    to_classes: Floats
    """(classes seen, classes) of 0 and 1: a class without examples gets probability 0."""
    quantiles: dict[str, dict[str, list[float]]]

    def predict(self, features: Floats) -> Floats:
        """(n, cuts, 26) features to (n, classes) probabilities, under equal priors."""
        return self.outputs(at_cut(features, self.cut_um))[STACK]

    def inputs(self, features: Floats) -> Floats:
        """(n, 26) features to what the learners read: the selected ones, standardised."""
        return ((features - self.mean) / self.deviation)[:, elected(self.selector_votes)]

    def outputs(self, features: Floats) -> dict[str, Floats]:
        """(n, 26) features to the stack's and each learner's probabilities, by ONNX name."""
        inputs = self.inputs(features)
        votes = {name: learner.predict_proba(inputs) for name, learner in self.learners.items()}
        votes[STACK] = self.judge.predict_proba(np.hstack(list(votes.values())))
        return {name: vote @ self.to_classes for name, vote in votes.items()}


def measure_patches(
    rgbs: Iterable[Rgb],
    um_per_px: float,
    *,
    method: Method = GRADING_SEGMENTER,
    nuclei_model: Path = NUCLEI_MODEL,
) -> Floats:
    """(n, len(CUTS_UM), 26) each patch's features at every candidate cut."""
    segmenter = open_segmenter(method, Model(nuclei_model))
    measured = []
    for rgb in rgbs:
        centres_um, _ = locate_nuclei(segmenter(for_grading(rgb, um_per_px), measure_stain([rgb])))
        measured.append([graph_features(centres_um, cut_um) for cut_um in CUTS_UM])
    return np.array(measured, np.float32).reshape(-1, len(CUTS_UM), len(FEATURES))


def fit_ensemble(rows: Rows, seed: int = 0) -> FittedEnsemble:
    """Choose the cut, scale, select, fit the learners, and the judge on their held-out votes."""
    seen, labels = np.unique(rows.labels, return_inverse=True)
    if len(seen) < 2:
        raise UroLensError("Training needs labelled patches of at least two classes.")
    weights, folds = balancing_weights(rows), inner_folds(rows, seed)
    cut_um = min(CUTS_UM, key=lambda cut: _loss(at_cut(rows.features, cut), labels, weights, folds))
    features = at_cut(rows.features, cut_um)
    scaler = StandardScaler().fit(features, sample_weight=weights)
    mean, deviation = scaler.mean_.astype(np.float32), scaler.scale_.astype(np.float32)
    scaled = (features - mean) / deviation
    selector_votes = vote_on_features(scaled, labels, weights, folds[0], seed=seed)
    inputs = scaled[:, elected(selector_votes)]

    learners = _fit_learners(inputs, labels, weights, seed)
    held_out_votes = np.zeros((len(labels), len(learners) * len(seen)))
    for train, held_out in folds:
        fitted = _fit_learners(inputs[train], labels[train], weights[train], seed).values()
        held_out_votes[held_out] = np.hstack(
            [one.predict_proba(inputs[held_out]) for one in fitted]
        )
    judge = LogisticRegression(C=JUDGE_C / len(labels), max_iter=500)
    return FittedEnsemble(
        cut_um,
        mean,
        deviation,
        selector_votes,
        learners,
        judge.fit(held_out_votes, labels, weights),
        to_classes=np.eye(len(rows.classes), dtype=np.float32)[seen],
        quantiles=_quantiles(features, rows),
    )


def _loss(features: Floats, labels: Ints, weights: Floats, folds: list[tuple[Ints, Ints]]) -> float:
    """The held-out log loss of a small forest, which stands in for the stack."""
    probabilities = np.zeros((len(labels), labels.max() + 1))
    for train, held_out in folds:
        forest = RandomForestClassifier(20, max_depth=6, min_samples_leaf=3, random_state=0)
        forest.fit(features[train], labels[train], weights[train])
        probabilities[held_out] = forest.predict_proba(features[held_out])
    softened = 0.9 * probabilities + 0.1 / probabilities.shape[1]
    return float(log_loss(labels, softened, sample_weight=weights))


def _fit_learners(inputs: Floats, labels: Ints, weights: Floats, seed: int) -> dict[str, Any]:
    """Shallow and smooth: detail learned from one lab's patches does not hold in another's."""
    sample = balanced_sample(labels, weights, seed)
    neighbours = KNeighborsClassifier(round(len(sample) ** 0.5), algorithm="brute")
    boosted = {"n_estimators": 60, "learning_rate": 0.06, "max_depth": 3, "random_state": seed}
    trees = {
        "forest": RandomForestClassifier(
            100, max_depth=8, min_weight_fraction_leaf=0.01, random_state=seed
        ),
        "boosting": GradientBoostingClassifier(
            max_features="sqrt", min_weight_fraction_leaf=0.02, **boosted
        ),
        "xgboost": XGBClassifier(subsample=0.7, colsample_bynode=0.5, n_jobs=1, **boosted),
    }
    return {
        "neighbours": neighbours.fit(inputs[sample], labels[sample]),
        **{name: one.fit(inputs, labels, sample_weight=weights) for name, one in trees.items()},
    }


def _quantiles(features: Floats, rows: Rows) -> dict[str, dict[str, list[float]]]:
    return {
        feature.key: {
            rows.classes[label]: np.percentile(values[rows.labels == label], QUANTILES).tolist()
            for label in np.unique(rows.labels)
        }
        for feature, values in zip(FEATURES, features.T, strict=False)
    }
