"""TIFF through tifffile: flat, tiled, OME and Aperio's JPEG slides."""

import math
import re
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from tifffile import (
    COMPRESSION,
    PHOTOMETRIC,
    RESUNIT,
    TIFF,
    TiffFile,
    TiffFrame,
    TiffPage,
    TiffPageSeries,
)

from urolens.pipeline.errors import RefusedError, UnreadableError
from urolens.pipeline.inputs.formats import HOW_TO_EXPORT
from urolens.pipeline.inputs.levels import Pyramid, TileCache, array_level
from urolens.pipeline.inputs.limits import MAX_PICTURE_PIXELS
from urolens.pipeline.inputs.pictures import open_picture, upright
from urolens.pipeline.inputs.scale import (
    SAME_SCALE,
    UM_PER_INCH,
    PixelSize,
    pixel_size,
    pixel_size_from_resolution,
    typed_um,
    um_per_unit,
)
from urolens.pipeline.inputs.scenes import choose_scene
from urolens.pipeline.inputs.tiff_tiles import TiledImage, tiled_levels

UM_PER_TAG_UNIT = {
    RESUNIT.INCH: UM_PER_INCH,
    RESUNIT.CENTIMETER: 1e4,
    RESUNIT.MILLIMETER: 1e3,
    RESUNIT.MICROMETER: 1,
}
NOT_TISSUE = re.compile(
    r"(?<![a-z])(slide)?(label|macro|overview|thumbnail|preview|navigat[a-z]+|barcode|mask)"
    r"(image|s)?(?![a-z])",
    re.I,
)
OVERVIEW_UM_PER_PX = 2.0
"""Beside a finer image, one that is coarser than this only shows where that one lies."""
APERIO_MPP = re.compile(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+([eE][-+]?\d+)?)")


def open_tiff(path: Path, scene: int | None, cache: TileCache, resources: ExitStack) -> Pyramid:
    """One image of tissue in the file, so never its label or macro image."""
    # The name would reach tifffile's log; OME metadata may name other files, which stay shut.
    file = resources.enter_context(path.open("rb"))
    tiff = resources.enter_context(TiffFile(file, name="slide.tif", _multifile=False))
    tiff.filehandle.set_lock(True)
    if tiff.is_svs and tiff.pages.first.is_tiled:
        return _open_aperio(tiff, cache)
    scenes = _scenes(tiff)
    series = choose_scene(scenes, scene, main=max(scenes, key=_pixel_count))
    page = series.keyframe
    _check_is_one_image(series)
    pixel_um = _pixel_size(tiff, series)
    if not _is_rgb_or_grey(page):
        if page.index != 0:
            raise UnreadableError(f"This image is not stored as RGB. {HOW_TO_EXPORT}")
        return replace(open_picture(path, "TIFF"), pixel_um=pixel_um)

    is_flat = not page.is_tiled and not tiff.is_svs
    if is_flat and _pixel_count(series) <= MAX_PICTURE_PIXELS:
        level = TiledImage(_pages(series), cache).level(1)
        orientation = page.tags.valueof("Orientation", 1)
        rgb = upright(level.read(0, 0, *level.size_px), orientation)
        cache.clear()
        if pixel_um and rgb.shape[1::-1] != level.size_px:
            pixel_um = pixel_um[::-1]
        return Pyramid([array_level(rgb)], pixel_um, page.iccprofile, is_flat=True)
    levels = tiled_levels([_pages(one) for one in series.levels], cache)
    return Pyramid(levels, pixel_um, page.iccprofile, is_flat=is_flat)


def check_compression(path: Path) -> None:
    """Name a compression that nothing here decodes, which would otherwise pass for damage."""
    with path.open("rb") as file, TiffFile(file, name="slide.tif") as tiff:
        compression = tiff.pages.first.compression
    # Only OpenSlide knows how Hamamatsu lays its tiles out.
    if compression == COMPRESSION.JPEGXR_NDPI:
        raise UnreadableError(f"This NDPI slide holds JPEG XR, which is not read. {HOW_TO_EXPORT}")
    if compression not in TIFF.DECOMPRESSORS:
        name = getattr(compression, "name", compression)
        raise UnreadableError(f"This TIFF's compression ({name}) is not read. {HOW_TO_EXPORT}")


def is_jpeg_coded(path: Path) -> bool:
    """Whether the first page holds JPEG tiles."""
    with path.open("rb") as file, TiffFile(file, name="slide.tif") as tiff:
        return tiff.pages.first.compression == COMPRESSION.JPEG


