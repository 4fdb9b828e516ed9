"""A lab's own data: folders of slides or patches, class sub-folders and label tables."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.discovery import find_inputs
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.labels import CARCINOMA, folded, pattern_named
from urolens.pipeline.inputs.limits import MAX_TABLE_BYTES, check_limit
from urolens.pipeline.inputs.regions import regions_beside
from urolens.pipeline.inputs.scale import ScaleOrigin
from urolens.pipeline.inputs.tables import LabelRow, read_label_table

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
FOLDER_TABLES = ("labels.csv", "labels.xlsx")


def find_examples(
    paths: Iterable[Path],
    classes: Sequence[str],
    um_per_px: float | None = None,
    prefer_scale: ScaleOrigin | None = None,
) -> list[Example]:
    """The examples that files, folders and label tables hold, each file once.

    A folder with a `labels.csv` or `labels.xlsx` stands for that table. `um_per_px` serves where
    a table gives no scale.
    """
    examples: dict[Path, Example] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise UnreadableError("One of the files or folders that were named does not exist.")
        table = next((path / name for name in FOLDER_TABLES if (path / name).is_file()), path)
        if table.is_file() and table.suffix.lower() in TABLE_SUFFIXES:
            examples |= {one.path.resolve(): one for one in _from_table(table, classes, um_per_px)}
            continue
        for one in find_in_folders(path, classes, um_per_px):
            examples.setdefault(one.path.resolve(), one)
    if not examples:
        raise UnreadableError("No slide or patch was found there.")
    return [
        replace(
            one, regions=regions_beside(one.path), classes=tuple(classes), prefer_scale=prefer_scale
        )
        for one in examples.values()
    ]


def find_in_folders(
    top: Path, classes: Sequence[str], um_per_px: float | None = None
) -> list[Example]:
    """Every input under a folder, with the label of its class folder if it has one."""
    label_in = cache(lambda folder: _folder_label(folder, top, classes))
    return [
        Example(file, um_per_px, label_in(file.parent), str(file)) for file in find_inputs([top])
    ]


def _from_table(table: Path, classes: Sequence[str], um_per_px: float | None) -> list[Example]:
    check_limit(table.stat().st_size, MAX_TABLE_BYTES, "bytes in a table")
    examples = []
    index = cache(_by_name)
    for row in read_label_table(table.read_bytes(), classes):
        file = table.parent / row.file
        if not file.exists():
            file = _only_match(row, index(table.parent))
        group = str(file) if row.group == row.file else row.group
        scale = row.um_per_px or um_per_px
        examples.append(Example(file, scale, row.label, group, row.source, row.split))
    return examples


def _by_name(folder: Path) -> dict[str, set[Path]]:
    """The inputs under a folder, by path and by name, each with and without its extension."""
    index = defaultdict(set)
    for file in find_inputs([folder]):
        for name in (file.relative_to(folder).as_posix(), file.name):
            index[folded(name)].add(file)
            index[folded(name.removesuffix(file.suffix))].add(file)
    return index


def _only_match(row: LabelRow, index: dict[str, set[Path]]) -> Path:
    matches = index.get(folded(row.file), set())
    if len(matches) != 1:
        problem = f"could be any of {len(matches)} files" if matches else "was not found"
        raise UnreadableError(
            f"Line {row.line} of the label table: “{row.file}” {problem} in the table's folder."
        )
    return next(iter(matches))


def _folder_label(folder: Path, top: Path, classes: Sequence[str]) -> str | None:
    """The pattern after which the nearest folder, up to `top`, is named, or else CARCINOMA."""
    labels = [
        _label_of(one, classes) for one in (folder, *folder.parents) if one.is_relative_to(top)
    ]
    named = filter(None, labels)
    nearest = next(named, None)
    if nearest == CARCINOMA:
        return next((one for one in named if one in classes[1:]), CARCINOMA)
    return nearest


def _label_of(folder: Path, classes: Sequence[str]) -> str | None:
    label = pattern_named(folder.name, classes)
    # Folders 3, 4 and 5 are patterns by themselves, but patients among 1, 2 and 6.
    if label and folder.name.isdigit() and None in _labels_in(folder.parent, classes):
        return None
    # "Prostate cancer" is the name of a study if it holds a benign folder.
    if label == CARCINOMA and classes[0] in _labels_in(folder, classes):
        return None
    return label


def _labels_in(folder: Path, classes: Sequence[str]) -> set[str | None]:
    names = next(os.walk(folder))[1]
    return {pattern_named(name, classes) for name in names if not name.startswith(".")}
