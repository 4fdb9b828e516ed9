"""TIFF through tifffile: flat, tiled, OME and Aperio's JPEG slides."""

import math
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT, TiffFile, TiffPage, TiffPageSeries

from urolens.pipeline.errors import RefusedError, UnreadableError
from urolens.pipeline.inputs.levels import Level, Pyramid, TileCache, array_level
from urolens.pipeline.inputs.limits import (
    MAX_PICTURE_PIXELS,
    MAX_SLIDE_PIXELS,
    MAX_TILE_PIXELS,
    check_limit,
)
from urolens.pipeline.inputs.pictures import open_picture, upright
from urolens.pipeline.inputs.scale import UM_PER_INCH, plausible_scale, scale_from_resolution
from urolens.pipeline.inputs.tiff_tiles import TiledImage

UM_PER_TAG_UNIT = {
    RESUNIT.INCH: UM_PER_INCH,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1,
}
UM_PER_NAMED_UNIT = {
    **dict.fromkeys(("µm", "um", "micron", "microns", "\\u00B5m"), 1.0),
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}


def open_tiff(path: Path, cache: TileCache, resources: ExitStack) -> Pyramid:
    """The largest image in the file, so never its label or macro image."""
    # The name would reach tifffile's log; OME metadata may name other files, which stay shut.
    file = resources.enter_context(path.open("rb"))
    tiff = resources.enter_context(TiffFile(file, name="slide.tif", _multifile=False))
    tiff.filehandle.set_lock(True)
    series = max(tiff.series, key=lambda one: one.keyframe.imagewidth * one.keyframe.imagelength)
    page = series.keyframe
    _check_is_one_image(series)
    um_per_px = _scale(tiff, page)
    if not _is_rgb_or_grey(page):
        return replace(open_picture(path, "TIFF"), um_per_px=um_per_px)

    pixels = page.imagewidth * page.imagelength
    check_limit(pixels, MAX_SLIDE_PIXELS, "pixels in a slide")
    is_flat = not page.is_tiled and not tiff.is_svs
    if is_flat and pixels <= MAX_PICTURE_PIXELS:
        level = TiledImage(series, cache).level(1)
        rgb = upright(level.read(0, 0, *level.size_px), page.tags.valueof("Orientation", 1))
        cache.clear()
        return Pyramid([array_level(rgb)], um_per_px, page.iccprofile, is_flat=True)
    for one in series.levels:
        tile_pixels = math.prod(one.keyframe.chunks) // one.keyframe.shaped[-1]
        check_limit(tile_pixels, MAX_TILE_PIXELS, "pixels in one tile or strip")
    images = [TiledImage(one, cache) for one in series.levels]
    return Pyramid(_levels(images), um_per_px, page.iccprofile, is_flat=is_flat)


def is_jpeg_coded(path: Path) -> bool:
    """Whether the first page holds JPEG tiles."""
    with path.open("rb") as file, TiffFile(file, name="slide.tif") as tiff:
        return tiff.pages.first.compression == COMPRESSION.JPEG


def _levels(images: list[TiledImage]) -> list[Level]:
    """The stored levels, and between them those that JPEG decodes to at no cost."""
    downsamples = [_downsample(images[0].size_px, image.size_px) for image in images]
    return [
        image.level(downsample, reduction)
        for image, downsample, following in zip(
            images, downsamples, [*downsamples[1:], math.inf], strict=True
        )
        for reduction in image.reductions
        if reduction == 1 or 1.5 * downsample * reduction < following
    ]


def _downsample(full_px: tuple[int, int], level_px: tuple[int, int]) -> float:
    """A whole factor where the level's size was only rounded, or its far edge would drift."""
    ratio = max(full_px) / max(level_px)
    return round(ratio) if abs(max(full_px) / round(ratio) - max(level_px)) < 1 else ratio


def _is_rgb_or_grey(page: TiffPage) -> bool:
    """Palettes, inks and the like are left to Pillow."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression in (COMPRESSION.JPEG, COMPRESSION.JPEG2000)
    return page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK)


def _check_is_one_image(series: TiffPageSeries) -> None:
    sizes = dict(zip(series.axes, series.shape, strict=True))
    channels = sizes.get("C", 1) * sizes.get("S", 1)
    if channels > 4 or (sizes.get("C", 1) > 1 and channels != 3):
        raise RefusedError(
            f"This image has {channels} channels, as in fluorescence. Only bright-field colour "
            "images can be assessed."
        )
    planes = math.prod(size for axis, size in sizes.items() if axis not in "XYCS")
    if planes > 1:
        raise UnreadableError(f"This TIFF is a stack of {planes} images. Save one by itself.")


def _scale(tiff: TiffFile, page: TiffPage) -> float | None:
    if tiff.is_svs:
        fields = dict(field.partition(" = ")[::2] for field in page.description.split("|"))
        side_um = float(fields.get("MPP", "0").replace(",", "."))
        return plausible_scale(side_um, side_um)
    if tiff.ome_metadata and (um_per_px := _ome_scale(tiff.ome_metadata, page)):
        return um_per_px
    imagej_unit = (tiff.imagej_metadata or {}).get("unit", "")
    per_um = UM_PER_NAMED_UNIT.get(imagej_unit) or UM_PER_TAG_UNIT.get(RESUNIT(page.resolutionunit))
    return scale_from_resolution(*page.resolution, per_um=per_um) if per_um else None


def _ome_scale(xml: str, page: TiffPage) -> float | None:
    for pixels in ElementTree.fromstring(xml).iterfind(".//{*}Pixels"):
        if pixels.get("SizeX") == str(page.imagewidth):
            x_um, y_um = (
                float(pixels.get(f"PhysicalSize{axis}", 0))
                * UM_PER_NAMED_UNIT.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
                for axis in "XY"
            )
            return plausible_scale(x_um, y_um or x_um)
    return None
