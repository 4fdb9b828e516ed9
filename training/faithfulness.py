"""Whether a CAM is hot where the evidence is: hide its regions and watch the probability."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.evaluation import Role, Table
from urolens.pipeline.grader import Grader, Reading

Moves: TypeAlias = tuple[Floats, Floats]
"""(classes,) the change in each probability: hiding by the CAM, and hiding at random."""

HIDDEN_SHARES = (0.05, 0.1, 0.2, 0.4)
MAX_PATCHES = 200


def moves_on_hiding(
    grader: Grader[Any],
    rgb: Rgb,
    whole: Reading,
    heat: Floats,
    paint: Floats,
    rng: np.random.Generator,
) -> Moves:
    """Paint over the hottest cells of (h, w) `heat`, and over as many random ones."""
    profile = grader.profile([rgb])

    def move(order: Floats) -> Floats:
        ranks = (-order).ravel().argsort().argsort().reshape(order.shape) / order.size
        of_pixel = cv2.resize(ranks, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)[..., None]
        hidden = np.stack([np.where(of_pixel < share, paint, rgb) for share in HIDDEN_SHARES])
        readings = grader.read(hidden.astype(np.uint8), profile)
        after = np.mean([one.probabilities for one in readings], axis=0)
        return np.asarray(after - whole.probabilities)

    return move(heat), move(rng.random(heat.shape))


def faithfulness_table(
    changes: Mapping[str, Sequence[tuple[float, float]]],
    *,
    rising: str = "",
    method: str,
    role: Role,
) -> Table:
    """From each CAM's changes, by heat and at random. All should fall, but for `rising`."""
    rows: list[list[str | int | float | None]] = []
    for name, pairs in changes.items():
        if pairs:
            heated, chanced = np.transpose(pairs)
            wins = heated > chanced if name == rising else heated < chanced
            rows.append([name, len(pairs), heated.mean(), chanced.mean(), wins.mean()])
    return Table(
        title="CAM faithfulness",
        method="The hottest 5, 10, 20 and 40% of a CAM's cells are painted over, and so are as "
        "many random cells; changes are means over the four. A pattern's CAM is tested on the "
        f"patches given that pattern. {method}",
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
