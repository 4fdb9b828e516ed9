"""Fit a case's front page on one slide, in the largest type that allows it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from urolens.figures.style import MUTED
from urolens.reports.deck.fitting import BODY_PT, Paragraph, height_of, text_height
from urolens.reports.deck.shapes import Area
from urolens.reports.outline import Block, FrontPage

SIZES_PT = range(BODY_PT, 9, -1)
GAP = 8
TABLE_SHARE = 0.68
"""Of the width, where the cards stand beside the table."""

Placed = list[tuple[Block, Area]]


class Arrangement(NamedTuple):
    size_pt: float
    blocks: Placed


def headline_of(page: FrontPage) -> list[Paragraph]:
    lines = [Paragraph(page.headline, 19, bold=True), Paragraph(page.second_opinion, 12, MUTED)]
    return [line for line in lines if line.text]


def arrange(page: FrontPage, body: Area) -> Arrangement | None:
    """Under its headline. None where it is too much for one slide."""
    room = body._replace(top=body.top + text_height(headline_of(page), body.width))
    for size_pt in SIZES_PT:
        for placed in _layouts(page, room, size_pt):
            if _bottom(placed, room) <= body.top + body.height:
                return Arrangement(size_pt, placed)
    return None


def _layouts(page: FrontPage, room: Area, size_pt: float) -> Iterator[Placed]:
    """The cards under the table, in two columns or three, and then beside it."""
    tables = [page.table] if page.table else []
    above = _in_columns(tables, room, 1, size_pt)
    below = room._replace(top=_bottom(above, room) + GAP)
    for count in (2, 3):
        yield above + _in_columns(page.cards, below, min(count, len(page.cards)), size_pt)
    left = room._replace(width=TABLE_SHARE * room.width)
    right = room._replace(left=left.left + left.width + GAP, width=room.width - left.width - GAP)
    yield _in_columns(tables, left, 1, size_pt) + _in_columns(page.cards, right, 1, size_pt)


def _in_columns(blocks: Sequence[Block], room: Area, count: int, size_pt: float) -> Placed:
    """Each goes to the shortest column."""
    tops, placed = [room.top] * count, []
    for block in blocks:
        width = (room.width - GAP * (count - 1)) / count
        column, height = tops.index(min(tops)), height_of(block, width, size_pt)
        placed.append(
            (block, Area(room.left + column * (width + GAP), tops[column], width, height))
        )
        tops[column] += height + GAP
    return placed


def _bottom(placed: Placed, room: Area) -> float:
    return max((area.top + area.height for _, area in placed), default=room.top)
