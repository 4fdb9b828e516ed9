"""Which rows each trial learns from, and which it is judged on."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from pipeline.arrays import Ints
from pipeline.errors import UroLensError
from training.prostate.rows import Rows


@dataclass(frozen=True)
class Split:
    """Row indices."""

    train: Ints
    test: Ints


def set_lab_apart(rows: Rows, usable: Ints) -> Split:
    """Test on the smallest lab that leaves two classes on each side, and shares no group.

    With no such lab, the test side is empty.
    """
    labs, sizes = np.unique(rows.sources[usable], return_counts=True)
    for lab in labs[np.argsort(sizes, kind="stable")]:
        apart = rows.sources[usable] == lab
        train, test = usable[~apart], usable[apart]
        teachable = all(len(set(rows.labels[side])) > 1 for side in (train, test))
        if teachable and not np.isin(rows.groups[test], rows.groups[train]).any():
            return Split(train, test)
    return Split(usable, usable[:0])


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
