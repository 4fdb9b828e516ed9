"""From the samples that files store to 8-bit sRGB."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from urolens.pipeline.arrays import Floats, Rgb

WHITE = 255
BAND_PIXELS = 2**21
BIT_DEPTHS = (8, 10, 12, 14, 16)


def white_level(samples: NDArray[Any]) -> float:
    """The value that stands for white.

    Cameras store 10, 12 or 14 bits in 16 and rarely say so. Bright-field images always come near
    white, so the brightest sample tells.
    """
    if samples.dtype == np.uint8:
        return WHITE
    brightest = np.nanmax(samples)
    if samples.dtype.kind == "f" and brightest < 2:
        return 1
    return next((2**bits - 1 for bits in BIT_DEPTHS if brightest < 2**bits), float(brightest))


def to_rgb(samples: NDArray[Any], white: float = WHITE, *, premultiplied: bool = False) -> Rgb:
    """Grey or RGB samples (height, width, 1 to 4), with any alpha last, composited on white."""
    if samples.dtype == np.uint8 and samples.shape[2] == 3:
        return samples
    rgb = np.empty((*samples.shape[:2], 3), np.uint8)
    for rows in bands(*samples.shape[:2]):
        rgb[rows] = _composited(samples[rows], white, premultiplied)
    return rgb


def bands(height: int, width: int) -> list[slice]:
    """Runs of rows to work through one at a time, so that temporary arrays stay small."""
    rows = max(1, BAND_PIXELS // width)
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]


def _composited(samples: NDArray[Any], white: float, premultiplied: bool) -> Floats:
    colour = samples[..., : 3 if samples.shape[2] > 2 else 1] * np.float32(WHITE / white)
    if samples.shape[2] in (2, 4):
        opaque = 1 if samples.dtype.kind == "f" else white
        alpha = np.minimum(samples[..., -1:] / np.float32(opaque), 1)
        colour = (colour if premultiplied else colour * alpha) + WHITE * (1 - alpha)
    return np.asarray(np.nan_to_num(colour).round().clip(0, WHITE))


def srgb_transform(icc_profile: bytes | None, mode: str) -> ImageCms.ImageCmsTransform | None:
    """From a profile's colours to sRGB. Like viewers, we pass over one that is broken or unfit."""
    if not icc_profile:
        return None
    try:
        return ImageCms.buildTransform(
            io.BytesIO(icc_profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None


def colour_correction(icc_profile: bytes | None) -> Callable[[Rgb], Rgb] | None:
    """The function that applies an RGB profile, or None where it would change nothing."""
    transform = srgb_transform(icc_profile, "RGB")
    if transform is None:
        return None

    def correct(rgb: Rgb) -> Rgb:
        return np.array(transform.apply(Image.fromarray(rgb)))

    lattice = np.mgrid[0:256:51, 0:256:51, 0:256:51].reshape(3, 1, -1).T.astype(np.uint8)
    is_srgb = np.abs(correct(lattice).astype(int) - lattice).max() <= 1
    return None if is_srgb else correct
