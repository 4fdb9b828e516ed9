"""Label tables, as people save them: a row a file, with whatever else is known of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.labels import CARCINOMA, folded, labels_for, pattern_named, squeezed
from urolens.pipeline.inputs.limits import MAX_TABLE_BYTES, check_limit
from urolens.pipeline.inputs.scale import is_plausible, typed_um
from urolens.pipeline.inputs.sheets import Sheet, possible_sheets

OF_PERSON = "group", "patient", "mrn", "subject", "participant"
HEADINGS = {
    "file": "file filename filepath path image imagename imagefile imagepath patch patchname tile "
    "imageid slide slidename slideid name",
    "label": "label labels class classname pattern gleasonpattern growthpattern gleason "
    "gleasongrade grade gleasonscore diagnosis groundtruth category",
    "group": " ".join(
        noun + ending
        for noun in (*OF_PERSON, "case", "accession", "specimen", "slide")
        for ending in ("", "id", "no", "nr", "num", "number", "code", "identifier", "name")
    ),
    "source": "source lab laboratory centre center hospital institution dataprovider cohort",
    "um_per_px": "umperpx umperpixel umpx umpixel mpp micronsperpixel pixelsize pixelsizeum "
    "pixelsizeumpx scale scaleumpx resolution resolutionumpx",
    "split": "split set subset partition",
    "instances": "instances",
}
"""The headings of each column, squeezed. Where a table has several, the first listed counts,
but for labels, where that is an error."""
MIXED_SCORE = re.compile(r"[3-5]\+[3-5]")
SPLITS = {
    **dict.fromkeys(("develop", "development", "dev", "train", "training"), "develop"),
    **dict.fromkeys(("val", "valid", "validation"), "develop"),
    **dict.fromkeys(("report", "test", "testing", "holdout", "heldout"), "report"),
}
MISSING = frozenset({"", "na", "nan", "none", "null"})
HEADER_SEARCH_ROWS = 50


@dataclass(frozen=True)
class LabelRow:
    """One row. `file` has forward slashes; `group` is the file where the table gives none."""

    line: int = field(compare=False)
    file: str
    label: str | None
    group: str
    source: str
    um_per_px: float | None
    split: str
    instances: str = ""
    """For training a segmenter: the picture of the file's nuclei."""


def read_label_table(content: bytes, classes: Sequence[str]) -> list[LabelRow]:
    """The rows of a CSV or xlsx file. UnreadableError names the line and value of a bad one.

    With no `classes`, labels are passed over.
    """
    (header_line, header), *body = _find_table(possible_sheets(content))
    columns = _columns(header)
    _check_headings(header, columns, header_line)
    if not classes:
        columns.pop("label", None)
    elif labelled := _label_columns(header, body, classes):
        columns["label"], *others = labelled
        if others:
            both = "” and “".join(header[index] for index in labelled)
            raise _bad(header_line, both, "could each be the label. Keep one, or rename the other")
    tick_columns = {} if "label" in columns else _tick_columns(header, classes)
    rows: dict[str, LabelRow] = {}
    spellings: dict[str, str] = {}
    for line, cells in body:
        if cells == header or _is_remark(cells):
            continue
        if any(cells[len(header) :]):
            raise _bad(line, cells[-1], "has no heading above it. Put quotes around any comma")
        cells = cells + [""] * len(header)
        values = {name: cells[index] for name, index in columns.items()}
        if tick_columns:
            ticks = {key: cells[index] for index, key in tick_columns.items()}
            values["label"] = _ticked_label(ticks, classes, line)
        # "P01" and "p01" are one patient, and must not end up on both sides of a split.
        for name, key in (("group", folded), ("source", squeezed)):
            if name in values:
                values[name] = spellings.setdefault(name + key(values[name]), values[name])
        row = _row(line, values, classes)
        if rows.setdefault(row.file, row) != row:
            raise _bad(line, row.file, f"is also on line {rows[row.file].line}, with other values")
    if not rows:
        raise UnreadableError("This table has headings but no rows.")
    return list(rows.values())


def cell_texts(table: Path) -> set[str]:
    """All that a CSV or xlsx file says, whatever it is a table of."""
    check_limit(table.stat().st_size, MAX_TABLE_BYTES, "bytes in a table")
    sheets = possible_sheets(table.read_bytes())
    return {cell for sheet in sheets for _, cells in sheet for cell in cells}


