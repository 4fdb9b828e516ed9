"""Random crops that look as if another lab had cut, stained and scanned them."""

import math

import cv2
import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.prostate import grader, reader

MAX_LOG_ZOOM = 0.25
MAX_LOG_STRETCH = 0.12
EDGE_SHARE = 0.15
RESTAINED_SHARE = 0.5

_HAEMATOXYLIN, _EOSIN = (0.65, 0.70, 0.29), (0.15, 0.90, 0.40)
_STAINS = np.array([_HAEMATOXYLIN, _EOSIN, np.cross(_HAEMATOXYLIN, _EOSIN) * 1.7])
_UNMIX = np.linalg.inv(_STAINS)
_MAX_LOG_STAIN_GAINS = np.array([0.5, 0.8, 0.5])
_DENSITY_OF_LEVEL = -np.log(np.arange(1, 257, dtype=np.float32) / 256)


def varied_crop(rgb: Rgb, side_px: int, rng: Generator) -> Rgb:
    """One crop at the reader's scale, from an image at the grader's."""
    crop = random_crop(rgb, side_px, rng)
    if rng.random() < EDGE_SHARE:
        crop = cut_edge(crop, rng)
    levels = restain(crop, rng) if rng.random() < RESTAINED_SHARE else crop.astype(np.float32)
    return rescan(levels, rng)


def random_crop(rgb: Rgb, side_px: int, rng: Generator) -> Rgb:
    """A square at any angle, mirrored, zoomed and stretched at random.

    It goes from the grader's scale to the reader's in one step: two would leave it softer than
    what the reader is shown later.
    """
    zoom = reader.UM_PER_PX / grader.UM_PER_PX * np.exp(rng.uniform(-MAX_LOG_ZOOM, MAX_LOG_ZOOM))
    size = np.array(rgb.shape[1::-1])
    reach = min(side_px * zoom, size.min()) / 2
    centre = rng.uniform(reach, size - reach)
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
