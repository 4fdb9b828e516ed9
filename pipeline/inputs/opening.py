"""Choose the reader for a file by its content."""

import os
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.archives import unpack
from urolens.pipeline.inputs.czi import open_czi
from urolens.pipeline.inputs.discovery import only_slide_in
from urolens.pipeline.inputs.formats import HOW_TO_EXPORT, UNREAD_FORMATS, decoding, format_of
from urolens.pipeline.inputs.levels import Pyramid, TileCache
from urolens.pipeline.inputs.limits import MAX_FILE_BYTES, check_limit
from urolens.pipeline.inputs.multifile import is_mirax, slide_files
from urolens.pipeline.inputs.pictures import PICTURE_FORMATS, open_picture
from urolens.pipeline.inputs.regions import is_geojson
from urolens.pipeline.inputs.scanners import open_scan, vendor_of
from urolens.pipeline.inputs.tiffs import check_compression, is_jpeg_coded, open_tiff


def open_pyramid(path: Path, scene: int | None, cache: TileCache, resources: ExitStack) -> Pyramid:
    """Open a file, or the one slide in a folder or zip. What must be closed joins `resources`."""
    if format_of(path) == "zip":
        folder = Path(resources.enter_context(TemporaryDirectory(prefix="urolens-")))
        unpack(path, folder)
        path = folder
    if path.is_dir():
        path = only_slide_in(path)
    _check_file(path)
    slide_files(path)  # Refuses a slide that reaches outside its folder, before OpenSlide follows.

    file_format = "MIRAX" if is_mirax(path) else format_of(path)
    with decoding(f"{file_format or 'slide'} file"):
        if file_format in PICTURE_FORMATS:
            return open_picture(path, file_format)
        if file_format == "CZI":
            return open_czi(path, scene, resources)
        if file_format == "TIFF":
            check_compression(path)
        vendor = vendor_of(path)
        if file_format == "TIFF" and _suits_tifffile(path, vendor):
            return open_tiff(path, scene, cache, resources)
        if vendor:
            return open_scan(path, resources)
    if is_geojson(path):
        raise UnreadableError(
            "This GeoJSON came with no slide of its name. Name it after its slide and give the two "
            "together or, in the dashboard, open the slide and choose QuPath."
        )
    if file_format == "zip":
        raise UnreadableError("This is an archive inside an archive or folder. Unpack it first.")
    if file_format:
        raise UnreadableError(
            f"This {file_format} file is damaged or cut short, or is not a microscope slide."
        )
    raise UnreadableError(
        "This is not an image that we can read. Pictures may be PNG, JPEG, HEIC, TIFF, WebP or "
        "BMP; slides may be OME-TIFF, CZI or any format that OpenSlide reads."
    )


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise UnreadableError("The file does not exist.")
    if not os.access(path, os.R_OK):
        raise UnreadableError("The file cannot be read: permission is denied.")
    if path.stat().st_size == 0:
        raise UnreadableError("The file is empty.")
    check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes in a file")
    if cause := UNREAD_FORMATS.get(path.suffix.lower()):
        raise UnreadableError(f"{cause}. {HOW_TO_EXPORT}")


def _suits_tifffile(path: Path, vendor: str | None) -> bool:
    """Plain grids of tiles are faster to read directly. Vendors' layouts need OpenSlide."""
    return vendor in (None, "generic-tiff") or (vendor == "aperio" and is_jpeg_coded(path))
