"""How large an input may be. Each limit is checked from headers, before the work that it bounds."""

from urolens.pipeline.errors import UnreadableError

MAX_PICTURE_PIXELS = 400_000_000
"""A flat picture is held in memory whole."""
MAX_SLIDE_PIXELS = 250_000_000_000
"""A whole 26 × 76 mm glass at 0.1 µm/px is 200 gigapixels."""
MAX_TILE_PIXELS = 8192 * 8192
MAX_FILE_BYTES = 64 * 10**9
"""For one file, and for all that an archive holds."""
MAX_ARCHIVE_MEMBERS = 20_000
MAX_ARCHIVE_EXPANSION = 200
"""Unpacked over packed size. Tissue packs to a half; an uncompressed slide of glass to a tenth."""
MAX_BATCH_FILES = 1_000_000
MAX_TABLE_BYTES = 100 * 10**6
"""For a label table, unpacked, and for a file of regions."""


def check_limit(amount: int, limit: int, what: str) -> None:
    """Refuse an `amount` of `what` ("pixels in a flat picture") that is past its limit."""
    if amount > limit:
        raise UnreadableError(f"This is too large: {amount:,} {what}, and the limit is {limit:,}.")
