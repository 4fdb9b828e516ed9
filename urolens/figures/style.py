"""The look of everything that is exported."""

from functools import lru_cache
from importlib.metadata import distribution
from pathlib import Path

from PIL import ImageFont

INK, MUTED, LINE, WASH, BRAND = "#17303A", "#566A73", "#D9E2E6", "#F3F7F8", "#0F6C7A"
PRINT_DPI = 300
FONT, BOLD_FONT = "DejaVuSans.ttf", "DejaVuSans-Bold.ttf"
"""Latin, Greek, Cyrillic, Arabic and Hebrew, the same on any machine."""


def font_file(name: str) -> Path:
    """One of Matplotlib's fonts, found without the time that importing it takes."""
    return Path(str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf")), name)


@lru_cache(32)
def sans(size_px: int, *, bold: bool = False) -> ImageFont.FreeTypeFont:
    path = font_file(BOLD_FONT if bold else FONT)
    return ImageFont.truetype(path, size_px, layout_engine=ImageFont.Layout.BASIC)
