"""Whether a CAM is hot where the evidence is: hide its regions and watch the probability."""

from collections.abc import Sequence

import cv2
import numpy as np

from pipeline.arrays import Floats, Rgb
from pipeline.bladder.grader import BladderGrader
from pipeline.bladder.settings import CLASSES
from pipeline.evaluation import Role, Table
from pipeline.organs import BLADDER
from training.bladder.data import Tile
from training.patches import Patch

HIDDEN_SHARES = (0.05, 0.1, 0.2, 0.4)
MAX_PATCHES = 200


def faithfulness(grader: BladderGrader, patches: Sequence[Patch], role: Role) -> Table:
    """For each class's CAM, the mean change in its probability as regions are hidden."""
    random = np.random.default_rng(0)
    moves: list[list[tuple[float, float]]] = [[] for _ in CLASSES]
    for patch in patches[:: len(patches) // MAX_PATCHES + 1]:
        tile = Tile.alone(patch.rgb)
        (reading,) = grader.read(tile.rgb[None], tile.profile)
        called = int(reading.probabilities.argmax())
        if called == 0:  # There is no stain to hide.
            continue
        for index, heat in ((called, reading.cams[called]), (0, -reading.cams[0])):
            by_heat, by_chance = (
                _hidden_probabilities(grader, tile, order)[index] - reading.probabilities[index]
                for order in (heat, random.random(heat.shape))
            )
            moves[index].append((by_heat, by_chance))
    rows: list[list[str | int | float | None]] = []
    for index, pairs in enumerate(moves):
        if pairs:
            heated, chanced = np.transpose(pairs)
            wins = (heated - chanced) * (1 if index == 0 else -1) > 0
            name = BLADDER.patterns[index].name
            rows.append([name, len(pairs), heated.mean(), chanced.mean(), wins.mean()])
    return Table(
        title="CAM faithfulness",
        method="The hottest 5, 10, 20 and 40% of a CAM's cells are painted the colour of the "
        "patch's stroma, and so are as many random cells; changes are means over the four. A "
        "pattern's CAM is tested on the patches given that pattern. Non-tumour is an absence, so "
        "there the coldest cells of tumour patches are hidden, and its probability should rise.",
        role=role,
        columns=[
            "CAM",
            "Patches",
            "Change in probability, by the CAM",
            "Change in probability, at random",
            "Share of patches where the CAM moves it more",
        ],
        rows=rows,
    )


def _hidden_probabilities(grader: BladderGrader, tile: Tile, heat: Floats) -> Floats:
    """The mean probabilities over HIDDEN_SHARES, with the hottest cells of (h, w) hidden."""
    ranks = (-heat).ravel().argsort().argsort().reshape(heat.shape) / heat.size
    of_pixel = cv2.resize(ranks, tile.rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    stroma = np.median(tile.rgb[~tile.mask], axis=0) if not tile.mask.all() else 255
    hidden: Rgb = np.stack(
        [np.where(of_pixel[..., None] < share, stroma, tile.rgb) for share in HIDDEN_SHARES]
    ).astype(np.uint8)
    readings = grader.read(hidden, tile.profile)
    return np.asarray(np.mean([reading.probabilities for reading in readings], axis=0))
