"""The faithfulness of the bladder CAMs, tested by painting stroma over the tumour."""

from collections.abc import Sequence

import numpy as np

from urolens.pipeline.bladder.grader import BladderGrader
from urolens.pipeline.evaluation import Role, Table
from urolens.pipeline.organs import BLADDER
from urolens.training.bladder.data import Tile
from urolens.training.faithfulness import MAX_PATCHES, faithfulness_table, moves_on_hiding
from urolens.training.patches import Patch


def faithfulness(grader: BladderGrader, patches: Sequence[Patch], role: Role) -> Table:
    rng, names = np.random.default_rng(0), [pattern.name for pattern in BLADDER.patterns]
    changes: dict[str, list[tuple[float, float]]] = {name: [] for name in names}
    for patch in patches[:: len(patches) // MAX_PATCHES + 1]:
        tile = Tile.alone(patch.rgb)
        (reading,) = grader.read(tile.rgb[None], tile.profile)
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
