"""How much room text takes. PowerPoint cannot be asked, so we reckon, and err on the wide side."""

import re
import unicodedata
from functools import cache, lru_cache

from urolens.figures.style import sans
from urolens.reports.outline import Grid

LEADING = 1.25
CAPITAL_WIDENING = 1.06
"""We measure DejaVu Sans. Arial, which the deck asks for, is narrower but for some capitals."""
CELL_PADDING_EM = 0.5
CELL_MARGINS_EM = 2 * CELL_PADDING_EM + 0.1
LONGEST_WORD_EM = 14
WORDS = re.compile(r"[^ \u2e80-\ud7ff]+ *|.", re.DOTALL)
"""A line may break after a space, and at any Chinese, Japanese or Korean character."""


@lru_cache(4096)
def width_em(text: str, *, bold: bool = False) -> float:
    return sum(_advance_em(character, bold) for character in text)


def wrap(text: str, room_em: float, *, bold: bool = False) -> list[str]:
    """The lines that `text` takes. Joined, they are the text again."""
    lines = []
    for paragraph in text.splitlines(keepends=True) or [""]:
        line, used_em = "", 0.0
        for word in WORDS.findall(paragraph):
            fits_a_line = width_em(word.rstrip(), bold=bold) <= room_em
            for piece in [word] if fits_a_line else word:
                if line and used_em + width_em(piece.rstrip(), bold=bold) > room_em:
                    lines.append(line)
                    line, used_em = "", 0.0
                line += piece
                used_em += width_em(piece, bold=bold)
        lines.append(line)
    return lines


def least_widths_em(grid: Grid) -> list[float]:
    """What each column needs for its longest word, unless that is longer than any real word."""
    columns = zip(grid.columns, *grid.rows, strict=False)
    words = (
        {word.strip() for cell in column for word in WORDS.findall(cell)} for column in columns
    )
    longest = (max((width_em(word, bold=True) for word in some), default=1) for some in words)
    return [min(word_em, LONGEST_WORD_EM) + CELL_MARGINS_EM for word_em in longest]


def column_widths_em(grid: Grid, total_em: float) -> list[float]:
    """Each column gets its longest word first, and of the rest a share by how much it holds."""
    count, least, wanted = len(grid.columns), least_widths_em(grid), []
    for least_em, heading, *cells in zip(least, grid.columns, *grid.rows, strict=False):
        # Among many columns, headings are expected to wrap.
        longest = max(
            [width_em(heading, bold=True) * (1 if count <= 6 else 0.4), *map(width_em, cells)]
        )
        wanted.append(max(min(longest + CELL_MARGINS_EM, total_em), least_em))
    if sum(least) < total_em < sum(wanted):
        # Short columns are served whole; the long ones share what is left.
        widths, spare = list(least), total_em - sum(least)
        for served, c in enumerate(sorted(range(count), key=lambda c: wanted[c] - least[c])):
            widths[c] += min(wanted[c] - least[c], spare / (count - served))
            spare -= widths[c] - least[c]
        return widths
    basis = least if sum(least) >= total_em else wanted
    return [width * total_em / sum(basis) for width in basis]


@cache
def _advance_em(character: str, bold: bool) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.05
    is_invisible = unicodedata.category(character) in ("Cc", "Cf", "Mn")
    widening = CAPITAL_WIDENING if character.isupper() else 1
    return 0.0 if is_invisible else widening * sans(200, bold=bold).getlength(character) / 200
