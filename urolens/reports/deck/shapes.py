"""Put text, cards, tables and pictures on a slide, as PowerPoint's own shapes."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

from pptx.dml.color import RGBColor
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.oxml.ns import qn
from pptx.slide import Slide
from pptx.text.text import TextFrame
from pptx.util import Length, Pt

from urolens.figures.style import BRAND, LINE, WASH
from urolens.reports.deck import fitting
from urolens.reports.deck.fitting import CARD_PADDING, Paragraph, TableLayout
from urolens.reports.measuring import CELL_PADDING_EM, LEADING
from urolens.reports.outline import Block, Grid, Passage, Picture, starts_right_to_left

FONT = "Arial"
WHITE = "#FFFFFF"
STRIPE_WIDTH = 5


class Area(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def emu(self) -> tuple[Length, Length, Length, Length]:
        return Pt(self.left), Pt(self.top), Pt(self.width), Pt(self.height)


def add_text(slide: Slide, paragraphs: Sequence[Paragraph], area: Area) -> None:
    if any(paragraph.text for paragraph in paragraphs):
        write(slide.shapes.add_textbox(*area.emu).text_frame, paragraphs)


def write(frame: TextFrame, paragraphs: Sequence[Paragraph], *, padding: float = 0) -> None:
    frame.word_wrap, frame.auto_size = True, MSO_AUTO_SIZE.NONE
    frame.margin_left = frame.margin_right = frame.margin_top = Pt(padding)
    frame.margin_bottom = Pt(0)
    _fill_frame(frame, paragraphs, gap_em=fitting.PARAGRAPH_GAP_EM)


def add_bar(slide: Slide, area: Area, colour: str) -> Any:
    shape = slide.shapes.add_shape(MSO_SHAPE.RECTANGLE, *area.emu)
    _paint(shape, colour)
    shape.line.fill.background()
    shape._element.remove(shape._element.find(qn("p:style")))  # It brings the theme's shadow.
    return shape


def add_block(slide: Slide, block: Block, area: Area, size_pt: float | None = None) -> None:
    if isinstance(block, Passage):
        _add_card(slide, block, area, size_pt or fitting.BODY_PT)
    else:
        _add_grid(slide, block, area, size_pt)


def add_picture(slide: Slide, picture: Picture, area: Area, *, centred: bool = False) -> Area:
    """As large as fits. Returns where it lies."""
    width = min(area.width, area.height * picture.aspect)
    left = area.left + centred * (area.width - width) / 2
    placed = Area(left, area.top, width, width / picture.aspect)
    shape = slide.shapes.add_picture(io.BytesIO(picture.content), *placed.emu)
    shape._element.xpath(".//p:cNvPr")[0].set("descr", picture.caption)
    return placed


def _add_card(slide: Slide, passage: Passage, area: Area, size_pt: float) -> None:
    frame = add_bar(slide, area, WASH).text_frame
    frame.vertical_anchor = MSO_ANCHOR.TOP
    write(frame, fitting.paragraphs_of(passage, size_pt), padding=CARD_PADDING)
    add_bar(slide, area._replace(width=STRIPE_WIDTH), passage.colour or LINE)


def _add_grid(slide: Slide, grid: Grid, area: Area, size_pt: float | None) -> None:
    layout = TableLayout(grid, area.width, size_pt)
    title, note = fitting.title_of(grid), fitting.note_of(grid)
    title_height, note_height = (fitting.text_height(one, area.width) for one in (title, note))
    add_text(slide, title, area._replace(height=title_height))
    heights = [layout.row_height(grid.columns, bold=True), *map(layout.row_height, grid.rows)]
    body = area._replace(top=area.top + title_height, height=sum(heights))
    table = slide.shapes.add_table(len(heights), len(grid.columns), *body.emu).table
    for number, width in enumerate(layout.widths):
        table.columns[number].width = Pt(width)
    for number, (row, texts) in enumerate(zip(table.rows, [grid.columns, *grid.rows], strict=True)):
        row.height = Pt(heights[number])
        for cell, text in zip(row.cells, texts, strict=False):
            cell.margin_left = cell.margin_right = Pt(CELL_PADDING_EM * layout.size_pt)
            cell.margin_top = cell.margin_bottom = Pt(fitting.ROW_PADDING_EM * layout.size_pt)
            _paint(cell, (WHITE, WASH)[number % 2] if number else BRAND)
            plain = Paragraph(text, layout.size_pt)
            styled = plain if number else plain._replace(colour=WHITE, bold=True)
            _fill_frame(cell.text_frame, [styled], gap_em=0)
    add_text(
        slide, note, area._replace(top=area.top + area.height - note_height, height=note_height)
    )


def _fill_frame(frame: Any, paragraphs: Sequence[Paragraph], *, gap_em: float) -> None:
    parts = [one._replace(text=text) for one in paragraphs for text in one.text.split("\n")]
    for number, part in enumerate(parts):
        target = frame.add_paragraph() if number else frame.paragraphs[0]
        # A fixed line height holds whichever font the viewer falls back on.
        target.line_spacing = Pt(LEADING * part.size_pt)
        target.space_after = Pt(gap_em * part.size_pt)
        is_rtl = starts_right_to_left(part.label or part.text)
        target.alignment = PP_ALIGN.RIGHT if is_rtl else PP_ALIGN.LEFT
        if is_rtl:
            target._p.get_or_add_pPr().set("rtl", "1")
        runs = [(f"{part.label}: ", True)] if part.label else []
        for text, bold in [*runs, (part.text or " ", part.bold)]:
            run = target.add_run()
            run.text = text
            font = run.font
            font.name, font.size, font.bold = FONT, Pt(part.size_pt), bold
            font.color.rgb = _rgb(part.colour)


def _paint(shape: Any, colour: str) -> None:
    shape.fill.solid()
    shape.fill.fore_color.rgb = _rgb(colour)


def _rgb(colour: str) -> RGBColor:
    return RGBColor(*bytes.fromhex(colour[1:]))  # type: ignore[no-untyped-call]
