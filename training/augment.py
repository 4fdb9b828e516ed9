"""Tissue as another lab might have stained and scanned it, for training and for stress tests."""

import io
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from urolens.pipeline.arrays import Floats, Rgb, encode_jpeg
from urolens.pipeline.density import optical_density, transmitted

H_AND_E = np.array([(0.65, 0.70, 0.29), (0.15, 0.90, 0.40)])
"""The densities of red, green and blue light for one unit of haematoxylin and one of eosin."""
MAX_LOG_GAINS = np.array([0.5, 0.8, 0.5])
"""Of the first stain, the second, and whatever colour the two leave unexplained."""
HUE_SPREAD = 0.08
MAX_LOG_CONTRAST = 0.3


def restain(rgb: Rgb, random: Generator, *, stains: Floats = H_AND_E, strength: float = 1) -> Rgb:
    """Other amounts and hues of two stains, and another contrast. Strength 0 changes nothing."""
    gains = np.exp(strength * random.uniform(-1, 1, 3) * MAX_LOG_GAINS)
    hue_shifts = strength * random.normal(0, HUE_SPREAD, (3, 3))
    contrast = np.exp(strength * random.uniform(-MAX_LOG_CONTRAST, MAX_LOG_CONTRAST))
    density = remix(optical_density(rgb), stains, gains, hue_shifts)
    return transmitted(np.asarray(cv2.pow(density.clip(0), contrast)))


def remix(density: Floats, stains: Floats, gains: Floats, hue_shifts: Floats | float = 0) -> Floats:
    """Take two `stains` (2, 3) and the remainder apart, and add them up again with three gains."""
    basis = np.vstack([stains, 1.7 * np.cross(*stains)])
    mixing = np.linalg.inv(basis) * gains @ (basis + hue_shifts)
    return np.asarray(cv2.transform(density, mixing.T))


def relight(rgb: Rgb, random: Generator, *, strength: float = 1) -> Rgb:
    """A brighter or dimmer lamp, of a slightly different colour."""
    log_gains = strength * (random.normal(0, 0.06) + random.normal(0, 0.03, 3))
    return np.asarray(cv2.transform(rgb, np.diag(np.exp(log_gains))), np.uint8)


def fade(rgb: Rgb, stain_left: float) -> Rgb:
    """A slide that has kept only this share of its stains."""
    return transmitted(optical_density(rgb) * stain_left)


def expose(rgb: Rgb, gain: float) -> Rgb:
    """`gain` times the light. Above 1, glass and pale tissue are clipped to white alike."""
    return np.asarray(cv2.convertScaleAbs(rgb, alpha=gain))


def blur(rgb: Rgb, sigma_px: float) -> Rgb:
    return np.asarray(cv2.GaussianBlur(rgb, (0, 0), sigma_px))


def as_another_lab(rgb: Rgb, random: Generator) -> Rgb:
    """H&E at about 1 µm/px with a random mix of all the changes here, up to a poor scan."""
    if random.random() < 0.7:
        rgb = restain(rgb, random, strength=random.uniform(0.3, 1))
    fault = random.random()
    if fault < 0.2:
        rgb = fade(rgb, random.uniform(0.3, 0.8))
    elif fault < 0.45:
        rgb = expose(rgb, random.uniform(1.1, 1.6))
    elif fault < 0.55:
        rgb = expose(rgb, random.uniform(0.7, 0.95))
    return rescan(relight(rgb, random, strength=0.5), random, max_blur_px=1.3)


def rescan(rgb: Rgb, random: Generator, *, max_blur_px: float = 0.8) -> Rgb:
    """Softer or sharper optics, and sometimes JPEG: sharpness must not give a lab away."""
    optics = random.random()
    if optics < 0.4:
        rgb = blur(rgb, random.uniform(0.3, max_blur_px))
    elif optics < 0.7:
        amount = random.uniform(0.3, 1.8)
        soft = blur(rgb, 1)
        rgb = np.asarray(cv2.addWeighted(rgb, 1 + amount, soft, -amount, 0))
    return through_jpeg(rgb, int(random.integers(40, 95))) if random.random() < 0.3 else rgb


def through_jpeg(rgb: Rgb, quality: int) -> Rgb:
    """Saved as a JPEG and opened again."""
    return np.array(Image.open(io.BytesIO(encode_jpeg(rgb, quality=quality))))


def smooth_noise(shape: tuple[int, ...], grain_px: float, random: Generator) -> Floats:
    """Noise of about unit spread, with features about `grain_px` across."""
    coarse = random.standard_normal([int(side / grain_px) + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC))


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


DISTORTIONS: dict[str, Callable[[Rgb, Generator], Rgb]] = {
    "As scanned": lambda rgb, _: rgb,
    "Restained": restain,
    "Faded to half": lambda rgb, _: fade(rgb, 0.5),
    "Over-exposed by 35%": lambda rgb, _: expose(rgb, 1.35),
    "Blurred by 1.5 µm": lambda rgb, _: blur(rgb, 1.5),
}
"""What H&E at 1 µm/px is tested under."""
