"""Slides that lie in several files: which files those are, and that none lies elsewhere."""

import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.formats import decoding, format_of
from urolens.pipeline.inputs.limits import MAX_TABLE_BYTES, check_limit

MIRAX_INDEX = "Slidedat.ini"
FILE_ENTRY = re.compile(
    r"^\s*(?:INDEXFILE|FILE_\d+|(?:Image|Map|Optimisation)File|MacroImage)[^=\n]*=(.*)$", re.M
)
"""The keys with which a MIRAX or Hamamatsu index names a file."""


def is_mirax(path: Path) -> bool:
    """The one format known by its name, as the .mrxs file itself is only a JPEG thumbnail."""
    return path.suffix == ".mrxs"


def slide_files(path: Path) -> list[Path]:
    """Every file of the slide that `path` stands for, all of them under `path.parent`."""
    file_format = format_of(path)
    if is_mirax(path):
        folder = path.with_suffix("")
        if not (folder / MIRAX_INDEX).is_file():
            raise UnreadableError(
                "A MIRAX slide needs the folder of the same name beside its .mrxs file. "
                "Give both, in a folder or a zip archive."
            )
        files = [folder / MIRAX_INDEX, *_named_by(folder / MIRAX_INDEX)]
        return [path, *_inside(path.parent.resolve() / folder.name, files)]
    if file_format == "Hamamatsu":
        return [path, *_inside(path.parent.resolve(), _named_by(path))]
    if file_format == "DICOM":
        series = dicom_series(path.parent)
        files = next((files for files in series if path in files), [path])
        return _inside(path.parent.resolve(), files) if len(files) > 1 else files
    return [path]


def dicom_series(folder: Path) -> list[list[Path]]:
    """The DICOM files that lie directly in a folder, a list for each series."""
    series: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if format_of(path) == "DICOM" and path.name != "DICOMDIR":
            series.setdefault(_series_id(path), []).append(path)
    return list(series.values())


def _series_id(path: Path) -> str:
    """A file whose header is damaged stands alone, and is refused when it is opened."""
    import pydicom  # Slow to import, and rarely needed.

    try:
        with decoding("DICOM file"):
            tags = ["SeriesInstanceUID"]
            header = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=tags)
            return str(header.SeriesInstanceUID)
    except UnreadableError:
        return path.name


def _named_by(index: Path) -> list[Path]:
    check_limit(index.stat().st_size, MAX_TABLE_BYTES, "bytes in a slide's index")
    text = index.read_text(encoding="utf-8-sig", errors="surrogateescape")
    names = [name.strip() for name in FILE_ENTRY.findall(text) if name.strip()]
    if any(PureWindowsPath(name).name != name or name == ".." or "\0" in name for name in names):
        raise UnreadableError("This slide names a file outside its own folder.")
    return [index.parent / name for name in names]


def _inside(folder: Path, files: Iterable[Path]) -> list[Path]:
    """Those of the files that exist, none of them a link that leads out of `folder`."""
    present = sorted({file for file in files if file.exists()})
    if not all(file.is_file() and file.resolve().is_relative_to(folder) for file in present):
        raise UnreadableError("This slide links to a file outside its own folder.")
    return present
