"""What the encoders find in the patches: as they are, and as other labs might have made them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from rich.progress import Progress

from urolens.pipeline.arrays import Floats, Ints, Rgb
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.fields import MAP_PX
from urolens.pipeline.grader import Features, stacked
from urolens.pipeline.parallel import map_in_order
from urolens.pipeline.prostate.anatomy import gland_measures
from urolens.pipeline.prostate.features import encode_fields
from urolens.pipeline.prostate.grader import FIELD_PX, UM_PER_PX
from urolens.training.augment import DISTORTIONS, as_another_lab
from urolens.training.cache import digest, kept_arrays
from urolens.training.prostate.data import Dataset
from urolens.training.prostate.rows import balancing_weights

SMALLEST_CROP_PX = 120
MAX_LOG_ZOOM = 0.2
EDGE_SHARE, STROKE_SHARE = 0.2, 0.06
STRESSES = ("Over-exposed by 35%", "Faded to half")
STRESSED_PER_LAB = 300
NAMES = ("mean", "cells", "step", "weights", "anatomy", "glands")


@dataclass(frozen=True)
class Views:
    plain: list[Features]
    """A row a patch. `glands` holds the means of its gland measures."""
    varied: Floats
    """(crops, features) the means of random crops."""
    origins: Ints
    """The row that each crop came from."""
    stressed: dict[str, Floats]
    """By distortion, the means of the `stressed_rows`."""
    stressed_rows: Ints

    @cached_property
    def means(self) -> Floats:
        return stacked(self.plain, "mean")


def encode_views(
    dataset: Dataset,
    encoders: Sequence[Encoder],
    *,
    crops: int,
    work: Path,
    progress: Progress,
    seed: int,
) -> Views:
    """Small labs and rare classes get more crops a patch."""
    rng, rows = np.random.default_rng(seed), dataset.rows
    chances = np.sqrt(balancing_weights(rows)) * ~dataset.reserved
    origins = np.sort(rng.choice(len(chances), crops, p=chances / chances.sum()))
    by_lab = (np.flatnonzero(rows.sources == lab) for lab in np.unique(rows.sources))
    stressed_rows = np.concatenate([rng.permutation(one)[:STRESSED_PER_LAB] for one in by_lab])
    key = digest(*(one.key for one in encoders), *dataset.images)

    def encoded(
        title: str, which: Ints, change: Callable[[Rgb, Generator], Rgb], names: Sequence[str]
    ) -> list[np.ndarray]:
        def encode(index: int) -> list[np.ndarray]:
            rgb = change(dataset.images[which[index]], np.random.default_rng([seed, index]))
            found = _encode(encoders, rgb)
            return [found[name] for name in names]

        def encode_all() -> list[np.ndarray]:
            found = map_in_order(encode, range(len(which)))
            tracked = progress.track(found, len(which), description=title)
            return [np.stack(column) for column in zip(*tracked, strict=True)]

        return kept_arrays(work / f"features-{digest(key, title, which, seed)}.npz", encode_all)

    means = partial(encoded, names=["mean"])
    columns = encoded("Reading patches", np.arange(len(chances)), DISTORTIONS["As scanned"], NAMES)
    return Views(
        plain=[dict(zip(NAMES, row, strict=True)) for row in zip(*columns, strict=True)],
        varied=means("Reading crops", origins, varied_crop)[0],
        origins=origins,
        stressed={name: means(name, stressed_rows, DISTORTIONS[name])[0] for name in STRESSES},
        stressed_rows=stressed_rows,
    )


def _encode(encoders: Sequence[Encoder], rgb: Rgb) -> Features:
    (found,) = encode_fields(encoders, np.ascontiguousarray(rgb[None]), UM_PER_PX)
    maps = found["anatomy"]
    of_one_size = np.stack([cv2.resize(one, (MAP_PX["slide"],) * 2) for one in maps])
    return found | {"anatomy": of_one_size, "glands": gland_measures(maps).mean(axis=(0, 1))}


def varied_crop(rgb: Rgb, rng: Generator) -> Rgb:
    """A square of any size, turned, zoomed, restained and rescanned, sometimes partly blank."""
    size = np.array(rgb.shape[:2])
    side_px = min(size.min(), rng.integers(SMALLEST_CROP_PX, int(1.2 * FIELD_PX)))
    top, left = rng.integers(size - side_px, endpoint=True)
    zoomed_px = min(FIELD_PX, round(side_px * np.exp(rng.uniform(-MAX_LOG_ZOOM, MAX_LOG_ZOOM))))
    part = np.rot90(rgb[top : top + side_px, left : left + side_px], int(rng.integers(4)))
    turned = np.ascontiguousarray(part[:: rng.choice([-1, 1])])
    crop = np.asarray(cv2.resize(turned, (zoomed_px,) * 2, interpolation=cv2.INTER_CUBIC), np.uint8)
    if (blank := rng.random()) < EDGE_SHARE:
        crop = cut_edge(crop, rng)
    elif blank < EDGE_SHARE + STROKE_SHARE:
        crop = _blank_stroke(crop, rng)
    return as_another_lab(crop, rng)


def _blank_stroke(rgb: Rgb, rng: Generator) -> Rgb:
    """As masked pen leaves it. It must not pass for a lumen."""
    points = rng.integers(len(rgb), size=(1, 3, 2), dtype=np.int32)
    width_px = int(rng.integers(len(rgb) // 10, len(rgb) // 3)) + 1
    return np.asarray(
        cv2.polylines(rgb.copy(), list(points), False, (243,) * 3, width_px), np.uint8
    )


def cut_edge(rgb: Rgb, rng: Generator) -> Rgb:
    """Glass over up to 60% of a crop, so that a tissue's edge says nothing of its class."""
    side = len(rgb)
    across = np.linspace(-0.5, 0.5, side)
    ragged = np.cumsum(rng.normal(0, 0.01, side)) + rng.uniform(-0.5, 0.5) * across
    glass = across[:, None] > rng.uniform(-0.1, 0.4) + ragged - ragged.mean()
    edged = np.where(glass[..., None], np.uint8(rng.integers(225, 256)), rgb)
    return np.ascontiguousarray(np.rot90(edged, int(rng.integers(4))))
