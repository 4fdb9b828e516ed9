"""An endless supply of training windows of H&E, IHC and other things."""

import string
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Floats, Ints, Rgb
from urolens.pipeline.density import optical_density
from urolens.pipeline.quality.stain import KINDS, NETWORK_UM_PER_PX, WINDOW_PX
from urolens.training.augment import log_uniform, smooth_noise
from urolens.training.quality import restaining
from urolens.training.quality.restaining import DAB, EOSIN, HAEMATOXYLIN, RED
from urolens.training.quality.sources import RED_SOURCE, Source

SHAPE = WINDOW_PX, WINDOW_PX


class Windows:
    """Draws each source equally often, whatever its size."""

    def __init__(
        self,
        sources: Sequence[Source],
        photographs: Sequence[Rgb],
        seed: int,
        um_per_px: float = NETWORK_UM_PER_PX,
    ) -> None:
        self._sources = {kind: [one for one in sources if one.stain == kind] for kind in KINDS}
        self._photographs, self._um_per_px = photographs, um_per_px
        self._random = np.random.default_rng(seed)

    def batch(self, count: int) -> tuple[Rgb, Ints]:
        """Windows (count, side, side, 3) and their indices into KINDS."""
        kinds = self._random.choice(len(KINDS), count, p=(0.37, 0.37, 0.26))
        makers = self.he, self.ihc, self._other
        return np.stack([scanned(makers[kind](), self._random) for kind in kinds]), kinds

    def he(self) -> Floats:
        """Optical densities, as are the next."""
        if self._random.random() < 0.6:
            density = restaining.rebalanced(self._real("H&E")[0], EOSIN, self._random)
            return density * log_uniform(self._random, 0.4, 1.4)
        return restaining.as_he(*self._morphology(), self._random)

    def ihc(self) -> Floats:
        choice = self._random.random()
        if choice < 0.55:
            return restaining.as_ihc(*self._morphology(), self._random)
        density, source = self._real("IHC")
        is_red = source.name == RED_SOURCE
        if density.mean() < 0.25 and not is_red:
            density = (density - density.min(axis=(0, 1))) * log_uniform(self._random, 0.9, 4)
        if choice < (0.73 if is_red else 0.61):
            return restaining.with_other_chromogen(density, is_red=is_red, random=self._random)
        density = restaining.rebalanced(density, RED if is_red else DAB, self._random)
        return density * log_uniform(self._random, 0.7, 1.6)

    def _other(self) -> Floats:
        random = self._random
        choice = random.random()
        if choice < 0.1:  # Tissue in greens, as in other stains.
            return self._real("H&E")[0][..., np.roll(range(3), random.choice((1, 2)))]
        if choice < 0.16:
            return optical_density(~scanned(self.he(), random))
        if choice < 0.38:
            return optical_density(_drawing(random))
        photograph = self._photographs[int(random.integers(len(self._photographs)))]
        density = optical_density(_crop(photograph, log_uniform(random, 0.7, 6), random))
        if choice < 0.58:
            return density
        if choice < 0.75:
            return density[..., random.permutation(3)] + random.uniform(0, 0.4, 3)
        # In the colours of tissue, so that colour alone is not enough.
        stain = (EOSIN, DAB, RED, HAEMATOXYLIN)[random.integers(4)][random.integers(2)]
        return np.asarray(stain * (density * log_uniform(random, 0.5, 2) + random.uniform(0, 0.7)))

    def _real(self, stain: str) -> tuple[Floats, Source]:
        random = self._random
        source = self._sources[stain][random.integers(len(self._sources[stain]))]
        patch = source.patches[random.integers(len(source.patches))]
        step = self._um_per_px * log_uniform(random, 0.5, 1.9)
        return optical_density(_crop(patch, step, random)), source

    def _morphology(self) -> tuple[Floats, Floats]:
        if self._random.random() < 0.2:
            return restaining.drawn_morphology(WINDOW_PX, self._random)
        density = self._real("H&E")[0]
        # Red light is absorbed by haematoxylin and hardly by eosin.
        nuclei = density[..., 0] - self._random.uniform(0.4, 1) * np.median(density[..., 0])
        return nuclei.clip(0), (density[..., 1] - 0.8 * density[..., 0]).clip(0)


def _crop(rgb: Rgb, step: float, random: Generator) -> Rgb:
    side = min(round(WINDOW_PX * step), *rgb.shape[:2])
    top, left = (random.integers(length - side + 1) for length in rgb.shape[:2])
    window = cv2.resize(rgb[top:, left:][:side, :side], SHAPE, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(
        np.rot90(window, int(random.integers(4)))[:: random.choice((1, -1))]
    )


def _drawing(random: Generator) -> Rgb:
    """Noise, charts and text."""
    choice = random.random()
    if choice < 0.3:
        channels = [smooth_noise(SHAPE, log_uniform(random, 1, 20), random) for _ in range(3)]
        field = np.dstack(channels) * log_uniform(random, 8, 70) + random.uniform(60, 230, 3)
        return np.asarray(field.clip(0, 255), np.uint8)
    ground = random.uniform(random.choice((0, 235)), 255, 3)
    canvas = np.full((2 * WINDOW_PX, 2 * WINDOW_PX, 3), ground, np.uint8)
    for _ in range(random.integers(2, 14)):
        colour = (random.uniform(0, 255, 3) * random.choice((0.2, 1))).tolist()
        start, end = random.integers(-20, 2 * WINDOW_PX + 20, (2, 2)).tolist()
        if choice < 0.55:
            text = "".join(random.choice(list(string.ascii_letters + "   "), 16))
            cv2.putText(
                canvas, text, (start[0] - 50, start[1]), 0, log_uniform(random, 0.3, 1), colour
            )
        elif random.random() < 0.5:
            cv2.rectangle(canvas, start, end, colour, int(random.choice((-1, 2))))
        else:
            cv2.line(canvas, start, end, colour, int(random.integers(1, 6)))
    return np.asarray(cv2.resize(canvas, SHAPE, interpolation=cv2.INTER_AREA))


def scanned(density: Floats, random: Generator) -> Rgb:
    """Through some scanner: its colours, white balance, gamma, focus and noise."""
    density = density.astype(np.float32)
    if random.random() < 0.15:  # The tissue's edge.
        density *= (4 * smooth_noise(SHAPE, 40, random) + 3).clip(0, 1)[..., None]
    saturation = log_uniform(random, 0.7, 1.3)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3 + random.normal(0, 0.025, (3, 3))
    white = 255 * random.uniform(0.88, 1.06) * np.exp(random.normal(0, 0.03, 3))
    rgb = np.exp(cv2.transform(density, -mixing)) * white.astype(np.float32)
    if random.random() < 0.3:
        rgb = cv2.GaussianBlur(rgb, (0, 0), log_uniform(random, 0.3, 1.3))
    rgb += random.standard_normal(rgb.shape, np.float32) * random.uniform(0, 1.5) ** 2
    return np.asarray(rgb.clip(0, 255), np.uint8)
