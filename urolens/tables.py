"""Tables for spreadsheets and notebooks, in which users' text stays text."""

import codecs
import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from urolens.pipeline.errors import UroLensError
from urolens.pipeline.files import writing_whole
from urolens.pipeline.summary import RESEARCH_NOTICE

if TYPE_CHECKING:
    import pandas as pd

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
TABLE_SUFFIXES = {".csv": "CSV", ".xlsx": "Excel"}
WIDEST_COLUMN_PX = 700
MAX_SHEET_ROWS = 2**20

Row = Mapping[str, object]


@dataclass(frozen=True)
class ExplainedTable:
    """Rows, and what each column means. A value that a row lacks, or that is None, is blank."""

    meanings: Mapping[str, str]
    rows: Sequence[Row]

    def file(self, suffix: str) -> bytes:
        """In one of TABLE_SUFFIXES."""
        return self.csv() if suffix == ".csv" else self.xlsx()

    def csv(self) -> bytes:
        return csv_for_excel(self.rows, list(self.meanings))

    def xlsx(self) -> bytes:
        cells = ([row.get(column) for column in self.meanings] for row in self.rows)
        explained = [("Column", "Meaning"), *self.meanings.items(), (), ("", RESEARCH_NOTICE)]
        return xlsx_bytes({"Table": [list(self.meanings), *cells], "Columns": explained})

    def frame(self) -> "pd.DataFrame":
        return data_frame(self.rows, list(self.meanings))


def csv_bytes(rows: Iterable[Row], columns: Sequence[str] | None = None) -> bytes:
    """UTF-8 CSV. Without `columns`, they are the rows' keys in order of appearance."""
    rows = list(rows)
    text = io.StringIO()
    columns = columns or list({key: None for row in rows for key in row})
    writer = csv.DictWriter(text, columns, extrasaction="ignore")
    writer.writerow({column: _inert(column) for column in writer.fieldnames})
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def csv_for_excel(rows: Iterable[Row], columns: Sequence[str] | None = None) -> bytes:
    """Without a byte-order mark, Excel would garble µ and κ."""
    return codecs.BOM_UTF8 + csv_bytes(rows, columns)


def write_csv(path: Path, rows: Iterable[Row], columns: Sequence[str] | None = None) -> None:
    with writing_whole(path) as file:
        file.write(csv_bytes(rows, columns))


def xlsx_bytes(sheets: Mapping[str, Sequence[Sequence[object]]]) -> bytes:
    """Each sheet's first row is its heading. Text stays text, and numbers stay numbers."""
    from xlsxwriter import Workbook

    if max(map(len, sheets.values())) > MAX_SHEET_ROWS:
        raise UroLensError(f"An Excel sheet holds {MAX_SHEET_ROWS:,} rows at most. Use CSV.")
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        bold = book.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for column, value in enumerate(row):
                    if value not in (None, ""):
                        write = sheet.write_string if isinstance(value, str) else sheet.write
                        write(number, column, value, None if number else bold)
            sheet.freeze_panes(1, 0)
            sheet.autofit(WIDEST_COLUMN_PX)
    return buffer.getvalue()


def data_frame(rows: Iterable[Row], columns: Sequence[str]) -> "pd.DataFrame":
    """As pandas would read the CSV: a blank is NaN, so a column of numbers stays numeric."""
    import pandas as pd

    filled = [{key: one for key, one in row.items() if one not in (None, "")} for row in rows]
    return pd.DataFrame(filled, columns=columns)


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
