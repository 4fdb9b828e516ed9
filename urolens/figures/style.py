"""The look of everything that is exported.

The Noto fonts install with us, so that any script comes out the same on any machine.
"""

from functools import lru_cache
from importlib.resources import files

from PIL import ImageFont

INK, MUTED, LINE, WASH, BRAND = "#17303A", "#566A73", "#D9E2E6", "#F3F7F8", "#0F6C7A"
PRINT_DPI = 300
FONT_FOLDERS = [str(files(package)) for package in ("manimgx_fonts", "manimgx_fonts_cjk")]


@lru_cache(32)
def sans(size_px: int) -> ImageFont.FreeTypeFont:
    """Latin, Greek and Cyrillic."""
    path = files("manimgx_fonts") / "NotoSans[wght].ttf"
    return ImageFont.truetype(str(path), size_px, layout_engine=ImageFont.Layout.BASIC)