def _open_aperio(tiff: TiffFile, cache: TileCache) -> Pyramid:
    """As OpenSlide has it: the tiled pages are the levels, and of a focus stack the first plane."""
    by_width: dict[int, TiffPage] = {}
    for page in tiff.pages:
        if isinstance(page, TiffPage) and page.is_tiled:
            by_width.setdefault(page.imagewidth, page)
    first = tiff.pages.first
    levels = tiled_levels([[by_width[width]] for width in sorted(by_width, reverse=True)], cache)
    return Pyramid(levels, _aperio_pixel_size(first), first.iccprofile)


def _aperio_pixel_size(page: TiffPage) -> PixelSize | None:
    mpp = APERIO_MPP.search(page.description)
    side_um = (mpp and typed_um(mpp[1])) or 0
    return pixel_size(side_um, side_um)


def _scenes(tiff: TiffFile) -> list[TiffPageSeries]:
    """The images of tissue: not a label, an overview, or a smaller copy of another."""
    named = [one for one in tiff.series if not NOT_TISSUE.search(one.name)] or tiff.series
    scales = {id(one): min(_pixel_size(tiff, one) or [math.inf]) for one in named}
    finest_um = min(scales.values())
    coarsest_um = max(OVERVIEW_UM_PER_PX, 1.5 * finest_um)
    largest = max((one for one in named if scales[id(one)] <= coarsest_um), key=_pixel_count)

    def is_tissue(one: TiffPageSeries) -> bool:
        um_per_px, page = scales[id(one)], one.keyframe
        if one is largest or (tiff.is_ome and um_per_px <= coarsest_um):
            return True
        # With no name or scale to go by, only an image that is much like the largest counts.
        is_alike = page.is_tiled == largest.keyframe.is_tiled and not page.is_reduced
        if um_per_px == math.inf:
            return is_alike and 0.5 < _pixel_count(one) / _pixel_count(largest) < 2
        return is_alike and um_per_px == scales[id(largest)]

    fine = list(filter(is_tissue, named))
    return [one for one in fine if not any(_is_copy(one, other, scales) for other in fine)]


def _is_copy(one: TiffPageSeries, other: TiffPageSeries, scales: dict[int, float]) -> bool:
    """Some converters write each level as an image of its own."""
    small, large = one.keyframe, other.keyframe
    factor = large.imagewidth / small.imagewidth
    is_similar = factor > 1.4 and abs(large.imagelength / factor - small.imagelength) < 2
    return is_similar and (
        math.isclose(scales[id(one)], factor * scales[id(other)], rel_tol=SAME_SCALE)
    )


def _pixel_count(series: TiffPageSeries) -> int:
    return series.keyframe.imagewidth * series.keyframe.imagelength


def _pages(series: TiffPageSeries) -> list[TiffPage | TiffFrame]:
    pages = [page for page in series.pages if page is not None]
    if len(pages) < len(series):
        raise UnreadableError("This OME-TIFF keeps part of its image in other files.")
    return pages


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


def _pixel_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize | None:
    page = series.keyframe
    if tiff.is_svs:
        return _aperio_pixel_size(page)
    if tiff.ome_metadata and (size := _ome_pixel_size(tiff, series)):
        return size
    per_um = um_per_unit(str((tiff.imagej_metadata or {}).get("unit", "")))
    per_um = per_um or UM_PER_TAG_UNIT.get(RESUNIT(page.resolutionunit))
    return pixel_size_from_resolution(*page.resolution, per_um=per_um) if per_um else None


def _ome_pixel_size(tiff: TiffFile, series: TiffPageSeries) -> PixelSize | None:
    """Images and series come in one order, but an image with no pixels here has no series."""
    width = series.keyframe.imagewidth
    alike = [id(one) for one in tiff.series if one.keyframe.imagewidth == width]
    document = ElementTree.fromstring(tiff.ome_metadata or "")
    described = [one for one in document.iterfind(".//{*}Pixels") if one.get("SizeX") == str(width)]
    for pixels in described[alike.index(id(series)) :]:
        x_um, y_um = (
            float(pixels.get(f"PhysicalSize{axis}", 0))
            * (um_per_unit(pixels.get(f"PhysicalSize{axis}Unit", "µm")) or 0)
            for axis in "XY"
        )
        return pixel_size(x_um, y_um or x_um)
    return None
