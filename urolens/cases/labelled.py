"""The labels of an upload that is a lab's check of a model."""

from dataclasses import replace
from pathlib import Path

from urolens.cases.records import Item, Scale
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.organs import Organ

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")


def find_labelled(folder: Path, organ: Organ) -> dict[Path, Example]:
    """By the folder's label tables or, with none, by its class folders."""
    tables = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in TABLE_SUFFIXES and not path.name.startswith((".", "~$"))
    ]
    examples = [one for one in find_examples(tables or [folder], organ.classes) if one.label]
    if not examples:
        names = ", ".join(organ.classes)
        raise UnreadableError(f"No patch has a label. Add a table, or use folders named {names}.")
    if not all(one.path.is_file() and folder in one.path.resolve().parents for one in examples):
        raise UnreadableError("The label table names something that is not an uploaded file.")
    # A group's name is often a patient's number, and only sameness is needed.
    numbers: dict[str, int] = {}
    return {
        one.path.resolve(): replace(one, group=str(numbers.setdefault(one.group, len(numbers))))
        for one in examples
    }


def apply_label(item: Item, example: Example) -> None:
    item.own_opinion = item.blind_opinion = str(example.label)
    item.group = example.group
    if example.um_per_px:
        item.stated_scale = Scale(um_per_px=example.um_per_px, origin="entered")
