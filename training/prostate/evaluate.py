"""Checks of a finished prostate model, beyond the scores that every organ gets."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.evaluation import Table
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.models import Model
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.grader import FIELD_PX, UM_PER_PX, ProstateGrader
from urolens.training.faithfulness import MAX_PATCHES, faithfulness_table, moves_on_hiding
from urolens.training.patches import cut_patches
from urolens.training.prostate.paper.ensemble import measure_patches
from urolens.training.prostate.paper.export import parity
from urolens.training.stability import label_stability, read_patch

PARITY_PATCHES = 50


def evaluate(model: Model, examples: Sequence[Example]) -> list[Table]:
    """The parity check loads the model's joblib, which runs code: use it on trusted folders."""
    grader = ProstateGrader(model)
    shuffled = (examples[index] for index in np.random.default_rng(0).permutation(len(examples)))
    patches = (patch.rgb for one in shuffled for patch in cut_patches(one, FIELD_PX, UM_PER_PX))
    rgbs = list(islice(patches, MAX_PATCHES))
    stability = label_stability(grader, examples, role="given")
    return [_faithfulness_table(grader, rgbs), stability, _parity_table(model, rgbs)]


def _faithfulness_table(grader: ProstateGrader, rgbs: Sequence[Rgb]) -> Table:
    rng, names = np.random.default_rng(0), [pattern.name for pattern in PROSTATE.patterns]
    changes: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
    for rgb in rgbs:
        reading = read_patch(grader, rgb)
        called, paint = int(reading.probabilities.argmax()), np.median(rgb, axis=(0, 1))
        by_heat, by_chance = moves_on_hiding(grader, rgb, reading, reading.cams[called], paint, rng)
        changes[names[called]].append((by_heat[called], by_chance[called]))
    method = "The paint is the patch's median colour, and the probability is the opinion's."
    return faithfulness_table(changes, method=method, role="given")


def _parity_table(model: Model, rgbs: Sequence[Rgb]) -> Table:
    features = measure_patches(
        rgbs[:PARITY_PATCHES],
        UM_PER_PX,
        method=ProstateGrader(model).ensemble.settings.segmenter,
        nuclei_model=model.folder,
    )
    return Table(
        title="The ensemble in ONNX and in joblib",
        method="The probabilities of the stack and of each base learner, from the same features.",
        role="given",
        columns=["Patches", "Largest difference"],
        rows=[[len(features), parity(model.folder, features)]],
    )
