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
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "Hamamatsu": rb"\s*\[(Uncompressed )?Virtual Microscope Specimen\]",
}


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
