"""Windows of real tissue under synthetic ink, among natural things of the same shapes."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.quality.pen import WORKING_UM_PER_PX
from urolens.training.augment import expose, log_uniform, smooth_noise
from urolens.training.quality.sources import Source
from urolens.training.quality.windows import SHAPE, Windows, scanned

PENS = {
    "red": (205, 35, 45),
    "pink": (240, 85, 160),
    "purple": (120, 45, 155),
    "blue": (35, 65, 190),
    "cyan": (40, 165, 205),
    "green": (30, 130, 80),
    "yellow": (240, 220, 50),
    "orange": (240, 130, 35),
    "brown": (125, 78, 45),
    "black": (40, 40, 45),
}
INKED_SHARE = 0.65
MAX_COVER = 0.85
"""Ink from edge to edge is a colour cast."""


class Scenes:
    def __init__(self, sources: Sequence[Source], seed: int) -> None:
        self._windows = Windows(sources, [], seed, WORKING_UM_PER_PX)
        self._random = np.random.default_rng(seed + 1)

    def batch(self, count: int) -> tuple[Rgb, Floats]:
        """Windows (count, side, side, 3), and at half that size the share that is under ink."""
        windows, covers = zip(*(self._scene() for _ in range(count)), strict=True)
        halved = [cv2.resize(cover, None, fx=0.5, fy=0.5) for cover in covers]
        return np.stack(windows), np.stack(halved)[..., None]

    def _scene(self) -> tuple[Rgb, Floats]:
        random = self._random
        rgb, cover = self._tissue(), np.zeros(SHAPE, np.float32)
        if random.random() < INKED_SHARE:
            cover = mark(SHAPE, WORKING_UM_PER_PX, random)
            colour = random.choice(list(PENS.values())) + random.normal(0, 18, 3)
            rgb = under_ink(rgb, cover, colour, log_uniform(random, 0.3, 1.5), random)
        return expose(rgb, random.uniform(1, 1.3)) if random.random() < 0.1 else rgb, cover

    def _tissue(self) -> Rgb:
        """A nest, a vessel and a core can each be as smooth in outline as a stroke."""
        random = self._random
        stained = self._windows.he if random.random() < 0.55 else self._windows.ihc
        density = stained()
        if random.random() < (0.1 if stained == self._windows.he else 0.3):
            other = mark(SHAPE, WORKING_UM_PER_PX, random)[..., None]
            density = density * (1 - other) + stained() * other
        if random.random() < 0.3:
            core = mark(SHAPE, WORKING_UM_PER_PX, random)[..., None]
            density = density * (core if random.random() < 0.5 else 1 - core)
        return scanned(density, random)


def mark(shape: tuple[int, ...], um_per_px: float, random: Generator) -> Floats:
    """How much of each pixel a stroke, its end, a dot or the edge of a broad mark covers."""
    rows, columns = np.indices(shape, np.float32) * um_per_px
    while True:
        angle, centre = random.uniform(0, 2 * np.pi), random.random(2) * shape * um_per_px
        down, across = rows - float(centre[0]), columns - float(centre[1])
        along = across * float(np.cos(angle)) + down * float(np.sin(angle))
        aside = down * float(np.cos(angle)) - across * float(np.sin(angle))
        aside = aside + along**2 * random.normal(0, 0.002)
        half_length_um = random.choice((0, 60, 1e4), p=(0.2, 0.15, 0.65))
        distance_um = np.hypot((abs(along) - half_length_um).clip(0), aside)
        depth_um = log_uniform(random, 6 if half_length_um else 20, 110) - distance_um
        depth_um += smooth_noise(shape, 25 / um_per_px, random) * random.uniform(0, 2) ** 2
        cover = (depth_um / log_uniform(random, 3, 14) + 0.5).clip(0, 1).astype(np.float32)
        if cover.mean() < MAX_COVER:
            return np.asarray(cover)


def under_ink(rgb: Rgb, cover: Floats, colour: Floats, strength: float, random: Generator) -> Rgb:
    """Mottled dye, of which strength 1 gives `colour` on glass. At times paint, as viewers fill."""
    grain_px = log_uniform(random, 1.5, 12)
    mottle = 1 + random.uniform(0, 0.15) * smooth_noise(cover.shape, grain_px, random)
    amount, colour = (strength * cover * mottle)[..., None], colour.clip(10, 255).astype(np.float32)
    if random.random() < 0.2:
        opacity = (0.3 * cover[..., None] + 0.45 * amount).clip(0, 1)
        return np.asarray(rgb + opacity * (colour - rgb), np.uint8)
    return np.asarray(rgb * np.exp(amount * np.log(colour / 255)), np.uint8)
