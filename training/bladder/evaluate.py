"""The bladder model's own checks, run through the grader that the product uses."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeAlias

import numpy as np

from urolens.pipeline.analysis import analyse
from urolens.pipeline.arrays import Mask, Rgb, encode_png
from urolens.pipeline.bladder.grader import BladderGrader
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.evaluation import Role, Table
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.metrics import Predictions
from urolens.pipeline.models import Model
from urolens.pipeline.organs import BLADDER
from urolens.pipeline.summary import Summary
from urolens.training.bladder import stress
from urolens.training.bladder.data import Tile, labelled_patches, labels_of
from urolens.training.bladder.rules import shape_rule
from urolens.training.faithfulness import MAX_PATCHES, faithfulness_table, moves_on_hiding
from urolens.training.patches import Patch
from urolens.training.stability import label_stability, read_patch

Row: TypeAlias = list[str | int | float | None]
INFILTRATIVE = BLADDER.classes.index("infiltrative")
ALL_DISTORTIONS = "All distortions"


def evaluate(model: Model, examples: Sequence[Example]) -> list[Table]:
    """Agreement under distortions, faithfulness and stability. With no labels, only the last."""
    grader = BladderGrader(model)
    role: Role = "development" if any(one.split == "develop" for one in examples) else "report"
    stability = label_stability(grader, examples, role=role)
    patches = labelled_patches(examples)
    if not patches:
        return [stability]
    return [distortion_table(grader, patches, role), faithfulness(grader, patches, role), stability]


def distortion_table(grader: BladderGrader, patches: Sequence[Patch], role: Role) -> Table:
    patches = patches[:: len(patches) // MAX_PATCHES + 1]
    labels = labels_of(patches)

    def outcomes(copies: Sequence[Patch]) -> Mask:
        opinions = [opinion_on(grader, patch.rgb) for patch in copies]
        is_right = np.take(BLADDER.classes, labels) == [one.label for one in opinions]
        is_confident = np.array([one.status == "graded" for one in opinions])
        by_shape = labels == shape_rule([Tile(patch.rgb) for patch in copies])
        return np.stack([is_right, is_confident, is_confident & ~is_right, by_shape])

    found = {name: outcomes(copies) for name, copies in stress.stressed(patches).items()}
    found = {
        "As scanned": outcomes(patches),
        ALL_DISTORTIONS: np.hstack(list(found.values())),
    } | found
    return Table(
        title="Agreement as scanned and under distortions",
        method=f"Shares of {len(patches)} patches, each read from a file as a user's would be. A "
        f"refusal counts as disagreement. The shape rule gets the patch uncorrected. "
        f"{stress.METHOD}",
        role=role,
        columns=[
            "Patches",
            "Agreement",
            "Confident",
            "Confident and wrong",
            "Shape rule: agreement",
        ],
        rows=[[name, *shares.mean(axis=1).tolist()] for name, shares in found.items()],
    )


def opinion_on(grader: BladderGrader, rgb: Rgb) -> Summary:
    """The product's opinion on a picture at the grader's scale, all of its checks included."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "patch.png")).write_bytes(encode_png(rgb))
        try:
            with open_slide(path, grader.um_per_px) as slide:
                return analyse(slide, BLADDER, grader).summary
        except RefusedError as error:
            return Summary.of_failure(error)


def predict(grader: BladderGrader, patches: Sequence[Patch]) -> Predictions:
    probabilities = np.stack([read_patch(grader, patch.rgb).probabilities for patch in patches])
    return Predictions(
        BLADDER.classes,
        labels_of(patches),
        probabilities,
        [patch.example.group for patch in patches],
    )


def faithfulness(grader: BladderGrader, patches: Sequence[Patch], role: Role) -> Table:
    rng, names = np.random.default_rng(0), [pattern.name for pattern in BLADDER.patterns]
    changes: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
    for patch in patches[:: len(patches) // MAX_PATCHES + 1]:
        tile = Tile(patch.rgb)
        reading = read_patch(grader, tile.rgb)
        called = int(reading.probabilities.argmax())
        if called == 0:  # There is no stain to hide.
            continue
        stroma = np.median(tile.rgb[~tile.mask], axis=0) if not tile.mask.all() else np.full(3, 255)
        for index, heat in ((called, reading.cams[called]), (0, -reading.cams[0])):
            by_heat, by_chance = moves_on_hiding(grader, tile.rgb, reading, heat, stroma, rng)
            changes[names[index]].append((by_heat[index], by_chance[index]))
    method = (
        "The paint is the colour of the patch's stroma. Non-tumour is an absence, so there the "
        "coldest cells of tumour patches are hidden, and its probability should rise."
    )
    return faithfulness_table(changes, rising=names[0], method=method, role=role)
