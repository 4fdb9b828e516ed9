"""From a cytokeratin stain in any lab's colours to one map of where the chromogen lies.

Haematoxylin absorbs red light most; DAB absorbs blue most and a red chromogen green. The signal is
the blue (or green) density that the counterstain's red density does not account for. Whatever
is brown or red shows in it: it gives the tumour-cell map its first labels on clean images, and is
the input of models that have no such map.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.bladder.objects import (
    SMALLEST_BUD_UM2,
    TUMOUR,
    Mapped,
    Objects,
    TumourMap,
    find_tumour,
)
from urolens.pipeline.fields import State

Chromogen: TypeAlias = Literal["DAB", "red"]

CLEARLY_STAINED = 157
"""An object that nowhere reaches this level of the map is pigment or background."""
WHOLE_OBJECT_UM2 = 2000.0
"""An object that the field's edge cuts counts in full only if this much of it shows."""
MAX_PATCHINESS = 0.5
HAZE_LEVEL, MAX_HAZE_SHARE = 10, 0.02
HALO = np.ones((5, 5), np.uint8)

DENSITY_OF_LEVEL = -np.log10(np.maximum(np.arange(256), 4) / 255).astype(np.float32)
SMOOTHING_PX = 0.8
MAX_SAMPLED_PX = 400_000

MAX_WHITE_DENSITY = 0.15
MAX_COLOUR_CAST = 0.04
"""A field that is stained all over has no white in it, so only this much is put down to light."""
COUNTERSTAIN_MARGIN = 0.08
"""Dense nuclei look greyer than pale ones; this keeps them out of the signal."""
GREEN_PER_RED, BLUE_PER_RED = (0.95, 1.35), (0.5, 0.8)
"""The range of haematoxylin's colour, margin included."""
GREY_REJECTION = 3.0
"""The signal is at most this multiple of a pixel's warmth, so black ink and soot give none."""

FLOOR_PER_COUNTERSTAIN = 0.33
FLOORS: dict[Chromogen, tuple[float, float]] = {"DAB": (0.05, 0.11), "red": (0.12, 0.15)}
"""The range of the least signal that counts. Red chromogens bleed into the stroma."""
WIDESPREAD_PERCENTILE = 92
THRESHOLD_PER_PEAK = (0.3, 0.45)
THRESHOLD_PER_BLUSH = 1.6
"""The threshold rises within its range where the chromogen has tinged the background too."""
MAX_THRESHOLD = 0.2
MIN_PEAK_PX = 12
FAINT_PEAKS = (0.13, 0.21)
"""Below these peaks, staining is taken to be patchy: fully so, and just so."""
POOLING_PX = 2.0
POOLED_THRESHOLD = 0.55
"""Patchy stain is averaged over about a cell, and held to this share of the threshold."""
MIN_RED_SHARE = 0.15
"""Low, because a second, brown marker in the nuclei can darken most of a red nest."""


@dataclass(frozen=True)
class StainProfile:
    """The colours of one patch or slide, in optical density."""

    chromogen: Chromogen
    white: tuple[float, float, float]
    green_per_red: float
    blue_per_red: float
    """The counterstain's colour."""
    threshold: float
    """The signal from which a pixel is stained."""
    peak: float
    """The signal of the well-stained pixels, or of the strongest few if there are none."""
    patchiness: float
    """From 0 to 1: how far the stain is faint and widespread, as on weakly stained membranes."""


