"""Which segmenter grades better: `urolens compare-segmenters DATA/gleason`."""

from pathlib import Path
from typing import get_args

import numpy as np

from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.metrics import QUADRATIC_KAPPA, TUMOUR_AUC, Predictions, score
from urolens.pipeline.nuclei.segmentation import Method
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.prostate.ensemble import DETAIL_UM_PER_PX
from urolens.training.prostate.paper.ensemble import fit_ensemble, measure_patches
from urolens.training.prostate.rows import Rows


def compare_segmenters(patches: Path) -> None:
    """Print the ensemble's figures on each lab when it is left out, with each segmenter."""
    classes = ORGANS["prostate"].classes
    examples = [
        example for example in find_examples([patches], classes) if example.label in classes
    ]
    labels = np.array([classes.index(str(example.label)) for example in examples])
    groups = np.array([example.group for example in examples])
    sources = np.array([example.source for example in examples])
    rgbs = []
    for example in examples:
        with example.open() as slide:
            rgbs.append(slide.whole(DETAIL_UM_PER_PX))
    for method in get_args(Method):
        features = measure_patches(rgbs, DETAIL_UM_PER_PX, method=method)
        print_left_out_labs(method, Rows(features, labels, groups, sources, classes))


def print_left_out_labs(title: str, rows: Rows) -> None:
    """One line for each lab, and one for all of their predictions together."""
    labs = {str(source): rows.sources == source for source in np.unique(rows.sources)}
    probabilities = np.zeros((len(rows.labels), len(rows.classes)))
    for lab in labs.values():
        probabilities[lab] = fit_ensemble(rows.take(~lab)).predict(rows.features[lab])
    for name, lab in {**labs, "pooled": np.ones(len(rows.labels), bool)}.items():
        left_out = rows.take(lab)
        predictions = Predictions(
            rows.classes, left_out.labels, probabilities[lab], list(left_out.groups)
        )
        figures = score(predictions, title=title, method=name, role="development").overall
        kappa, auc = figures.get(QUADRATIC_KAPPA), figures.get(TUMOUR_AUC, "undefined")
        print(f"{title}, {name}: κ {kappa}, AUC {auc}")
