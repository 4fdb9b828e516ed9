"""The bladder model's own checks, run through the grader that the product uses."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from urolens.pipeline.arrays import Ints, Mask
from urolens.pipeline.bladder.grader import BladderGrader
from urolens.pipeline.bladder.settings import CLASSES
from urolens.pipeline.evaluation import Role, Table
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.metrics import Predictions
from urolens.pipeline.models import Model
from urolens.training.bladder import stress
from urolens.training.bladder.data import labelled_patches, labels_of
from urolens.training.bladder.faithfulness import faithfulness
from urolens.training.bladder.rules import area_rule
from urolens.training.patches import Patch
from urolens.training.stability import is_graded, label_stability, read_patch

Row: TypeAlias = list[str | int | float | None]
INFILTRATIVE = CLASSES.index("infiltrative")
ABSTENTION_COLUMNS = [
    "Patches",
    "Label in the set",
    "Graded",
    "Error rate, all",
    "Error rate, graded",
]


def evaluate(model: Model, examples: Sequence[Example]) -> list[Table]:
    """Agreement beside the area rule and under stress, abstention, faithfulness and stability.

    The checks that need labels are left out where there are none.
    """
    grader = BladderGrader(model)
    role: Role = "development" if any(one.split == "develop" for one in examples) else "report"
    stability = label_stability(grader, examples, role=role)
    patches = labelled_patches(examples)
    if not patches:
        return [stability]
    conditions = {"As scanned": patches} | stress.stressed(patches)
    agreement = Table(
        title="Agreement beside the area rule, as scanned and under stress",
        method=f"{len(patches)} patches. {stress.METHOD}",
        role=role,
        columns=[
            "Patches",
            "Agreement",
            "Infiltrative recall",
            "Area rule: agreement",
            "Area rule: infiltrative recall",
        ],
        rows=[
            [
                name,
                *agreement_and_recall(predict(grader, some).probabilities.argmax(axis=1), some),
                *agreement_and_recall(area_rule(some), some),
            ]
            for name, some in conditions.items()
        ],
    )
    abstention = Table(
        title="Knowing when not to answer",
        method="A patch is graded when its conformal set holds one pattern and the grader has no "
        "doubt of its own. The rows are those of the stress table.",
        role=role,
        columns=["Condition", *ABSTENTION_COLUMNS],
        rows=[[name, *abstention_figures(grader, some)] for name, some in conditions.items()],
    )
    return [agreement, abstention, faithfulness(grader, patches, role), stability]


def predict(grader: BladderGrader, patches: Sequence[Patch]) -> Predictions:
    probabilities = np.stack([read_patch(grader, patch.rgb).probabilities for patch in patches])
    return Predictions(
        CLASSES, labels_of(patches), probabilities, [patch.example.group for patch in patches]
    )


def agreement_and_recall(guesses: Ints, patches: Sequence[Patch]) -> tuple[float | None, ...]:
    """The share of patches that get their label: of all, and of the infiltrative ones."""
    labels = labels_of(patches)
    return _share(guesses == labels), _share(guesses[labels == INFILTRATIVE] == INFILTRATIVE)


def abstention_figures(grader: BladderGrader, patches: Sequence[Patch]) -> Row:
    """The values of ABSTENTION_COLUMNS."""
    readings = [read_patch(grader, patch.rgb) for patch in patches]
    sets = [grader.candidates(reading.probabilities) for reading in readings]
    labels = labels_of(patches)
    covered = np.array([label in one for label, one in zip(labels, sets, strict=True)])
    graded = np.array([is_graded(grader, reading) for reading in readings])
    wrong = labels != [likeliest for likeliest, *_ in sets]
    return [len(patches), *map(_share, (covered, graded, wrong, wrong[graded]))]


def _share(cases: Mask) -> float | None:
    return float(cases.mean()) if len(cases) else None
