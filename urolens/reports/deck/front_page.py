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
    left_over: list[Block]


def headline_of(page: FrontPage) -> list[Paragraph]:
    lines = [Paragraph(page.headline, 19, bold=True), Paragraph(page.second_opinion, 12, MUTED)]
    return [line for line in lines if line.text]


def arrange(page: FrontPage, body: Area) -> Arrangement:
    """Under its headline. Of too much for one slide, first the table is left over, then cards."""
    room = body._replace(top=body.top + text_height(headline_of(page), body.width))
    blocks: list[Block] = [*page.cards, page.table] if page.table else [*page.cards]
    for count in range(len(blocks), 0, -1):
        table = page.table if count == len(blocks) else None
        part = FrontPage(table=table, cards=page.cards[:count])
        for size_pt in SIZES_PT:
            for placed in _layouts(part, room, size_pt):
                if _bottom(placed, room) <= body.top + body.height:
                    return Arrangement(size_pt, placed, blocks[count:])
    return Arrangement(BODY_PT, [], blocks)


def _layouts(page: FrontPage, room: Area, size_pt: float) -> Iterator[Placed]:
    """The cards under the table, in two columns or three, and then beside and under it."""
    tables = [page.table] if page.table else []
    above = _fill(tables, [room], size_pt)
    for most in (2, 3):
        count = max(min(most, len(page.cards)), 1)
        width = (room.width - GAP * (count - 1)) / count
        below = room._replace(top=_bottom(above, room) + GAP, width=width)
        columns = [below._replace(left=room.left + n * (width + GAP)) for n in range(count)]
        yield above + _fill(page.cards, columns, size_pt)
    left = room._replace(width=TABLE_SHARE * room.width)
    right = room._replace(left=left.left + left.width + GAP, width=room.width - left.width - GAP)
    yield _fill([*tables, *page.cards], [left, right], size_pt)


def _fill(blocks: Sequence[Block], columns: list[Area], size_pt: float) -> Placed:
    """Each goes to the shortest column."""
    placed = []
    for block in blocks:
        column = min(columns, key=lambda area: area.top)
        height = height_of(block, column.width, size_pt)
        placed.append((block, column._replace(height=height)))
        columns[columns.index(column)] = column._replace(top=column.top + height + GAP)
    return placed


def _bottom(placed: Placed, room: Area) -> float:
    return max((area.top + area.height for _, area in placed), default=room.top)
