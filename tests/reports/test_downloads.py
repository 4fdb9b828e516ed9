import csv
import io

import numpy as np
import openpyxl
import pytest
from PIL import Image

from tests.reports.made_up import add_patch
from tests.reports.reading import squeezed, text_of
from urolens.cases.records import View
from urolens.catalogue import open_model
from urolens.figures.scores import ROLE_NAMES, all_tables, score_tables
from urolens.pipeline.evaluation import Evaluation, MapPoint, Table
from urolens.pipeline.metrics import Predictions, score
from urolens.pipeline.organs import ORGANS
from urolens.reports import downloads

ROWS = [["Name", "κ"], ["=HYPERLINK(1)", -0.25], ["{=1+1}", None], ["http://a.example", 3]]


@pytest.fixture(scope="module")
def evaluation():
    labels, guesses = np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1])
    predictions = Predictions(("benign", "G3"), labels, np.eye(2)[guesses], list("aabc"))
    return Evaluation(
        command="urolens evaluate",
        calls=Table(
            title="Calls",
            method="",
            role="development",
            columns=["Tested on", "Cancers missed"],
            rows=[["Lab A left out", "3 of 120"]],
        ),
        gain=Table(
            title="Gain",
            method="",
            role="development",
            columns=["Lab", "Labels", "Errors before", "Errors after"],
            rows=[[lab, n, 0.2, 3 / n] for lab in ("$A^$", "Mean") for n in (20, 50)],
        ),
        scores=[score(predictions, title="$Lab^$", method="By slide.", role="report")],
        tables=[Table(title="Paper", method="", role="published", columns=ROWS[0], rows=ROWS[1:])],
        map_points=[MapPoint(x=0, y=1, label="G3", prediction="benign")],
    )


def test_scores_become_rows_of_numbers(evaluation):
    tables = score_tables(evaluation.scores[0])
    benign = dict(zip(tables.per_class.columns, tables.per_class.rows[0], strict=True))
    assert (benign["Class"], benign["Patches"], benign["Groups"]) == ("Benign", 3, 2)
    assert (benign["Sensitivity"], benign["Precision"]) == pytest.approx((2 / 3, 1))
    assert tables.confusion.rows == [["Benign", 2, 1], ["Gleason pattern 3", 0, 1]]
    assert tables.overall.rows[0] == ["Accuracy", 0.75, None, None]


def test_spreadsheets_keep_text_as_text_and_numbers_as_numbers():
    book = openpyxl.load_workbook(io.BytesIO(downloads.xlsx_file(ROWS, ["=Title"])))
    assert [list(row) for row in book["Table"].values] == ROWS
    cells = [cell for sheet in book for row in sheet.rows for cell in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    rows = list(csv.reader(io.StringIO(downloads.csv_file(ROWS).decode("utf-8-sig"))))
    assert rows[:2] == [["Name", "κ"], ["'=HYPERLINK(1)", "-0.25"]]


def test_every_figure_is_a_300_dpi_picture(evaluation, space, store, case):
    item = add_patch(store, case)
    for content in (
        downloads.confusion_picture(evaluation.scores[0]),
        downloads.map_picture(evaluation),
        downloads.gain_picture(evaluation.gain),
        downloads.measures_picture(space.library.close_up(item).evidence, item),
        downloads.view_picture(space.library, item, View(item_id=item.id, trees="both")),
        *map(downloads.table_picture, all_tables(evaluation)),
    ):
        picture = Image.open(io.BytesIO(content))
        assert picture.info["dpi"] == pytest.approx((300, 300), abs=0.1)
        assert picture.width >= 1500
        assert np.asarray(picture.convert("L")).std() > 5


def test_the_performance_deck_says_whose_figures_they_are(evaluation):
    text = text_of(downloads.performance_deck("Lab", evaluation, None), ".pptx")
    for words in (ROLE_NAMES["published"], ROLE_NAMES["report"], "By slide.", "0.667", "t-SNE"):
        assert squeezed(words) in text
    assert text.index("3of120") < text.index("Errorsbefore") < text.index("Sensitivity")


@pytest.mark.parametrize("organ", ORGANS.values(), ids=ORGANS)
def test_no_column_of_a_shipped_table_is_lost_in_csv(organ):
    for table in all_tables(open_model(organ.key).evaluation):
        assert len(set(table.columns)) == len(table.columns), table.title
        assert {len(row) for row in table.rows} <= {len(table.columns)}, table.title
