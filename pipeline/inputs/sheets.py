"""The cells of a CSV or xlsx file, as text."""

import csv
import io
import zipfile
from collections.abc import Iterator
from typing import Any

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.formats import decoding
from urolens.pipeline.inputs.limits import MAX_TABLE_BYTES, check_limit

Sheet = list[tuple[int, list[str]]]
"""The rows that hold anything, each with its line number."""

DELIMITERS = ",;\t|"
MAX_COLUMNS = 256
OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"
ESCAPED_STARTS = ("'=", "'+", "'-", "'@", "'\t", "'\r", "''")
"""An apostrophe that only keeps a spreadsheet from taking the cell for a formula."""


def possible_sheets(content: bytes) -> list[Sheet]:
    """A workbook's visible sheets, or a text split at each delimiter that it might use."""
    check_limit(len(content), MAX_TABLE_BYTES, "bytes in a table")
    if content.startswith(OLD_EXCEL_SIGNATURE):
        raise UnreadableError(
            "This workbook is in Excel's old format or has a password. Save it as xlsx or CSV."
        )
    if content.startswith(b"PK\x03\x04"):
        with decoding("workbook"):
            return _workbook_sheets(content)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnreadableError(
            "This table is not UTF-8 text. Save it as “CSV UTF-8” or as xlsx."
        ) from error
    with decoding("table"):
        return [_text_sheet(text, mark) for mark in DELIMITERS if mark == "," or mark in text]


def _text_sheet(text: str, delimiter: str) -> Sheet:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [_text(cell) for cell in row]) for row in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def _workbook_sheets(content: bytes) -> list[Sheet]:
    import openpyxl  # Slow to import, and rarely needed.

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
    check_limit(unpacked_bytes, MAX_TABLE_BYTES, "bytes in an unpacked workbook")
    workbook = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    return [list(_rows(sheet)) for sheet in workbook.worksheets if sheet.sheet_state == "visible"]


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """Only the filled cells are visited: formatting can stretch a sheet to a million rows."""
    rows: dict[int, dict[int, str]] = {}
    for (line, column), cell in sheet._cells.items():
        if column <= MAX_COLUMNS and (text := _text(cell.value)):
            rows.setdefault(line, {})[column] = text
    # A patient's cell that is merged down over several rows speaks for each of them.
    for merged in sheet.merged_cells.ranges:
        text = rows.get(merged.min_row, {}).get(merged.min_col, "")
        for line in rows.keys() & range(merged.min_row, merged.max_row + 1):
            rows[line][merged.min_col] = text
    for line, cells in sorted(rows.items()):
        yield line, [cells.get(column, "") for column in range(1, max(cells) + 1)]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value).strip()
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]
    return text[1:] if text.startswith(ESCAPED_STARTS) else text
