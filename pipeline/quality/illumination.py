"""The light that an image was taken in: its colour, and how it falls off towards the edges.

Light that is as even and white as a scanner's is left alone, so a clean image keeps every pixel.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Mask, Rgb
from urolens.pipeline.inputs.colour import WHITE, bands

GLASS_LEVEL = 243
"""What scanners make of glass, and so what corrected glass becomes."""

# All amounts below are optical densities.
CLEAN_DIMNESS = 0.2
CLEAN_GLASS_TINT = 0.06
CLEAN_PINK_TINT = 0.12
"""Secretions and oedema are as smooth as glass, and pink."""
CLEAN_EXCESS = 0.045
"""Stains absorb green most. Red or blue absorbed this much more than green is the lamp's doing."""
DARKEST_WHITE = 1.3
NEAR_WHITE = 0.07
CLEAN_FALL_OFF = 0.13

LIGHTEST_PERCENTILE = 99.7
MIN_GLASS_SHARE = 0.02
GLASS_GRAIN_LEVELS = 4
GAPS_UM_PER_PX = 3.0
"""In finer pixels the gaps between cells show the light, even where there is no open glass."""
SHADING_BLOCKS = 10


@dataclass(frozen=True)
class Illumination:
    """The default is clean light."""

    white: tuple[float, float, float] = (GLASS_LEVEL,) * 3
    """Glass where the light is brightest."""
    shading: tuple[float, ...] = ()
    """The weights of `_terms` that give the density lost at each place."""

    @property
    def is_clean(self) -> bool:
        return self == Illumination()

    def correct(self, rgb: Rgb, window: tuple[float, float, float, float] = (0, 0, 1, 1)) -> Rgb:
        """As in clean light. `window` is left, top, right and bottom as shares of the image."""
        if self.is_clean:
            return rgb
        height, width = rgb.shape[:2]
        left, top, right, bottom = window
        x = (left + (right - left) * (np.arange(width) + 0.5) / width).astype(np.float32)
        y = (top + (bottom - top) * (np.arange(height) + 0.5) / height).astype(np.float32)
        corrected = np.empty_like(rgb)
        for rows in bands(height, width):
            gain = GLASS_LEVEL / np.array(self.white, np.float32)
            if self.shading:
                terms = zip(self.shading, _terms(x, y[rows, None]), strict=True)
                lost = np.clip(sum(weight * term for weight, term in terms), 0, DARKEST_WHITE)
                gain = gain * np.exp(lost)[..., None]
            corrected[rows] = np.minimum(rgb[rows] * gain + 0.5, WHITE)
        return corrected


def measure_illumination(rgb: Rgb, um_per_px: float, ignored: Mask | None = None) -> Illumination:
    """From a whole image (height, width, 3), leaving out the `ignored` pixels."""
    seen = np.ones(rgb.shape[:2], bool) if ignored is None else ~ignored
    if min(seen.shape) < 2 * SHADING_BLOCKS or not seen.any():
        return Illumination()
    softened = np.asarray(cv2.blur(rgb, (2, 2)), np.uint8)
    shading = _shading(softened, seen)
    even = Illumination(shading=shading).correct(softened)
    light = _light(even, seen, um_per_px)
    if light is None:
        return Illumination(shading=shading)
    red, green, blue = (WHITE * np.exp(-light)).round(1).tolist()
    return Illumination((red, green, blue), shading)


def _light(rgb: Rgb, seen: Mask, um_per_px: float) -> Floats | None:
    """The density of the light in red, green and blue, or None where it may well be clean."""
    step = 1 + max(seen.shape) // 400
    grain = cv2.morphologyEx(cv2.extractChannel(rgb, 1), cv2.MORPH_GRADIENT, np.ones((5, 5), "B"))
    chosen = seen[::step, ::step]
    pixels = -np.log(np.maximum(rgb[::step, ::step][chosen], 1) / np.float32(WHITE))
    lightest: Floats = np.percentile(pixels, 100 - LIGHTEST_PERCENTILE, axis=0)
    if lightest.max() > DARKEST_WHITE:
        return None
    is_light = (pixels < lightest + NEAR_WHITE).all(axis=1)
    is_glass = is_light & (grain[::step, ::step][chosen] <= 2 * GLASS_GRAIN_LEVELS)
    if is_glass.mean() > MIN_GLASS_SHARE:
        glass: Floats = np.median(pixels[is_glass], axis=0)
        clean_tint = CLEAN_PINK_TINT if glass.argmax() == 1 else CLEAN_GLASS_TINT
        return glass if np.ptp(glass) > clean_tint or glass.min() > CLEAN_DIMNESS else None
    if um_per_px > GAPS_UM_PER_PX:
        return None

    red, green, blue = lightest
    if max(red, blue) - green < CLEAN_EXCESS and lightest.min() < 2 * CLEAN_DIMNESS:
        return None
    _, usual_green, usual_blue = np.median(pixels, axis=0) - lightest
    if blue > green and usual_blue > 0.9 * usual_green and is_light.mean() < MIN_GLASS_SHARE:
        return None  # DAB or blood from edge to edge: what is left is as warm as the "light".
    return np.array([red, min(green, max(red, blue)), blue])


def _terms(x: Floats, y: Floats) -> list[Floats]:
    """A constant, a tilt and a bowl, over positions from 0 to 1."""
    across, down = 2 * x - 1, 2 * y - 1
    return [np.ones_like(across), across, down, across**2, down**2]


def _shading(rgb: Rgb, seen: Mask) -> tuple[float, ...]:
    """A smooth surface over the lightest pixel of each block, if it fits them closely.

    Haematoxylin lets blue through and the other stains red, so one of the two shows the light.
    """
    shares = cv2.resize(
        seen.astype(np.float32), (SHADING_BLOCKS,) * 2, interpolation=cv2.INTER_AREA
    )
    if (usable := shares > 0.7).mean() < 0.25:
        return ()
    centres = (np.arange(SHADING_BLOCKS) + 0.5) / SHADING_BLOCKS
    terms = np.stack(np.broadcast_arrays(*_terms(centres, centres[:, None])), axis=-1)[usable]
    rows, columns = (np.arange(SHADING_BLOCKS) * side // SHADING_BLOCKS for side in seen.shape)
    fits = []
    for channel in rgb[..., 0], rgb[..., 2]:
        peaks = np.maximum.reduceat(np.maximum.reduceat(channel * seen, rows), columns, axis=1)
        lost = -np.log(np.maximum(peaks[usable], 1) / WHITE)
        fit = _robust_fit(terms, lost)
        fits.append((float(np.percentile(abs(lost - terms @ fit), 70)), fit))
    misfit, fit = min(fits, key=lambda pair: pair[0])
    fall_off = np.ptp(terms @ fit)
    is_bowl = min(fit[3:]) > -0.15 * fall_off
    if fall_off < CLEAN_FALL_OFF or misfit > 0.1 * fall_off or not is_bowl:
        return ()
    # A block's lightest pixel lies towards the middle, where the bowl is shallower.
    fit[3:] *= 1 + 0.5 / SHADING_BLOCKS
    fit[0] -= (terms @ fit).min()
    return tuple(fit.round(4).tolist())


def _robust_fit(terms: Floats, values: Floats) -> Floats:
    """Least squares that passes over blocks far off the surface: lumens, dense tissue and ink."""
    weights = np.ones(len(values))
    for tolerance in np.geomspace(0.15, 0.03, 8):
        fit: Floats = np.linalg.lstsq(terms * weights[:, None], values * weights)[0]
        weights = 1 / (1 + ((values - terms @ fit) / tolerance) ** 2)
    return fit
