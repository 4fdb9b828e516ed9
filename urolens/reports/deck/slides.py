"""Arrange a report on slides: opinions beside the first picture, other pictures, then details."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime

from pptx import Presentation
from pptx.enum.text import MSO_ANCHOR
from pptx.slide import Slide
from pptx.util import Pt

from urolens.figures.style import BRAND, LINE, MUTED
from urolens.reports.deck.fitting import (
    BODY_PT,
    SMALL_PT,
    Paragraph,
    height_of,
    pieces_of,
    shrunk,
    text_height,
)
from urolens.reports.deck.front_page import arrange, headline_of
from urolens.reports.deck.shapes import (
    WHITE,
    Area,
    add_bar,
    add_block,
    add_picture,
    add_text,
    write,
)
from urolens.reports.measuring import least_widths_em
from urolens.reports.outline import Block, FrontPage, Grid, Passage, Picture, Report, Section

WIDTH, HEIGHT, GAP = 960, 540, 16
TITLE, HEADING = Area(40, 14, 880, 44), Area(40, 58, 880, 22)
BODY, FOOTER = Area(40, 88, 880, 418), Area(40, 515, 830, 16)
HALF = (BODY.width - GAP) / 2
CAPTION_HEIGHT = 62
"""Three lines. A longer caption stands beside its picture."""
WIDE_ASPECT = 1.45
TITLE_ONLY_LAYOUT = 5


def render_deck(report: Report) -> bytes:
    deck = _Deck(report)
    if report.contents:
        deck.add_section(report.title, Section(details=[report.contents]))
    for chapter in report.chapters:
        for page in chapter.front_pages:
            deck.add_front_page(chapter.title, page)
        for section in chapter.sections:
            deck.add_section(chapter.title, section)
    return deck.save()


class _Deck:
    def __init__(self, report: Report) -> None:
        self._file, self._notice = Presentation(), report.notice
        self._file.slide_width, self._file.slide_height = Pt(WIDTH), Pt(HEIGHT)
        for shape in self._file.slide_master.placeholders:  # The template's own slides are 4:3.
            left, top, width, height = shape.left, shape.top, shape.width, shape.height
            shape.left, shape.top, shape.width, shape.height = (
                left * 4 // 3,
                top,
                width * 4 // 3,
                height,
            )
        layouts = self._file.slide_layouts
        self._layout = layouts[TITLE_ONLY_LAYOUT]
        for unused in [layout for layout in layouts if layout != self._layout]:
            layouts.remove(unused)
        properties = self._file.core_properties
        properties.title, properties.comments = report.title[:255], report.notice
        properties.author = properties.last_modified_by = "UroLens"
        properties.created = properties.modified = datetime.now(UTC)
        self._title = self._heading = ""
        if report.is_one_case:
            self._notice = f"{report.subtitle}. {report.notice}"
        else:
            self._add_cover(report)

    def add_front_page(self, title: str, page: FrontPage) -> None:
        self._title, self._heading = title, page.heading
        slide, headline, fitted = self._new_slide(), headline_of(page), arrange(page, BODY)
        add_text(slide, headline, BODY._replace(height=text_height(headline, BODY.width)))
        for block, area in fitted.blocks:
            add_block(slide, block, area, fitted.size_pt)
        self._flow(fitted.left_over)

    def add_section(self, title: str, section: Section) -> None:
        self._title, self._heading = title, section.heading
        pictures, cards = list(section.pictures), list(section.cards)
        if pictures and _suits_half(pictures[0]):
            if beside := _that_fit_a_column(cards):
                self._add_lead(pictures.pop(0), beside)
            cards = cards[len(beside) :]
        elif pictures:
            self._flow(cards)
            cards = []
        self._add_pictures(pictures)
        self._flow([*cards, *section.details])

    def save(self) -> bytes:
        buffer = io.BytesIO()
        self._file.save(buffer)
        return buffer.getvalue()

    def _add_cover(self, report: Report) -> None:
        slide = self._file.slides.add_slide(self._layout)
        slide.shapes._spTree.insert(2, add_bar(slide, Area(0, 0, WIDTH, 340), BRAND)._element)
        _set_title(slide, Paragraph(report.title, 44, WHITE, bold=True), Area(64, 60, 832, 250))
        lines = [Paragraph(report.subtitle, 22), Paragraph(report.notice, 16, MUTED)]
        add_text(slide, lines, Area(64, 372, 832, 120))

    def _new_slide(self) -> Slide:
        slide: Slide = self._file.slides.add_slide(self._layout)
        add_bar(slide, Area(0, 0, WIDTH, 6), BRAND)
        _set_title(slide, Paragraph(self._title, 26, bold=True), TITLE)
        add_text(slide, [shrunk(Paragraph(self._heading, 14, MUTED), *HEADING[2:])], HEADING)
        add_bar(slide, FOOTER._replace(top=FOOTER.top - 3, width=BODY.width, height=0.75), LINE)
        add_text(slide, [Paragraph(self._notice, 11, MUTED)], FOOTER)
        number = Paragraph(str(len(self._file.slides)), 11, MUTED)
        add_text(slide, [number], FOOTER._replace(left=898, width=22))
        return slide

    def _add_lead(self, picture: Picture, cards: Sequence[Passage]) -> None:
        """The picture with the cards beside it, in the largest type in which they fit."""
        size_pt = max(size for size in range(SMALL_PT, BODY_PT + 2) if _fit_a_column(cards, size))
        slide, top = self._new_slide(), BODY.top
        _add_captioned(slide, picture, _column(0))
        for card in cards:
            height = height_of(card, HALF, size_pt)
            add_block(slide, card, _column(1)._replace(top=top, height=height), size_pt)
            top += height + GAP / 2

    def _add_pictures(self, pictures: list[Picture]) -> None:
        while pictures:
            picture, slide = pictures.pop(0), self._new_slide()
            if not _is_brief(picture):
                add_picture(slide, picture, _column(0))
                first, *rest = pieces_of(Passage.of("", picture.caption), HALF, BODY.height)
                add_block(slide, first, _column(1)._replace(height=height_of(first, HALF)))
                self._flow(rest)
            elif pictures and _suits_half(picture) and _suits_half(pictures[0]):
                _add_captioned(slide, picture, _column(0))
                _add_captioned(slide, pictures.pop(0), _column(1))
            else:
                _add_captioned(slide, picture, BODY)

    def _flow(self, blocks: Sequence[Block]) -> None:
        """Small blocks fill two columns; large ones span both, over as many slides as they need."""
        slide, tops = None, [BODY.top, BODY.top]
        for block in blocks:
            is_small = len(blocks) > 1 and _suits_a_column(block)
            width = HALF if is_small else BODY.width
            for piece in pieces_of(block, width, BODY.height):
                height = height_of(piece, width)
                if (
                    slide is None
                    or (min if is_small else max)(tops) + height > BODY.top + BODY.height
                ):
                    slide, tops = self._new_slide(), [BODY.top, BODY.top]
                columns = [tops.index(min(tops))] if is_small else [0, 1]
                top = max(tops[column] for column in columns)
                add_block(slide, piece, Area(_column(columns[0]).left, top, width, height))
                for column in columns:
                    tops[column] = top + height + GAP


def _set_title(slide: Slide, title: Paragraph, area: Area) -> None:
    shape = slide.shapes.title
    assert shape is not None
    shape.left, shape.top, shape.width, shape.height = area.emu
    shape.text_frame.vertical_anchor = MSO_ANCHOR.BOTTOM
    write(shape.text_frame, [shrunk(title, area.width, area.height)])


def _add_captioned(slide: Slide, picture: Picture, area: Area) -> None:
    caption = _caption(picture)
    height = text_height([caption], HALF) if picture.caption else 0
    room = area._replace(height=area.height - height - 4)
    placed = add_picture(slide, picture, room, centred=area == BODY)
    below = Area(placed.left, placed.top + placed.height + 4, max(placed.width, HALF), height)
    add_text(slide, [caption], below)


def _column(number: int) -> Area:
    return BODY._replace(left=BODY.left + number * (HALF + GAP), width=HALF)


def _fit_a_column(cards: Sequence[Passage], size_pt: float) -> bool:
    return sum(height_of(card, HALF, size_pt) + GAP / 2 for card in cards) - GAP / 2 <= BODY.height


def _that_fit_a_column(cards: list[Passage]) -> list[Passage]:
    """The first ones, in the smallest type."""
    return cards if _fit_a_column(cards, SMALL_PT) else _that_fit_a_column(cards[:-1])


def _caption(picture: Picture) -> Paragraph:
    return Paragraph(picture.caption, BODY_PT, bold=True)


def _is_brief(picture: Picture) -> bool:
    return text_height([_caption(picture)], HALF) <= CAPTION_HEIGHT


def _suits_half(picture: Picture) -> bool:
    return picture.aspect < WIDE_ASPECT and _is_brief(picture)


def _suits_a_column(block: Block) -> bool:
    is_wide = isinstance(block, Grid) and sum(least_widths_em(block)) * BODY_PT > 0.8 * HALF
    return not is_wide and height_of(block, HALF) <= BODY.height
