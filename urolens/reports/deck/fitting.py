"""The height that a block needs, and how one that outgrows a slide is cut into pieces."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from urolens.figures.style import BRAND, INK, MUTED
from urolens.reports.measuring import (
    CELL_PADDING_EM,
    LEADING,
    column_widths_em,
    least_widths_em,
    wrap,
)
from urolens.reports.outline import Block, Grid, Line, Passage

BODY_PT, SMALL_PT = 15, 12
TABLE_SIZES_PT = (16, 14, 13, 12, 11)
SHORT_TABLE_HEIGHT = 280
"""Only a table as short as this is set larger than the text."""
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
    """A grid's column widths, and the largest type in which its words stay whole."""

    def __init__(self, grid: Grid, width: float, given_pt: float | None = None) -> None:
        least_em = sum(least_widths_em(grid))
        sizes_pt = [size for size in TABLE_SIZES_PT if size < (given_pt or math.inf)]
        for size_pt in [given_pt, *sizes_pt] if given_pt else sizes_pt:
            self.size_pt = size_pt
            widths_em = column_widths_em(grid, width / size_pt)
            self.widths = [em * size_pt for em in widths_em]
            is_short = size_pt <= BODY_PT or self.height(grid) <= SHORT_TABLE_HEIGHT
            if is_short and least_em * size_pt <= width:
                break

    def height(self, grid: Grid) -> float:
        return self.row_height(grid.columns, bold=True) + sum(map(self.row_height, grid.rows))

    def lines(self, row: Sequence[str], *, bold: bool = False) -> list[list[str]]:
        rooms_em = (width / self.size_pt - 2 * CELL_PADDING_EM for width in self.widths)
        return [wrap(cell, room, bold=bold) for cell, room in zip(row, rooms_em, strict=False)]

    def row_height(self, row: Sequence[str], *, bold: bool = False) -> float:
        line_count = max(map(len, self.lines(row, bold=bold)))
        return self.size_pt * (line_count * LEADING + 2 * ROW_PADDING_EM)


def height_of(block: Block, width: float, size_pt: float | None = None) -> float:
    if isinstance(block, Passage):
        paragraphs = paragraphs_of(block, size_pt or BODY_PT)
        return text_height(paragraphs, width - 2 * CARD_PADDING) + 2 * CARD_PADDING
    rows = TableLayout(block, width, size_pt).height(block)
    return rows + text_height([*title_of(block), *note_of(block)], width) + CARD_PADDING / 2


def pieces_of(block: Block, width: float, height: float) -> list[Block]:
    """The block itself, or parts of it that each fit."""
    if height_of(block, width) <= height:
        return [block]
    if isinstance(block, Grid):
        return list(_grid_pieces(block, width, height))
    return list(_passage_pieces(block, width, height))


def _passage_pieces(passage: Passage, width: float, height: float) -> Iterator[Passage]:
    def piece(lines: list[Line], *, is_first: bool = False) -> Passage:
        changes = {} if is_first else {"title": _continued(passage), "headline": ""}
        return passage.model_copy(update={"lines": lines, **changes})

    room = height - height_of(piece([], is_first=True), width)
    room_em, per_slide = (width - 2 * CARD_PADDING) / BODY_PT, int(room / BODY_PT / LEADING) - 2
    lines = [
        Line(label=line.label, text=text)
        for line in passage.lines
        for text in _chunks(wrap(line.text, room_em), per_slide)
    ]
    runs = _runs(lines, lambda run: height_of(piece(run, is_first=True), width) <= height)
    return (piece(run, is_first=not number) for number, run in enumerate(runs))


def _grid_pieces(grid: Grid, width: float, height: float) -> Iterator[Grid]:
    def piece(rows: list[list[str]], *, is_first: bool = False) -> Grid:
        title = grid.title if is_first else _continued(grid)
        return grid.model_copy(update={"rows": rows, "title": title})

    table = TableLayout(grid, width)
    per_slide = int(height / 2 / table.size_pt / LEADING)
    rows = [
        list(part)
        for row in grid.rows
        for part in zip_longest(*(_chunks(c, per_slide) for c in table.lines(row)), fillvalue="")
    ]
    runs = _runs(rows, lambda run: height_of(piece(run), width) <= height)
    return (piece(run, is_first=not number) for number, run in enumerate(runs))


def _chunks(lines: Sequence[str], count: int) -> list[str]:
    count = max(count, 1)
    return ["".join(lines[first : first + count]) for first in range(0, len(lines), count)]


def _runs(parts: Sequence[Part], fits: Callable[[list[Part]], bool]) -> list[list[Part]]:
    runs: list[list[Part]] = [[]]
    for part in parts:
        if runs[-1] and not fits([*runs[-1], part]):
            runs.append([])
        runs[-1].append(part)
    return runs


def _continued(block: Block) -> str:
    return block.title and f"{block.title} (continued)"
