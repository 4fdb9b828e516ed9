"""The labels of an upload that is a lab's check of a model."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath

from urolens.cases.records import Item, Scale
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.datasets import find_examples, find_in_folders
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.labels import folded, labels_for
from urolens.pipeline.inputs.tables import cell_texts
from urolens.pipeline.organs import Organ

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")
RESULT_HEADINGS = {"status", "reason", "opinion"}
"""A table of our own results has a column of labels too, but they are the model's."""


def find_labelled(folder: Path, organ: Organ) -> dict[Path, Example]:
    """Every image in a folder, with the label that a table or else its class folder gives it."""
    by_path = {one.path.resolve(): one for one in find_in_folders(folder, organ.classes)}
    tables = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in TABLE_SUFFIXES and not path.name.startswith((".", "~$"))
    ]
    if any(one.label for one in by_path.values()):
        known = {folded(name) for path in by_path for name in (path.name, path.stem)}
        tables = [table for table in tables if _is_about(table, known)]
    for one in find_examples(tables, organ.classes) if tables else []:
        if (in_folder := by_path.get(one.path.resolve())) is None:
            raise UnreadableError("The label table names something that is not an uploaded file.")
        by_path[one.path.resolve()] = replace(one, label=one.label or in_folder.label)
    examples = list(by_path.values())
    if not any(one.label for one in examples):
        names = ", ".join(labels_for(organ.classes))
        raise UnreadableError(f"No patch has a label. Add a table, or use folders named {names}.")
    # A group's name is often a patient's number, and only sameness is needed.
    numbers: dict[str, int] = {}
    return {
        one.path.resolve(): replace(one, group=str(numbers.setdefault(one.group, len(numbers))))
        for one in examples
    }


def _is_about(table: Path, names: set[str]) -> bool:
    """Whether a table beside class folders names any of their images, or is only a stray."""
    if table.stem.casefold() == "labels":
        return True
    try:
        cells = cell_texts(table)
    except UnreadableError:
        return False
    # A bare number in some other table is no name, even if a file is called so.
    named = {folded(PureWindowsPath(cell).name) for cell in cells if not cell.isdigit()}
    return bool(named & names) and not cells >= RESULT_HEADINGS


def apply_label(item: Item, example: Example) -> None:
    item.own_opinion = item.blind_opinion = example.label or ""
    item.group = example.group
    if example.um_per_px:
        item.fallback_scale = Scale(um_per_px=example.um_per_px, origin="entered")
        item.prefer_scale = None
