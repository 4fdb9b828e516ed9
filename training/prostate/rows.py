"""The table of labelled patches, and how it is balanced and split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.labels import allowed_classes, labels_for

CUTS_UM = (5.0, 8.0, 10.0, 12.0, 15.0, 20.0)
"""The edge cuts to choose from. The paper's 10 px is about 5 µm."""
INNER_FOLDS = 4
FULL_SHARE_PATCHES = 50
"""A lab with fewer patches of a class gets less than an equal share of it."""
SAMPLE_ROWS = 600


@dataclass(frozen=True)
class Rows:
    """Labelled patches, each with its features at every candidate cut."""

    features: Floats
    """(n, len(CUTS_UM), 26)."""
    labels: Ints
    """(n,) indices into `classes`; one past the last for carcinoma of no stated pattern."""
    groups: NDArray[np.str_]
    sources: NDArray[np.str_]
    classes: Sequence[str]

    @property
    def allowed(self) -> Mask:
        """(n, classes) those that each label allows."""
        by_label = [allowed_classes(label, self.classes) for label in labels_for(self.classes)]
        return np.array(by_label)[self.labels]

    @property
    def has_class(self) -> Mask:
        return np.asarray(self.labels < len(self.classes))

    def take(self, which: Ints | Mask) -> "Rows":
        groups, sources = self.groups[which], self.sources[which]
        return Rows(self.features[which], self.labels[which], groups, sources, self.classes)


def at_cut(features: Floats, cut_um: float) -> Floats:
    """(n, cuts, 26) to (n, 26), in the precision that ONNX uses."""
    return features[:, CUTS_UM.index(cut_um)].astype(np.float32)


def balancing_weights(rows: Rows) -> Floats:
    """(n,) with mean 1. Classes weigh the same, as do labs within a class; big slides less."""
    weights = np.zeros(len(rows.labels))
    for label in np.unique(rows.labels):
        in_class = rows.labels == label
        for source in np.unique(rows.sources[in_class]):
            cell = in_class & (rows.sources == source)
            _, group, sizes = np.unique(rows.groups[cell], return_inverse=True, return_counts=True)
            share = sizes[group] ** -0.5
            weights[cell] = share / share.sum() * min(cell.sum(), FULL_SHARE_PATCHES)
        weights[in_class] /= weights[in_class].sum()
    return weights / float(weights.mean())


def balanced_sample(labels: Ints, weights: Floats, seed: int) -> Ints:
    """Distinct rows of every class, drawn by weight, for the methods that take no weights."""
    rng = np.random.default_rng(seed)
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    quota = min(SAMPLE_ROWS // len(members), int(np.median([len(rows) for rows in members])))
    chances = [weights[rows] / weights[rows].sum() for rows in members]
    drawn = [
        rng.choice(rows, min(quota, len(rows)), replace=False, p=p)
        for rows, p in zip(members, chances, strict=True)
    ]
    return np.concatenate(drawn)


def inner_folds(rows: Rows, seed: int) -> list[tuple[Ints, Ints]]:
    """Training and held-out rows, split by group; by row where there is only one group.

    A class that lies wholly in the held-out rows is lent to training, or it could not be learned.
    """
    groups = rows.groups if len(set(rows.groups)) > 1 else np.arange(len(rows.labels))
    splitter = GroupKFold(min(INNER_FOLDS, len(set(groups))), shuffle=True, random_state=seed)
    return [
        (np.union1d(train, np.flatnonzero(~np.isin(rows.labels, rows.labels[train]))), held_out)
        for train, held_out in splitter.split(rows.labels, groups=groups)
    ]


@dataclass(frozen=True)
class Split:
    """Row indices."""

    train: Ints
    test: Ints


def leave_labs_out(rows: Rows, usable: Ints) -> list[Split]:
    """Test on each lab, smallest first, that shares no group and leaves two classes to learn."""
    labs, sizes = np.unique(rows.sources[usable], return_counts=True)
    splits = []
    for lab in labs[np.argsort(sizes, kind="stable")]:
        apart = rows.sources[usable] == lab
        train, test = usable[~apart], usable[apart]
        teachable = len(set(rows.labels[train])) > 1
        if teachable and not np.isin(rows.groups[test], rows.groups[train]).any():
            splits.append(Split(train, test))
    return splits


def group_folds(rows: Rows, usable: Ints, count: int, seed: int) -> list[Split]:
    """Up to `count` folds that keep each group whole, and spread each class as evenly as it can."""
    labels, groups = rows.labels[usable], rows.groups[usable]
    count = min(count, len(set(groups)), int(np.bincount(labels).max()))
    folds = []
    if count > 1:
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        folds = [
            Split(usable[train], usable[test])
            for train, test in splitter.split(labels, labels, groups)
            if len(test) and len(set(labels[train])) > 1
        ]
    if not folds:
        raise UroLensError(
            "Too few patients or slides: the model is calibrated on groups that it did not learn "
            "from, so each class should come from at least two."
        )
    return folds
