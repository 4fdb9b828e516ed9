"""Random crops that look as if another lab had cut, stained and scanned them."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from pipeline.arrays import Floats, Mask, Rgb
from pipeline.prostate import grader, reader

MAX_LOG_ZOOM = 0.25
MAX_LOG_STRETCH = 0.12
CROP_CANDIDATES = 3

_HAEMATOXYLIN, _EOSIN = (0.65, 0.70, 0.29), (0.15, 0.90, 0.40)
_STAINS = np.array([_HAEMATOXYLIN, _EOSIN, np.cross(_HAEMATOXYLIN, _EOSIN) * 1.7])
_UNMIX = np.linalg.inv(_STAINS)
_MAX_LOG_STAIN_GAINS = np.array([0.5, 0.8, 0.5])
_DENSITY_OF_LEVEL = -np.log(np.arange(1, 257, dtype=np.float32) / 256)


def dark_spots(rgb: Rgb) -> Mask:
    """Roughly the nuclei of an image at about 1 µm/px: enough to tell glands from stroma."""
    density = _DENSITY_OF_LEVEL[rgb[..., 0]]
    spots = cv2.GaussianBlur(density, (0, 0), 1.5) - cv2.GaussianBlur(density, (0, 0), 6)
    return np.asarray(spots > 0.4 * np.percentile(spots[::2, ::2], 99))


def random_crop(rgb: Rgb, side_px: int, rng: Generator, *, towards: Mask | None = None) -> Rgb:
    """A square at any angle, mirrored, zoomed and stretched at random.

    It goes from the grader's scale to the reader's in one step: two would leave it softer than
    what the reader is shown later.
    With `towards`, it is the one of several places that holds most of that mask.
    """
    zoom = reader.UM_PER_PX / grader.UM_PER_PX * np.exp(rng.uniform(-MAX_LOG_ZOOM, MAX_LOG_ZOOM))
    size = np.array(rgb.shape[1::-1])
    reach = min(side_px * zoom, size.min()) / 2
    centres = rng.uniform(reach, size - reach, (CROP_CANDIDATES, 2))
    centre = centres[0]
    if towards is not None:
        boxes = np.hstack([centres - reach, centres + reach]).astype(int)
        centre = centres[np.argmax([towards[y0:y1, x0:x1].sum() for x0, y0, x1, y1 in boxes])]
    angle = rng.uniform(0, 2 * np.pi)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    stretch = np.exp(rng.uniform(-MAX_LOG_STRETCH, MAX_LOG_STRETCH, 2)) * (1, rng.choice([-1, 1]))
    linear = turn * stretch * zoom
    return np.asarray(
        cv2.warpAffine(
            rgb,
            np.column_stack([linear, centre - linear.sum(axis=1) * side_px / 2]),
            (side_px, side_px),
            flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT,
        )
    )


def cut_edge(rgb: Rgb, rng: Generator) -> Rgb:
    """Glass over up to 60% of a crop, so that a tissue's edge says nothing of its class."""
    side = len(rgb)
    across = np.linspace(-0.5, 0.5, side)
    ragged = np.cumsum(rng.normal(0, 0.01, side)) + rng.uniform(-0.5, 0.5) * across
    glass = across[:, None] > rng.uniform(-0.1, 0.4) + ragged - ragged.mean()
    edged = np.where(glass[..., None], np.uint8(rng.integers(225, 256)), rgb)
    return np.ascontiguousarray(np.rot90(edged, int(rng.integers(4))))


def restain(rgb: Rgb, rng: Generator) -> Floats:
    """Other amounts and hues of both stains, and another contrast. Levels from 0 to 255."""
    gains = np.exp(rng.uniform(-1, 1, 3) * _MAX_LOG_STAIN_GAINS)
    remix = _UNMIX * gains @ (_STAINS + rng.normal(0, 0.08, (3, 3)))
    densities = np.maximum(cv2.transform(cv2.LUT(rgb, _DENSITY_OF_LEVEL), remix.T), 0)
    return np.asarray(255 * cv2.exp(-cv2.pow(densities, math.exp(rng.uniform(-0.3, 0.3)))))


def rescan(levels: Floats, rng: Generator) -> Rgb:
    """Softer or sharper optics, and sometimes JPEG: sharpness must not give a lab away."""
    optics = rng.random()
    if optics < 0.4:
        levels = np.asarray(cv2.GaussianBlur(levels, (0, 0), rng.uniform(0.3, 0.8)))
    elif optics < 0.7:
        soft = np.asarray(cv2.GaussianBlur(levels, (0, 0), 1))
        levels = levels + rng.uniform(0.3, 1.8) * (levels - soft)
    rgb = np.clip(levels, 0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        _, file = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])
        return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR))
    return rgb