def measure_stain(samples: Sequence[Rgb]) -> StainProfile:
    """Find the chromogen, the counterstain's colour and a threshold from images at `UM_PER_PX`.

    The threshold follows the staining down to a floor and no further, so that an image with no
    chromogen stays empty.
    """
    pixels = np.concatenate([_density(rgb).reshape(-1, 3) for rgb in samples])
    pixels = pixels[:: len(pixels) // MAX_SAMPLED_PX + 1]
    white = np.percentile(pixels, 1, axis=0).clip(max=MAX_WHITE_DENSITY)
    white = white.clip(max=white.min() + MAX_COLOUR_CAST).astype(np.float32)
    red, green, blue = (pixels - white).T

    blueness = red - blue
    nuclei = blueness >= np.percentile(blueness, 98)
    counterstain = max(float(red[nuclei].mean()), 0.05)
    green_per_red, blue_per_red = (
        float(np.clip(channel[nuclei].mean() / counterstain + COUNTERSTAIN_MARGIN, *limits))
        for channel, limits in ((green, GREEN_PER_RED), (blue, BLUE_PER_RED))
    )

    signal = _signal(red, green, blue, "red", green_per_red, blue_per_red)
    strong = signal >= _peak(signal, FLOORS["DAB"][1]) / 2
    is_red = green[strong] - green_per_red * red[strong] > blue[strong] - blue_per_red * red[strong]
    chromogen: Chromogen = "red" if is_red.sum() > MIN_RED_SHARE * strong.sum() else "DAB"

    signal = _signal(red, green, blue, chromogen, green_per_red, blue_per_red)
    # Faint specks are pigment, but faint stain over much of the image is weakly stained tumour.
    lowest, highest = FLOORS[chromogen]
    spread = _spread(signal, lowest)
    for_specks = np.clip(FLOOR_PER_COUNTERSTAIN * counterstain, lowest, highest)
    floor = float(spread * lowest + (1 - spread) * for_specks)
    peak = _peak(signal, floor)
    blush = np.percentile(signal, 10)
    wanted = np.clip(THRESHOLD_PER_BLUSH * blush, *np.multiply(THRESHOLD_PER_PEAK, peak))
    faintness = float(np.interp(peak, FAINT_PEAKS, [1, 0])) if chromogen == "DAB" else 0.0
    return StainProfile(
        chromogen=chromogen,
        white=(float(white[0]), float(white[1]), float(white[2])),
        green_per_red=green_per_red,
        blue_per_red=blue_per_red,
        threshold=float(np.clip(wanted, floor, MAX_THRESHOLD)),
        peak=peak,
        patchiness=spread * faintness,
    )


def chromogen_signal(rgb: Rgb, profile: StainProfile) -> Floats:
    """(..., height, width) the optical density that is due to the chromogen."""
    channels = cv2.split(_density(rgb).reshape(-1, *rgb.shape[-2:]))
    red, green, blue = (
        channel.reshape(rgb.shape[:-1]) - white
        for channel, white in zip(channels, profile.white, strict=True)
    )
    return _signal(red, green, blue, profile.chromogen, profile.green_per_red, profile.blue_per_red)


def chromogen_map(rgb: Rgb, profile: StainProfile) -> TumourMap:
    """(..., height, width): 0 at half the threshold, 255 at three times it.

    Pass a stack where there is one: many small calls keep threads waiting on each other.
    """
    signal = chromogen_signal(rgb, profile)
    if profile.patchiness:
        pooled = signal.clip(0, profile.peak)
        for one in pooled.reshape(-1, *pooled.shape[-2:]):
            cv2.GaussianBlur(one, (0, 0), POOLING_PX, one)
        signal = np.asarray(signal + profile.patchiness * (pooled / POOLED_THRESHOLD - signal))
    above = signal / profile.threshold - 1
    levels = TUMOUR * (1 + np.minimum(2 * above, above / 2))
    return np.asarray(levels.clip(0, 255), np.uint8)


def map_stain(fields: Rgb, profile: StainProfile) -> list[Mapped]:
    """Each field of a stack, with whatever is stained taken for tumour."""
    found = []
    for stain in chromogen_map(fields, profile):
        tumour = find_tumour(stain, CLEARLY_STAINED)
        tumour = tumour.only(tumour.areas_um2 >= SMALLEST_BUD_UM2)
        is_faint = profile.patchiness > MAX_PATCHINESS and tumour.areas_um2.any()
        doubt = State.FAINT_STAIN if is_faint else None
        found.append(
            Mapped(stain, tumour, State.DIFFUSE_STAIN if _is_hazy(stain, tumour) else doubt)
        )
    return found


def stain_input(mapped: Mapped) -> NDArray[np.uint8]:
    """What a DCEAC on the chromogen reads, (height, width, 2): the map, and its objects."""
    tumour = mapped.tumour
    shown = (tumour.areas_um2 / WHOLE_OBJECT_UM2).clip(max=1)
    weights = np.where(tumour.is_cut, shown**2, tumour.areas_um2 > 0).astype(np.float32)
    return np.dstack([mapped.levels, (255 * weights).astype(np.uint8).take(tumour.of_pixel)])


def _is_hazy(stain: TumourMap, tumour: Objects) -> bool:
    """Whether stain that just misses counting outweighs the tumour, as in necrosis and cautery."""
    is_haze = (stain > HAZE_LEVEL) & (cv2.dilate(tumour.mask.view(np.uint8), HALO) == 0)
    return bool(is_haze.mean() > max(tumour.mask.mean(), MAX_HAZE_SHARE))


def _density(rgb: Rgb) -> Floats:
    density = np.asarray(cv2.LUT(rgb.reshape(-1, *rgb.shape[-2:]), DENSITY_OF_LEVEL), np.float32)
    for one in density.reshape(-1, *rgb.shape[-3:]):
        cv2.GaussianBlur(one, (5, 5), SMOOTHING_PX, one)
    return density.reshape(rgb.shape)


def _signal(
    red: Floats,
    green: Floats,
    blue: Floats,
    chromogen: Chromogen,
    green_per_red: float,
    blue_per_red: float,
) -> Floats:
    signal = blue - blue_per_red * red
    if chromogen == "red":  # Brown still counts: in a double stain it marks the tumour's nuclei.
        signal = np.maximum(signal, green - green_per_red * red)
    return np.asarray(np.minimum(signal, GREY_REJECTION * (np.maximum(green, blue) - red)))


def _spread(signal: Floats, floor: float) -> float:
    """From 0 to 1: how surely a good part of the image stands out from its background."""
    background, widespread = np.percentile(signal, [25, WIDESPREAD_PERCENTILE])
    return float(np.interp(widespread - max(background, 0), [0.6 * floor, floor], [0, 1]))


def _peak(signal: Floats, floor: float) -> float:
    stained = signal[signal >= floor]
    if len(stained) >= 10 * MIN_PEAK_PX:
        return float(np.percentile(stained, 90))
    return float(np.sort(signal)[-MIN_PEAK_PX:][0])
