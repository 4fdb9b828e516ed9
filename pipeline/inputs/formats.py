"""Tell a file's format from its first bytes, and name it when its decoder fails."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from urolens.pipeline.errors import UnreadableError, UroLensError

SIGNATURES = {
    # DICOM comes first, as its free preamble may hold a TIFF header.
    "DICOM": rb".{128}DICM",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "WebP": rb"RIFF.{4}WEBP",
    "BMP": rb"BM.{12}[\x0c-\x7c]\x00\x00\x00",
    "HEIF": rb".{4}ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "CZI": rb"ZISRAWFILE",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "Hamamatsu": rb"\s*\[(Uncompressed )?Virtual Microscope Specimen\]",
}

UNREAD_FORMATS = {
    ".vsi": "Olympus VSI is not read, and this file holds only its preview",
    ".ets": "This is a part of an Olympus VSI slide, which is not read",
    ".isyntax": "Philips iSyntax is not read",
    ".i2syntax": "Philips iSyntax is not read",
    ".kfb": "KFBio's format is not read",
    ".sdpc": "Sqray's SDPC is not read",
    ".nd2": "Nikon ND2 is not read",
    ".lif": "Leica LIF is not read",
    ".jxr": "JPEG XR is not read",
    ".wdp": "JPEG XR is not read",
}
"""Known by name, as a .vsi file passes for a small TIFF."""
HOW_TO_EXPORT = (
    "Export it from the scanner's own software or from QuPath as OME-TIFF, with JPEG or lossless "
    "compression."
)


def format_of(path: Path) -> str | None:
    """A key of SIGNATURES, or None for any other content and for what cannot be read."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            head = file.read(132)
    except OSError:
        return None
    return next((name for name, mark in SIGNATURES.items() if re.match(mark, head, re.S)), None)


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Report a decoder's failure as damage to `what`, such as "PNG file".

    Decoders that are fed damaged bytes raise nearly every kind of exception.
    """
    try:
        yield
    except UroLensError:
        raise
    except MemoryError as error:
        raise UnreadableError(f"There is not enough memory to read this {what}.") from error
    except Exception as error:
        raise UnreadableError(f"This {what} is damaged or cut short.") from error
