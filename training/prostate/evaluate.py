"""Checks of a finished prostate model, beyond the scores that every organ gets."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from pipeline.evaluation import Table
from pipeline.inputs.examples import Example
from pipeline.models import Model
from pipeline.prostate.ensemble import Ensemble
from pipeline.prostate.grader import FIELD_PX, UM_PER_PX, ProstateGrader
from training.patches import cut_patches
from training.prostate.ensemble import measure_patches
from training.prostate.ensemble_export import parity
from training.stability import label_stability

PARITY_PATCHES = 50


def evaluate(model: Model, examples: Sequence[Example]) -> list[Table]:
    """The parity check loads the model's joblib, which runs code: use it on trusted folders."""
    stability = label_stability(ProstateGrader(model), examples, role="development")
    return [stability, _parity_table(model, examples)]


def _parity_table(model: Model, examples: Sequence[Example]) -> Table:
    shuffled = (examples[index] for index in np.random.default_rng(0).permutation(len(examples)))
    patches = (patch.rgb for one in shuffled for patch in cut_patches(one, FIELD_PX, UM_PER_PX))
    features = measure_patches(
        islice(patches, PARITY_PATCHES),
        UM_PER_PX,
        method=Ensemble(model.folder).settings.segmenter,
        nuclei_model=model.folder,
    )
    return Table(
        title="The ensemble in ONNX and in joblib",
        method="The probabilities of the stack and of each base learner, from the same features.",
        role="report",
        columns=["Patches", "Largest difference"],
        rows=[[len(features), parity(model.folder, features)]],
    )