def _find_table(sheets: list[Sheet]) -> Sheet:
    """The rows from the header on. The header is the row in which most columns are recognised."""
    headers = [
        (len(columns), number, start)
        for number, sheet in enumerate(sheets)
        for start, (_, cells) in enumerate(sheet[:HEADER_SEARCH_ROWS])
        if "file" in (columns := _columns(cells))
    ]
    if not headers:
        raise UnreadableError(
            "This table has no column headed “file”. The columns that we read are "
            f"{', '.join(HEADINGS)}."
            if any(sheets)
            else "This table is empty."
        )
    count, number, start = max(headers, key=lambda header: header[0])
    if count > 1 and any(one[0] == count and one[1] != number for one in headers):
        raise UnreadableError("Several sheets of this workbook hold a label table. Keep one.")
    return sheets[number][start:]


def _is_remark(cells: list[str]) -> bool:
    """A comment, a rule, or a row of totals or of units."""
    first, *others = filter(None, cells)
    return (
        (first.startswith("#") and not others)
        or squeezed(first) in ("total", "totals", "grandtotal", "sum")
        or all(_heading(cell) in ("", "um", "umpx") for cell in cells)
    )


def _heading(cell: str) -> str:
    return squeezed(cell).replace("μ", "u")


def _columns(header: list[str]) -> dict[str, int]:
    unused = {_heading(cell): index for index, cell in enumerate(header)}
    columns = {}
    for name, headings in HEADINGS.items():
        if heading := next((one for one in headings.split() if one in unused), None):
            columns[name] = unused.pop(heading)
    return columns


def _check_headings(header: list[str], columns: dict[str, int], line: int) -> None:
    headings = [_heading(cell) for cell in header]
    for index in columns.values():
        if headings.count(headings[index]) > 1:
            raise _bad(line, header[index], "heads two columns. Keep one")


def _label_columns(header: list[str], body: Sheet, classes: Sequence[str]) -> list[int]:
    """Those that are headed as labels and hold a pattern or a score, unlike a free diagnosis.

    One that only says "carcinoma" counts where no other says more.
    """
    spelt = {
        index: {
            "score" if MIXED_SCORE.search(squeezed(text)) else pattern_named(text, classes)
            for _, cells in body
            for text in cells[index : index + 1]
        }
        for index, cell in enumerate(header)
        if _heading(cell) in HEADINGS["label"].split()
    }
    with_patterns = [index for index, labels in spelt.items() if labels - {None, CARCINOMA}]
    return with_patterns or [index for index, labels in spelt.items() if CARCINOMA in labels]


def _tick_columns(header: list[str], classes: Sequence[str]) -> dict[int, str]:
    """A column for each pattern, holding 1 or 0, as in SICAPv2."""
    named = {index: pattern_named(cell, classes) for index, cell in enumerate(header)}
    return {index: key for index, key in named.items() if key}


def _ticked_label(ticks: dict[str, str], classes: Sequence[str], line: int) -> str:
    """A column "cancer" speaks where no pattern is ticked, and its 0 is benign."""
    ticked = [key for key, cell in ticks.items() if _is_ticked(cell, line)]
    if CARCINOMA in ticked and set(ticked) & set(classes[1:]):
        ticked.remove(CARCINOMA)
    return " and ".join(ticked) or (classes[0] if ticks.get(CARCINOMA) else "")


def _is_ticked(cell: str, line: int) -> bool:
    if cell.casefold() in ("1", "1.0", "x", "yes", "true"):
        return True
    if cell.casefold() in ("", "0", "0.0", "no", "false"):
        return False
    raise _bad(line, cell, "is neither 1 nor 0")


def _row(line: int, values: dict[str, str], classes: Sequence[str]) -> LabelRow:
    if not values["file"]:
        raise _bad(line, next(filter(None, values.values()), ""), "stands in a row with no file")
    file, instances = (values.get(name, "").replace("\\", "/") for name in ("file", "instances"))
    given = {name: text for name, text in values.items() if squeezed(text) not in MISSING}
    label = pattern_named(given.get("label", ""), classes)
    if "label" in given and label is None:
        raise _bad(
            line, given["label"], f"is not one pattern out of {', '.join(labels_for(classes))}"
        )
    split = SPLITS.get(squeezed(given.get("split", "")), "")
    if "split" in given and not split:
        raise _bad(line, given["split"], "is not a split. Use develop or report")
    um_per_px = _scale(given["um_per_px"], line) if "um_per_px" in given else None
    group, source = given.get("group", file), given.get("source", "")
    return LabelRow(line, file, label, group, source, um_per_px, split, instances)


def _scale(text: str, line: int) -> float:
    number = typed_um(text)
    if not (number and is_plausible(number)):
        raise _bad(line, text, "is not a pixel size in µm, such as 0.5")
    return number


def _bad(line: int, value: str, problem: str) -> UnreadableError:
    return UnreadableError(f"Line {line} of the label table: “{value[:120]}” {problem}.")
