"""DCEAC's head fitted again to a lab's labels, on the frozen embedding."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.spatial.distance import cdist

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.bladder.head import ClusterHead, assign
from urolens.pipeline.conformal import conformal_threshold

COVERAGE = 0.95
MIN_CALIBRATION_FIELDS = 21
FOLDS = 5
ROUNDS = 4
PULL = 2.0
"""Moving a centre by one unit costs as much as this many nats of the labels' cross-entropy."""
FIELDS_PER_GROUP = 10
"""The fields of one case are alike, so however many they are, they weigh no more than this."""
MAX_NEW_PROTOTYPES = 128


def refit_head(head: ClusterHead, embeddings: Floats, labels: Mask, groups: Ints) -> ClusterHead:
    """`labels` is (count, classes): the classes that each label allows.

    Left-out groups can make the head less sure than it was, and never surer: its own calibration
    has seen stains and light that a few labels have not.
    """
    _, of_field, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    weights = np.minimum(FIELDS_PER_GROUP / sizes, 1)[of_field]

    def fitted(rows: Mask) -> ClusterHead:
        allowed = labels[rows][:, head.patterns]
        centres = fit_centres(
            embeddings[rows], head.centres, lambda shares: shares * allowed, weights[rows], head
        )
        return replace(head, centres=centres)

    refitted = familiar_with(fitted(np.ones(len(labels), bool)), embeddings)
    if len(sizes) < 2 or len(labels) < MIN_CALIBRATION_FIELDS:
        return refitted
    folds = of_field % FOLDS
    heads = {fold: fitted(folds != fold) for fold in np.unique(folds)}

    def left_out(temperature: float) -> Floats:
        probabilities = np.empty(labels.shape)
        for fold, one in heads.items():
            rows = folds == fold
            probabilities[rows] = replace(one, temperature=temperature).probabilities(
                embeddings[rows]
            )
        return probabilities

    temperature = max(fit_temperature(left_out, labels), head.temperature)
    probabilities = left_out(temperature)
    likeliest = (probabilities * labels).argmax(axis=1)
    threshold = conformal_threshold(probabilities, likeliest, coverage=COVERAGE)
    return replace(
        refitted, temperature=temperature, set_threshold=min(threshold, head.set_threshold)
    )


def fit_centres(
    embeddings: Floats,
    start: Floats,
    targets_of: Callable[[Floats], Floats],
    weights: Floats,
    head: ClusterHead,
) -> Floats:
    """Centres near `start` whose assignments follow targets that are made from those in turn."""

    def loss(flat: Floats, targets: Floats) -> tuple[float, Floats]:
        centres = flat.reshape(start.shape)
        shares = assign(embeddings, centres, head.temperature)
        closeness = 1 / (1 + cdist(embeddings, centres, "sqeuclidean"))
        forces = weights[:, None] * (shares - targets) * closeness * (2 / head.temperature)
        gradient = forces.T @ embeddings - forces.sum(axis=0)[:, None] * centres
        entropy = -weights @ (targets * np.log(shares)).sum(axis=1)
        moved = centres - start
        return entropy + PULL * np.square(moved).sum(), (gradient + 2 * PULL * moved).ravel()

    centres = start.astype(float)
    for _ in range(ROUNDS):
        targets = targets_of(assign(embeddings, centres, head.temperature))
        targets /= targets.sum(axis=1, keepdims=True)
        found = minimize(loss, centres.ravel(), (targets,), "L-BFGS-B", jac=True)
        centres = found.x.reshape(start.shape)
    return centres.astype(np.float32)


def fit_temperature(probabilities_at: Callable[[float], Floats], labels: Mask) -> float:
    """The temperature of least cross-entropy, allowing that one more label might have disagreed."""
    slack = 1 / (len(labels) + 2)

    def cross_entropy(temperature: float) -> float:
        probabilities = probabilities_at(temperature)
        of_label = np.log((probabilities * labels).sum(axis=1))
        return float(-np.sum((1 - slack) * of_label + slack * np.log(probabilities).mean(axis=1)))

    return float(minimize_scalar(cross_entropy, bounds=(0.2, 5)).x)


def familiar_with(head: ClusterHead, embeddings: Floats) -> ClusterHead:
    """With the furthest embeddings as prototypes too, until none of them is unfamiliar."""
    distances, added = head.novelty(embeddings), list[int]()
    while len(added) < MAX_NEW_PROTOTYPES and distances.max(initial=0) > head.novelty_distance:
        added.append(int(distances.argmax()))
        distances = np.minimum(distances, cdist(embeddings, embeddings[added[-1:]])[:, 0])
    return replace(head, prototypes=np.vstack([head.prototypes, embeddings[added]]))
