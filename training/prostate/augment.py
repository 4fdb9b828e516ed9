"""Random crops that look as if another lab had cut, stained and scanned them."""

import cv2
import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.prostate import grader, reader
from urolens.training.augment import rescan, restain

MAX_LOG_ZOOM = 0.25
MAX_LOG_STRETCH = 0.12
EDGE_SHARE = 0.15
RESTAINED_SHARE = 0.5


def varied_crop(rgb: Rgb, side_px: int, rng: Generator) -> Rgb:
    """One crop at the reader's scale, from an image at the grader's."""
    crop = random_crop(rgb, side_px, rng)
    if rng.random() < EDGE_SHARE:
        crop = cut_edge(crop, rng)
    return rescan(restain(crop, rng) if rng.random() < RESTAINED_SHARE else crop, rng)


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
