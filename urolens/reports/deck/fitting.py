"""The height that a block needs, and how one that outgrows a slide is cut into pieces."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from urolens.figures.style import BRAND, INK, MUTED
from urolens.reports.measuring import CELL_PADDING_EM, LEADING, column_widths_em, wrap
from urolens.reports.outline import Block, Grid, Line, Passage

BODY_PT, SMALL_PT = 15, 12
PARAGRAPH_GAP_EM = 0.25
ROW_PADDING_EM = 0.3
CARD_PADDING = 12

Part = TypeVar("Part")


class Paragraph(NamedTuple):
    text: str
    size_pt: float
    colour: str = INK
    bold: bool = False
    label: str = ""

    def lines(self, width: float) -> list[str]:
        text = f"{self.label}:  {self.text}" if self.label else self.text
        return wrap(text, width / self.size_pt, bold=self.bold)


def text_height(paragraphs: Sequence[Paragraph], width: float) -> float:
    return sum(p.size_pt * (len(p.lines(width)) * LEADING + PARAGRAPH_GAP_EM) for p in paragraphs)


def shrunk(paragraph: Paragraph, width: float, height: float) -> Paragraph:
    """A title in the largest type that fits. Only one of several hundred letters is cut short."""
    while text_height([paragraph], width) > height:
        if paragraph.size_pt > SMALL_PT:
            paragraph = paragraph._replace(size_pt=paragraph.size_pt - 1)
        else:
            kept = "".join(paragraph.lines(width)[: int(height / SMALL_PT)])
            paragraph = paragraph._replace(text=kept[:-4] + "…")
    return paragraph


def paragraphs_of(passage: Passage, size_pt: float) -> list[Paragraph]:
    headline = [Paragraph(passage.headline, size_pt + 5, bold=True)] if passage.headline else []
    lines = [Paragraph(line.text, size_pt, label=line.label) for line in passage.lines]
    return [*title_of(passage, size_pt), *headline, *lines]


def title_of(block: Block, size_pt: float = BODY_PT) -> list[Paragraph]:
    return [Paragraph(block.title, size_pt, BRAND, bold=True)] if block.title else []


def note_of(grid: Grid) -> list[Paragraph]:
    return [Paragraph(grid.note, SMALL_PT, MUTED)] if grid.note else []


class TableLayout:
    """A grid's type size and column widths at a given width."""

    def __init__(self, grid: Grid, width: float) -> None:
        self.size_pt = 14 if len(grid.columns) <= 6 else SMALL_PT
        self.widths = [em * self.size_pt for em in column_widths_em(grid, width / self.size_pt)]

    def lines(self, row: Sequence[str], *, bold: bool = False) -> list[list[str]]:
        rooms_em = (width / self.size_pt - 2 * CELL_PADDING_EM for width in self.widths)
        return [wrap(cell, room, bold=bold) for cell, room in zip(row, rooms_em, strict=False)]

    def row_height(self, row: Sequence[str], *, bold: bool = False) -> float:
        line_count = max(map(len, self.lines(row, bold=bold)))
        return self.size_pt * (line_count * LEADING + 2 * ROW_PADDING_EM)


def height_of(block: Block, width: float, size_pt: float = BODY_PT) -> float:
    if isinstance(block, Passage):
        return (
            text_height(paragraphs_of(block, size_pt), width - 2 * CARD_PADDING) + 2 * CARD_PADDING
        )
    table = TableLayout(block, width)
    rows = table.row_height(block.columns, bold=True) + sum(map(table.row_height, block.rows))
    return rows + text_height([*title_of(block), *note_of(block)], width) + CARD_PADDING / 2


def pieces_of(block: Block, width: float, height: float) -> list[Block]:
    """The block itself, or parts of it that each fit."""
    if height_of(block, width) <= height:
        return [block]
    if isinstance(block, Grid):
        return list(_grid_pieces(block, width, height))
    return list(_passage_pieces(block, width, height))


def _passage_pieces(passage: Passage, width: float, height: float) -> Iterator[Passage]:
    room = height - height_of(passage.model_copy(update={"lines": []}), width)
    inner, per_slide = width - 2 * CARD_PADDING, max(1, int(room / BODY_PT / LEADING) - 2)
    lines = [
        Line(label=line.label, text=text)
        for line in passage.lines
        for text in _chunks(wrap(line.text, inner / BODY_PT), per_slide)
    ]

    def line_height(line: Line) -> float:
        return text_height([Paragraph(line.text, BODY_PT, label=line.label)], inner)

    for number, run in enumerate(_runs(lines, line_height, room)):
        yield passage.model_copy(update={"lines": run, "title": _continued(passage, number)})


def _grid_pieces(grid: Grid, width: float, height: float) -> Iterator[Grid]:
    table = TableLayout(grid, width)
    frame = text_height([*title_of(grid), *note_of(grid)], width) + CARD_PADDING
    room = height - frame - table.row_height(grid.columns, bold=True)
    per_slide = max(1, int(room / table.size_pt / LEADING) - 2)
    rows = [
        list(part)
        for row in grid.rows
        for part in zip_longest(*(_chunks(c, per_slide) for c in table.lines(row)), fillvalue="")
    ]
    for number, run in enumerate(_runs(rows, table.row_height, room)):
        yield grid.model_copy(update={"rows": run, "title": _continued(grid, number)})


def _chunks(lines: Sequence[str], count: int) -> list[str]:
    return ["".join(lines[first : first + count]) for first in range(0, len(lines), count)]


def _runs(parts: Sequence[Part], height: Callable[[Part], float], room: float) -> list[list[Part]]:
    runs: list[list[Part]] = [[]]
    used = 0.0
    for part in parts:
        if runs[-1] and used + height(part) > room:
            runs.append([])
            used = 0
        runs[-1].append(part)
        used += height(part)
    return runs


def _continued(block: Block, number: int) -> str:
    return f"{block.title} (continued)" if number and block.title else block.title
