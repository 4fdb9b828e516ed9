"""Which rows each trial learns from, and which it is judged on."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from urolens.pipeline.arrays import Ints
from urolens.pipeline.errors import UroLensError
from urolens.training.prostate.rows import Rows


@dataclass(frozen=True)
class Split:
    """Row indices."""

    train: Ints
    test: Ints


def leave_labs_out(rows: Rows, usable: Ints) -> list[Split]:
    """Test on each lab, smallest first, that leaves two classes a side and shares no group."""
    labs, sizes = np.unique(rows.sources[usable], return_counts=True)
    splits = []
    for lab in labs[np.argsort(sizes, kind="stable")]:
        apart = rows.sources[usable] == lab
        train, test = usable[~apart], usable[apart]
        teachable = all(len(set(rows.labels[side])) > 1 for side in (train, test))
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
