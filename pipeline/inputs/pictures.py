"""Flat pictures, decoded whole by Pillow."""

from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from pipeline.arrays import Rgb
from pipeline.errors import UnreadableError
from pipeline.inputs.colour import srgb_transform, to_rgb, white_level
from pipeline.inputs.levels import Pyramid, array_level
from pipeline.inputs.limits import MAX_PICTURE_PIXELS, check_limit
from pipeline.inputs.scale import UM_PER_INCH, scale_from_resolution

PICTURE_FORMATS = ("PNG", "JPEG", "WebP", "BMP")
PNG_BIT_DEPTH_OFFSET = 24
BAND_PIXELS = 2**22

# Pillow's own guard would warn at a quarter of our limit.
Image.MAX_IMAGE_PIXELS = MAX_PICTURE_PIXELS


def open_picture(path: Path, file_format: str) -> Pyramid:
    """The picture upright, in 8-bit RGB on white."""
    try:
        image = Image.open(path, formats=[file_format.upper()])
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise UnreadableError(
            f"This is too large: the limit is {MAX_PICTURE_PIXELS:,} pixels in a flat picture."
        ) from error
    with image:
        check_limit(image.width * image.height, MAX_PICTURE_PIXELS, "pixels in a flat picture")
        dpi = image.info.get("dpi", (0, 0))
        um_per_px = scale_from_resolution(float(dpi[0]), float(dpi[1]), per_um=UM_PER_INCH)
        icc_profile = image.info.get("icc_profile")
        if file_format == "PNG" and _bit_depth(path) == 16:
            # Pillow keeps the upper byte only, which leaves a 12-bit camera's picture black.
            samples = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
            rgb = upright(_deep_to_rgb(samples), image.getexif().get(ExifTags.Base.Orientation, 1))
        else:
            ImageOps.exif_transpose(image, in_place=True)
            rgb = _image_to_rgb(image)
    return Pyramid([array_level(rgb)], um_per_px, icc_profile, is_flat=True)


def upright(rgb: Rgb, orientation: int) -> Rgb:
    """Undo an EXIF or TIFF orientation, 1 to 8."""
    if orientation in (5, 6, 7, 8):
        rgb = rgb.swapaxes(0, 1)
    across = -1 if orientation in (2, 3, 6, 7) else 1
    down = -1 if orientation in (3, 4, 7, 8) else 1
    return np.ascontiguousarray(rgb[::down, ::across])


def _bit_depth(png: Path) -> int:
    with png.open("rb") as file:
        return file.read(PNG_BIT_DEPTH_OFFSET + 1)[-1]


def _bands(width: int, height: int) -> list[tuple[int, int]]:
    """Top and bottom rows of bands, which are converted one at a time to bound memory."""
    rows = max(1, BAND_PIXELS // width)
    return [(top, min(top + rows, height)) for top in range(0, height, rows)]


def _deep_to_rgb(samples: NDArray[Any]) -> Rgb:
    white = white_level(samples[..., :3])
    bands = _bands(samples.shape[1], samples.shape[0])
    return np.concatenate([to_rgb(samples[top:bottom], white) for top, bottom in bands])


def _image_to_rgb(image: Image.Image) -> Rgb:
    from_inks = srgb_transform(image.info.get("icc_profile"), "CMYK")
    rgb = np.empty((image.height, image.width, 3), np.uint8)
    for top, bottom in _bands(*image.size):
        band = image.crop((0, top, image.width, bottom))
        if from_inks and band.mode == "CMYK":
            band = from_inks.apply(band)
        mode = "RGBA" if band.has_transparency_data else "RGB"
        rgb[top:bottom] = to_rgb(np.asarray(band.convert(mode)))
    return rgb
