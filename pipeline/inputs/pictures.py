"""Flat pictures, decoded whole by Pillow."""

import re
from pathlib import Path

import imagecodecs
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, ImageOps

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.colour import srgb_transform, to_rgb, white_level
from urolens.pipeline.inputs.levels import Level, Pyramid, array_level
from urolens.pipeline.inputs.limits import MAX_PICTURE_PIXELS, check_limit
from urolens.pipeline.inputs.scale import UM_PER_INCH, pixel_size_from_resolution

PICTURE_FORMATS = ("PNG", "JPEG", "HEIF", "WebP", "BMP")
PNG_BIT_DEPTH_OFFSET = 24
JPEG_DAMAGE = re.compile(
    r"premature end|bad \w+ code|instead of RST|\d{2,} extraneous .* 0xd", re.I
)
"""Of libjpeg's complaints, those about the pixels. Some cameras leave a few stray bytes."""

# Pillow's own guard would warn at a quarter of our limit.
Image.MAX_IMAGE_PIXELS = MAX_PICTURE_PIXELS


def open_picture(path: Path, file_format: str) -> Pyramid:
    """The picture upright, in 8-bit RGB on white."""
    if file_format == "HEIF":
        import pillow_heif  # Slow to import, and rarely needed.

        pillow_heif.register_heif_opener()
    try:
        image = Image.open(path, formats=[file_format.upper()])
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise UnreadableError(
            f"This is too large: the limit is {MAX_PICTURE_PIXELS:,} pixels in a flat picture."
        ) from error
    with image:
        check_limit(image.width * image.height, MAX_PICTURE_PIXELS, "pixels in a flat picture")
        _check_integrity(path, file_format)
        dpi = image.info.get("dpi", (0, 0))
        pixel_um = pixel_size_from_resolution(float(dpi[0]), float(dpi[1]), per_um=UM_PER_INCH)
        icc_profile = image.info.get("icc_profile")
        if file_format == "PNG" and _bit_depth(path) == 16:
            # Pillow keeps the upper byte only, which leaves a 12-bit camera's picture black.
            samples = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
            rgb = to_rgb(samples, white_level(samples[..., :3]))
            level = array_level(upright(rgb, image.getexif().get(ExifTags.Base.Orientation, 1)))
        else:
            ImageOps.exif_transpose(image, in_place=True)
            level = _image_level(image)
    return Pyramid([level], pixel_um, icc_profile, is_flat=True)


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


def _check_integrity(path: Path, file_format: str) -> None:
    """Pillow fills a damaged stretch with made-up pixels, and says nothing."""
    if file_format == "PNG":
        with Image.open(path) as image:
            image.verify()
    elif file_format == "JPEG":
        try:
            simplejpeg.decode_jpeg(path.read_bytes(), "GRAY", min_height=1, min_width=1)
        except ValueError as complaint:
            if JPEG_DAMAGE.search(str(complaint)):
                raise


def _image_level(image: Image.Image) -> Level:
    """Converted as it is read: a copy of 100 megapixels would take 300 MB more."""
    image.load()
    from_inks = srgb_transform(image.info.get("icc_profile"), "CMYK")

    def read(left: int, top: int, right: int, bottom: int) -> Rgb:
        part = image.crop((left, top, right, bottom))
        if from_inks and part.mode == "CMYK":
            part = from_inks.apply(part)
        return to_rgb(np.asarray(part.convert("RGBA" if part.has_transparency_data else "RGB")))

    return Level(image.size, 1, read)
