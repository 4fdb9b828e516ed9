"""Single figures and tables as files. Pages import this, so each library loads on first use."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import Image

from urolens.cases.records import Item, View
from urolens.figures.scores import Cell, class_name
from urolens.figures.style import PRINT_DPI
from urolens.pipeline.evaluation import Evaluation, Scores, Table
from urolens.pipeline.evidence import Evidence, Measure
from urolens.pipeline.models import Card
from urolens.reports.formats import DECK
from urolens.tables import csv_for_excel, xlsx_bytes

if TYPE_CHECKING:
    from urolens.cases.library import Library

VIEW_PX = 7 * PRINT_DPI
"""The width of a journal's page."""
PERCENTILES = (5, 25, 50, 75, 95)

Rows = Sequence[Sequence[Cell]]


def csv_file(rows: Rows) -> bytes:
    """The first row holds the headings."""
    columns = [str(heading) for heading in rows[0]]
    return csv_for_excel((dict(zip(columns, r, strict=False)) for r in rows[1:]), columns)


def xlsx_file(rows: Rows, about: Sequence[str]) -> bytes:
    """A second sheet says what the rows are."""
    return xlsx_bytes({"Table": rows, "About": [[line] for line in about]})


def map_rows(evaluation: Evaluation) -> Rows:
    points: Rows = [
        [p.x, p.y, class_name(p.label), class_name(p.prediction)] for p in evaluation.map_points
    ]
    return [["x", "y", "Label", "Prediction"], *points]


def measures_rows(measures: Sequence[Measure], item: Item) -> Rows:
    patterns = item.organ.patterns
    spreads = [f"{one.name}, percentile {share}" for one in patterns for share in PERCENTILES]
    rows: list[list[Cell]] = [["Measure", "Unit", "This image", *spreads]]
    for measure in measures:
        rows.append([measure.name, measure.unit, measure.value])
        for pattern in patterns:
            rows[-1] += measure.quantiles.get(pattern.key) or [None] * len(PERCENTILES)
    return rows


def table_picture(table: Table) -> bytes:
    from urolens.reports.pdf import grid_picture
    from urolens.reports.performance import grid_of

    return _at_print_resolution(
        Image.open(io.BytesIO(grid_picture(grid_of(table, title=table.title))))
    )


def view_picture(library: "Library", item: Item, view: View) -> bytes:
    from urolens.figures.views import draw_view

    return _at_print_resolution(Image.fromarray(draw_view(library, item, view, VIEW_PX)))


def confusion_picture(scores: Scores) -> bytes:
    from urolens.figures.charts import confusion_chart

    return confusion_chart(scores)


def gain_picture(gain: Table, *, titled: bool = True) -> bytes:
    from urolens.figures.charts import gain_chart

    return gain_chart(gain, titled=titled)


def map_picture(evaluation: Evaluation) -> bytes:
    from urolens.figures.charts import map_chart

    return map_chart(evaluation.map_points)


def measures_picture(evidence: Evidence, item: Item) -> bytes:
    from urolens.figures.charts import measures_chart

    return measures_chart(evidence.measures, item.organ, note=evidence.measures_note)


def performance_deck(title: str, evaluation: Evaluation, card: Card | None) -> bytes:
    from urolens.reports.performance import performance_report

    return DECK.render(performance_report(title, evaluation, card))


def _at_print_resolution(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.convert("RGB").save(buffer, "PNG", dpi=(PRINT_DPI, PRINT_DPI), compress_level=3)
    return buffer.getvalue()
