"""Reinhard normalisation and stain deconvolution (Bhattacharjee et al., section 3.2.1).

Both depend on a pixel's colour alone. So they are worked out for a palette of 32³ colours, once
for each stain profile, and an image is then one table look-up.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Rgb

Normalisation: TypeAlias = Literal["standard", "modified"]
StainMatrix: TypeAlias = Literal["ruifrok", "paper"]
Triple: TypeAlias = tuple[float, float, float]

STAIN_VECTORS: dict[StainMatrix, tuple[Triple, Triple]] = {
    "ruifrok": ((0.650, 0.704, 0.286), (0.072, 0.990, 0.105)),
    "paper": ((0.587, 0.754, 0.294), (0.136, 0.833, 0.536)),
}
"""The optical densities of haematoxylin and eosin in red, green and blue."""

GLASS_LIGHTNESS = 88.0
MIN_SPREAD = (4.0, 3.5, 3.5)
"""Stretching a nearly even colour to the reference's contrast would make nuclei out of noise."""
REFERENCE_MEAN, REFERENCE_SPREAD = (60.0, 29.0, -11.0), (14.0, 7.0, 7.0)
"""The look that every image is given, in CIELAB: the median of MoNuSeg's development images."""


@dataclass(frozen=True, eq=False)
class StainProfile:
    """The colours of a patch's or a slide's tissue."""

    shares: Floats
    """(32³,) the share of the tissue that has each palette colour."""
    mean: Floats
    """(3,) in CIELAB."""
    spread: Floats
    """(3,) the standard deviation in CIELAB."""

    @property
    def is_even(self) -> bool:
        """Whether this is glass or a wash of one colour, with nothing in it to outline."""
        return bool((self.spread <= MIN_SPREAD).all())


def measure_stain(samples: Sequence[Rgb]) -> StainProfile:
    """Measure the tissue, never the glass, of a whole patch or of tiles from all over a slide."""
    lab = _palette_lab()
    counts = np.zeros(len(lab), np.float32)
    for sample in samples:
        counts += cv2.calcHist([sample], [0, 1, 2], None, [32] * 3, [0, 256] * 3).ravel()
    counts *= lab[:, 0] < GLASS_LIGHTNESS
    if not counts.any():
        return StainProfile(counts, np.array(REFERENCE_MEAN), np.array(MIN_SPREAD))
    shares = counts / counts.sum()
    mean = shares @ lab
    variance = shares @ lab**2 - mean**2
    return StainProfile(shares, mean, np.sqrt(np.maximum(variance, np.square(MIN_SPREAD))))


def normalised_palette(profile: StainProfile, form: Normalisation = "standard") -> Floats:
    """(32³, 3) each palette colour in the reference's look, RGB from 0 to 1.

    The `modified` form is the paper's equations 1 to 3, which add half of each pixel to half of
    the reference's mean. It does not map the reference to itself.
    """
    gain = REFERENCE_SPREAD / profile.spread
    offset = -gain * profile.mean
    if form == "standard":
        offset += REFERENCE_MEAN
    else:
        gain, offset = gain + 0.5, offset + np.divide(REFERENCE_MEAN, 2)
    lab = cv2.transform(_palette_lab()[None], np.column_stack([np.diag(gain), offset]))
    return np.asarray(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)[0], np.float32)


def deconvolve(colours: Floats, matrix: StainMatrix) -> Floats:
    """(n, 3) RGB from 0 to 1 to (n, 2) amounts of haematoxylin and eosin, by least squares."""
    densities = -np.log(np.maximum(colours, 1 / 255))
    return np.asarray(densities @ np.linalg.pinv(STAIN_VECTORS[matrix]).astype(np.float32))


def stain_colours(amounts: Floats, vector: Triple) -> Floats:
    """(n,) amounts of one stain to its (n, 3) RGB from 0 to 1: equations 7 and 8."""
    # Laid out channel by channel, which makes sums over the channels quick.
    return np.asarray(np.exp(-np.outer(np.array(vector, np.float32), np.maximum(amounts, 0))).T)


def hsi_saturation(colours: Floats) -> Floats:
    """(n, 3) RGB to the (n,) saturation of the HSI model, from 0 to 1."""
    return np.asarray(1 - colours.min(axis=1) / colours.mean(axis=1))


def look_up(table: np.ndarray, rgb: Rgb) -> np.ndarray:
    """Give each pixel its colour's row of a table over the palette."""
    red, green, blue = (channel.astype(np.uint16) for channel in cv2.split(rgb >> 3))
    return np.take(table, red * 1024 + green * 32 + blue, axis=0)


@cache
def _palette_lab() -> Floats:
    rgb = (np.indices((32, 32, 32)).reshape(3, -1).T * 8 + 3.5) / 255
    return np.asarray(cv2.cvtColor(rgb[None].astype(np.float32), cv2.COLOR_RGB2Lab)[0], np.float32)
