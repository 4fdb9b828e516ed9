"""Find the inputs among files and folders, and name each by its content."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs import limits
from urolens.pipeline.inputs.formats import format_of
from urolens.pipeline.inputs.limits import check_limit
from urolens.pipeline.inputs.multifile import dicom_series, is_mirax, slide_files

SIDECAR_SUFFIXES = frozenset(
    {"", ".csv", ".tsv", ".txt", ".md", ".pdf", ".html", ".log", ".md5", ".sha256"}
    | {".json", ".geojson", ".xml", ".yaml", ".yml", ".ini", ".db", ".xls"}
    | {".qpdata", ".qpproj", ".backup", ".ndpa", ".graphml"}
)
DOCUMENT_SUFFIXES = frozenset({".xlsx", ".ods", ".docx", ".pptx"})
"""Zip archives by their content, but never slides."""
HIDDEN_PREFIXES = (".", "~$", "__MACOSX", "DICOMDIR")


def find_inputs(paths: Iterable[Path]) -> list[Path]:
    """One path for each patch, slide or archive, in a stable order.

    A file that is named is always an input, so that a bad one gets its message. Folders are walked,
    leaving out hidden files and sidecars. A DICOM series alone in its folder is that folder.
    """
    series_in = cache(dicom_series)
    inputs: dict[Path, None] = {}
    for path in paths:
        if path.is_dir():
            found: Iterable[Path] = _walk(path, name_series_by_folder=True)
        elif format_of(path) == "DICOM":
            found = [next((one[0] for one in series_in(path.parent) if path in one), path)]
        else:
            found = [path]
        for one in found:
            inputs[one] = None
            check_limit(len(inputs), limits.MAX_BATCH_FILES, "or more files in a batch")
    return list(inputs)


def only_slide_in(folder: Path) -> Path:
    """The main file of the one slide or picture that a folder holds."""
    found = list(_walk(folder, name_series_by_folder=False))
    if not found:
        raise UnreadableError("This folder or archive holds no slide or picture.")
    if len(found) > 1:
        raise UnreadableError(
            f"This folder or archive holds {len(found)} slides or pictures, not one. "
            "Give them as separate files."
        )
    if not found[0].resolve().is_relative_to(folder.resolve()):
        raise UnreadableError("This folder links to a file outside itself.")
    return found[0]


def content_hash(path: Path) -> str:
    """The SHA-256 of a file; for a slide in several files, of theirs. Names play no part."""
    try:
        files = slide_files(only_slide_in(path) if path.is_dir() else path)
        size_bytes = sum(file.stat().st_size for file in files)
        check_limit(size_bytes, limits.MAX_FILE_BYTES, "bytes in a file")
        digests = sorted(_sha256(file) for file in files)
    except OSError as error:
        raise UnreadableError(f"The file cannot be read: {error.strerror}.") from None
    return digests[0] if len(files) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def _sha256(path: Path) -> str:
    if path.exists() and not path.is_file():
        raise UnreadableError("This is not an ordinary file.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _walk(top: Path, *, name_series_by_folder: bool) -> Iterator[Path]:
    for parent, subfolders, names in os.walk(top):
        folder = Path(parent)
        formats = {
            folder / name: format_of(folder / name)
            for name in sorted(names)
            if not name.startswith(HIDDEN_PREFIXES)
        }
        mirax_data = {file.stem for file in formats if is_mirax(file)}
        subfolders[:] = sorted(
            name for name in set(subfolders) - mirax_data if not name.startswith(HIDDEN_PREFIXES)
        )
        parts = _further_parts(folder, formats)
        inputs = [
            file
            for file, file_format in formats.items()
            if file not in parts and not _is_sidecar(file, file_format)
        ]
        is_one_series = len(inputs) == 1 and parts and formats[inputs[0]] == "DICOM"
        yield from (
            [folder] if name_series_by_folder and is_one_series and not subfolders else inputs
        )


def _further_parts(folder: Path, formats: dict[Path, str | None]) -> set[Path]:
    """The files that belong to a slide for which another file stands."""
    parts: set[Path] = set()
    if "DICOM" in formats.values():
        parts.update(file for series in dicom_series(folder) for file in series[1:])
    for file, file_format in formats.items():
        if file_format == "Hamamatsu":
            with suppress(UnreadableError):  # Said again when the slide is opened.
                parts.update(slide_files(file)[1:])
    return parts


def _is_sidecar(file: Path, file_format: str | None) -> bool:
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    return suffix in DOCUMENT_SUFFIXES or (suffix in SIDECAR_SUFFIXES and file_format is None)
