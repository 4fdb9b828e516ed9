"""What the encoders find in a prostate field: a description of each cell of a grid, and the mean.

Any encoder with the output `cells`, (n, rows, columns, features), takes part. One that pools for
itself also gives `mean` and `embedding`, and the anatomy network gives its maps, `anatomy`.
"""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.encoders import Encoder, EncoderManifest
from urolens.pipeline.grader import Features
from urolens.pipeline.prostate.anatomy import gland_measures
from urolens.pipeline.prostate.colour import standardise, tissue_shares

GRID = 8
FULL_CELL_TISSUE = 0.25
"""A cell with this share of tissue counts in full, so that a gland's lumen still counts."""
GLASS_CELL_WEIGHT = 0.01


def encode_fields(encoders: Sequence[Encoder], fields: Rgb, um_per_px: float) -> list[Features]:
    """Of (n, height, width, 3) fields. The encoders' features stand in their order.

    `mean` is exact. Cells are kept as bytes, in `step`s from it: only the CAM needs them.
    """
    tissue = np.stack([_on_grid(tissue_shares(rgb)[..., None])[..., 0] for rgb in fields])
    weights = np.clip(tissue / FULL_CELL_TISSUE, GLASS_CELL_WEIGHT, 1)
    columns, cells, means = {"weights": weights}, [], []
    for encoder in encoders:
        found = encoder(np.stack([_as_input(encoder.manifest, rgb, um_per_px) for rgb in fields]))
        own = _on_grid(found.pop("cells"))
        if "anatomy" in found:
            measures = np.stack([gland_measures(maps) for maps in found["anatomy"]])
            own = np.concatenate([own, _on_grid(measures)], axis=-1)
        shares = weights / weights.sum(axis=(1, 2), keepdims=True)
        means.append(found.pop("mean", np.einsum("nrcf,nrc->nf", own, shares)))
        cells.append(own)
        columns |= found
    mean = np.concatenate(means, axis=-1)
    deviations = np.concatenate(cells, axis=-1) - mean[:, None, None]
    step = np.abs(deviations).max(axis=(1, 2)) / 127 + 1e-9
    columns |= {
        "mean": mean,
        "step": step.astype(np.float16),
        "cells": np.rint(deviations / step[:, None, None]).astype(np.int8),
    }
    return [{name: rows[row] for name, rows in columns.items()} for row in range(len(fields))]


def _as_input(manifest: EncoderManifest, rgb: Rgb, um_per_px: float) -> Rgb:
    step_px, zoom = manifest.side_step_px, um_per_px / manifest.um_per_px
    size_px = [
        manifest.side_px or step_px * max(1, round(side * zoom / step_px))
        for side in rgb.shape[1::-1]
    ]
    # Averaging would soften a field that only loses a few pixels.
    method = cv2.INTER_AREA if size_px[0] < 0.8 * rgb.shape[1] else cv2.INTER_CUBIC
    sized = np.asarray(cv2.resize(rgb, size_px, interpolation=method), np.uint8)
    return standardise(sized) if manifest.input == "standardised colour" else sized


def _on_grid(maps: Floats) -> Floats:
    """(..., h, w, features) to the means in (..., GRID, GRID) cells."""
    *count, height, width, depth = maps.shape
    by_row = _pooling(height) @ maps.reshape(*count, height, width * depth)
    return np.asarray(_pooling(width) @ by_row.reshape(*count, GRID, width, depth))


@cache
def _pooling(side: int) -> Floats:
    spread = np.eye(side, dtype=np.float32).repeat(GRID, axis=0)
    return np.asarray(spread.reshape(GRID, side, side).mean(axis=1))
