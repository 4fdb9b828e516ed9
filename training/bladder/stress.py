"""Patches as another lab might send them: restained, cut down, badly lit, faded or marked."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import cv2
import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.bladder.chromogen import measure_stain
from urolens.pipeline.bladder.objects import UM_PER_PX
from urolens.training.bladder import artefacts
from urolens.training.bladder.data import Tile
from urolens.training.bladder.staining import DAB, Style, compose, unmix
from urolens.training.patches import Patch

Distortion: TypeAlias = Callable[[Rgb, Generator], Rgb]

METHOD = (
    "Every distortion is synthetic, and training draws its own with the same code, so these rows "
    "are kinder than another lab will be. A patch keeps its label even where ink hides its tumour. "
    "A small field is the window of its patch with the most tumour, and the label may no longer "
    "fit it."
)


def _in_dab(gain: float, counterstain_gain: float) -> Distortion:
    style = Style(DAB, gain, counterstain_gain=counterstain_gain, clear_nuclei=0.9)
    return lambda rgb, _: compose(unmix(rgb, measure_stain([rgb])), style)


def _lit(*lamp: float) -> Distortion:
    return lambda rgb, _: artefacts.cast(rgb, np.array(lamp))


def _window(side_um: float, then: Distortion = lambda rgb, _: rgb) -> Distortion:
    def cut(rgb: Rgb, random: Generator) -> Rgb:
        mask = Tile(rgb).mask.astype(np.float32)
        side_px = min(round(side_um / UM_PER_PX), *mask.shape)
        # Weighted to the middle, so that a lone bud is framed and not left on the window's edge.
        taper = np.hanning(side_px).astype(np.float32) + 1
        left, top = cv2.minMaxLoc(cv2.matchTemplate(mask, np.outer(taper, taper), cv2.TM_CCORR))[3]
        return then(rgb, random)[top : top + side_px, left : left + side_px]

    return cut


DISTORTIONS: dict[str, Distortion] = {
    "Warm cast": _lit(0.92, 0.7, 0.52),
    "Cool cast": _lit(0.72, 0.86, 1),
    "Green cast": _lit(0.8, 0.95, 0.72),
    "Shading": artefacts.shade,
    "Faded to 60%": lambda rgb, _: artefacts.fade(rgb, 0.6),
    "Faded to 40%": lambda rgb, _: artefacts.fade(rgb, 0.4),
    "Red pen": lambda rgb, random: artefacts.pen(rgb, random, artefacts.PENS[0])[0],
    "Pen of any colour": lambda rgb, random: artefacts.pen(rgb, random)[0],
    "Drawn lines and words": lambda rgb, random: artefacts.outline(rgb, random)[0],
    "Dirt": lambda rgb, random: artefacts.dirt(rgb, random)[0],
    "A viewer's panel": lambda rgb, random: artefacts.furniture(rgb, random)[0],
    "DAB": _in_dab(1, 1),
    "DAB, weak": _in_dab(0.45, 1),
    "DAB, heavy counterstain": _in_dab(1, 2),
    "Field of 160 µm": _window(160),
    "Field of 100 µm": _window(100),
    "DAB, heavy counterstain, field of 160 µm": _window(160, _in_dab(1, 2)),
}


def stressed(patches: Sequence[Patch]) -> dict[str, list[Patch]]:
    """The patches under each distortion, by its name."""
    random = np.random.default_rng(0)
    return {
        name: [replace(patch, rgb=distort(patch.rgb, random)) for patch in patches]
        for name, distort in DISTORTIONS.items()
    }
