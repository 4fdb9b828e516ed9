"""How much room text takes. PowerPoint cannot be asked, so we reckon, and err on the wide side."""

import re
import unicodedata
from functools import cache

from urolens.figures.style import sans
from urolens.reports.outline import Grid

LEADING = 1.25
BOLD_WIDENING = 1.08
CELL_PADDING_EM = 0.5
WORDS = re.compile(r"[^ \u2e80-\ud7ff]+ *|.", re.DOTALL)
"""A line may break after a space, and at any Chinese, Japanese or Korean character."""


def width_em(text: str, *, bold: bool = False) -> float:
    return sum(map(_advance_em, text)) * (BOLD_WIDENING if bold else 1)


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


def column_widths_em(grid: Grid, total_em: float) -> list[float]:
    """Each column gets its longest word first, and of the rest a share by how much it holds."""
    count = len(grid.columns)
    least, wanted = [], []
    for heading, *cells in zip(grid.columns, *grid.rows, strict=False):
        words = (word.strip() for cell in (heading, *cells) for word in WORDS.findall(cell))
        longest_word = max((width_em(word, bold=True) for word in words), default=1)
        least.append(min(longest_word, 14) + 2 * CELL_PADDING_EM + 0.1)
        longest = max([width_em(heading, bold=True) * min(1, 4 / count), *map(width_em, cells)])
        wanted.append(max(min(longest + 2 * CELL_PADDING_EM + 0.1, total_em), least[-1]))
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
def _advance_em(character: str) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.05
    is_invisible = unicodedata.category(character) in ("Cc", "Cf", "Mn")
    return 0.0 if is_invisible else sans(200).getlength(character) / 200
