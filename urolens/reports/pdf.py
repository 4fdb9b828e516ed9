"""A report as a PDF, set by Typst. Users' text reaches it as JSON, so never as markup."""

import json
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from urolens.figures.style import BOLD_FONT, FONT, PRINT_DPI, font_file
from urolens.reports.measuring import column_widths_em
from urolens.reports.outline import Block, FrontPage, Grid, Report, Section

TEMPLATES = files(__package__) / "templates"
TABLE_WIDTH_PT = 493
MISSING_FONT = (
    "Some characters in this PDF are printed as boxes, because the computer that made it has no "
    "font for them. Export the web page or PowerPoint instead, or install the Noto fonts there."
)


def render_pdf(report: Report) -> bytes:
    pictures: dict[str, bytes] = {}
    data = report.model_dump() | {
        "contents": report.contents and _block(report.contents),
        "chapters": [
            {
                "title": chapter.title,
                "front_pages": list(map(_front_page, chapter.front_pages)),
                "sections": [_section(section, pictures) for section in chapter.sections],
            }
            for chapter in report.chapters
        ],
    }
    try:  # PDF/A refuses a character that no font has, where plain PDF would print a box.
        return _compile("report.typ", data, pictures, format="pdf", pdf_standards="a-2b")
    except typst.TypstError as error:
        missing_font = MISSING_FONT if "font" in error.message else ""
        return _compile("report.typ", data | {"warning": missing_font}, pictures, format="pdf")


def grid_picture(grid: Grid) -> bytes:
    """One table by itself, as a PNG at print resolution."""
    return _compile("table.typ", _block(grid), {}, format="png", ppi=PRINT_DPI)


def _front_page(page: FrontPage) -> dict[str, Any]:
    return page.model_dump() | {"table": page.table and _block(page.table)}


def _section(section: Section, pictures: dict[str, bytes]) -> dict[str, Any]:
    figures = []
    for picture in section.pictures:
        name = f"picture-{len(pictures)}"
        pictures[name] = picture.content
        figures.append({"file": name, "caption": picture.caption, "aspect": picture.aspect})
    details = [_block(block) for block in section.details]
    return section.model_dump() | {"pictures": figures, "details": details}


def _block(block: Block) -> dict[str, Any]:
    if not isinstance(block, Grid):
        return block.model_dump()
    size_pt = 8.5 if len(block.columns) <= 6 else 7.5
    widths = column_widths_em(block, TABLE_WIDTH_PT / size_pt)
    return block.model_dump() | {"size": size_pt, "widths": widths}


def _compile(
    template: str, data: dict[str, Any], pictures: dict[str, bytes], **options: Any
) -> bytes:
    project = {name: (TEMPLATES / name).read_bytes() for name in (template, "blocks.typ")}
    # Copied, since Matplotlib's folder also holds a font that draws every character as a box.
    project |= {name: font_file(name).read_bytes() for name in (FONT, BOLD_FONT)}
    project |= {"data.json": json.dumps(data).encode(), **pictures}
    with TemporaryDirectory(prefix="urolens-") as folder:  # Typst takes only text from memory.
        for name, content in project.items():
            Path(folder, name).write_bytes(content)
        document: bytes = typst.compile(
            Path(folder, template), font_paths=[Path(folder)], **options
        )
    return document
