"""Tables for spreadsheets, in which users' text stays text."""

import codecs
import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from urolens.pipeline.files import writing_whole

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

Row = Mapping[str, object]


def csv_bytes(rows: Iterable[Row], columns: Sequence[str] | None = None) -> bytes:
    """UTF-8 CSV. Without `columns`, they are the rows' keys in order of appearance."""
    rows = list(rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, columns or list({key: None for row in rows for key in row}))
    writer.writerow({column: _inert(column) for column in writer.fieldnames})
    writer.writerows({key: _inert(value) for key, value in row.items()} for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def csv_for_excel(rows: Iterable[Row], columns: Sequence[str] | None = None) -> bytes:
    """Without a byte-order mark, Excel would garble µ and κ."""
    return codecs.BOM_UTF8 + csv_bytes(rows, columns)


def write_csv(path: Path, rows: Iterable[Row], columns: Sequence[str] | None = None) -> None:
    with writing_whole(path) as file:
        file.write(csv_bytes(rows, columns))


def _inert(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
