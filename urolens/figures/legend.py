"""The strip under a picture: its scale bar, and what each colour and line means."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from urolens.cases.records import Scale
from urolens.figures.scale_bar import bar_length_um, length_text
from urolens.figures.style import INK, sans
from urolens.pipeline.arrays import Rgb
from urolens.pipeline.overlays import HEAT_COLOURS

LINES_OF_TEXT = 30
"""Text is this fraction of a square picture's side: 12 pt on a slide, 8 pt in half a page."""


class Key(NamedTuple):
    name: str
    colour: str
    mark: Literal["area", "line", "dot", "heat"] = "area"


def with_legend(rgb: Rgb, um_per_px: float, scale: Scale | None, keys: Sequence[Key]) -> Rgb:
    """The picture above its legend. With no `scale`, it says so and draws no bar."""
    height, tissue_width = rgb.shape[:2]
    width = max(tissue_width, height)  # A tall picture is too narrow for its legend.
    em = max(9, round(math.sqrt(width * max(height, width / 2)) / LINES_OF_TEXT))
    entries = [
        _scale_bar(width, um_per_px, scale),
        *((em * (3 if key.mark == "heat" else 1), key) for key in keys),
    ]

    font, row_px, margin = sans(em), 1.5 * em, 0.3 * em
    placed: list[tuple[float, float, int, Key]] = []
    x, y = margin, height + 1.1 * em
    for mark_px, key in entries:
        entry_px = mark_px + 0.4 * em + font.getlength(key.name)
        if placed and x + entry_px > width:
            x, y = margin, y + row_px
        placed.append((x, y, mark_px, key))
        x += entry_px + 1.2 * em

    sheet = Image.new("RGB", (width, round(y + 0.8 * em)), "white")
    sheet.paste(Image.fromarray(rgb), ((width - tissue_width) // 2, 0))
    draw = ImageDraw.Draw(sheet)
    for x, y, mark_px, key in placed:
        if mark_px:
            _draw_mark(draw, key, round(x), round(y), mark_px, em)
        draw.text((x + mark_px + 0.4 * em, y), key.name, INK, font, anchor="lm")
    return np.asarray(sheet)


def _scale_bar(width_px: int, um_per_px: float, scale: Scale | None) -> tuple[int, Key]:
    if scale is None:
        return 0, Key("Scale not known", INK)
    length_um = bar_length_um(width_px * um_per_px)
    label = length_text(length_um, assumed=scale.origin == "assumed")
    return round(length_um / um_per_px), Key(label, INK, "line")


def _draw_mark(draw: ImageDraw.ImageDraw, key: Key, x: int, y: int, width: int, em: int) -> None:
    if key.mark == "dot":
        draw.circle((x + width / 2, y), 0.25 * em, key.colour)
    elif key.mark == "heat":
        for step, level in enumerate(np.linspace(64, 255, width, dtype=int)):
            draw.line((x + step, y - em // 2, x + step, y + em // 2), tuple(HEAT_COLOURS[level]))
    elif key.mark == "line":
        draw.line((x, y, x + width - 1, y), key.colour, round(0.25 * em))
    else:
        draw.rectangle((x, y - width // 2, x + width, y + width // 2), key.colour, INK)
