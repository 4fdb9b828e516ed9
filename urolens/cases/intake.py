"""Bring files into a case: moved from an upload, or left where they are in the slide folder."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import BaseModel, field_validator

from urolens.cases.database import storage_error
from urolens.cases.labelled import apply_label, find_labelled
from urolens.cases.records import Case, Identifier, Item, Scale
from urolens.cases.store import Store
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.files import move_durably, writing_whole
from urolens.pipeline.inputs.archives import unpack
from urolens.pipeline.inputs.discovery import find_inputs, only_slide_in
from urolens.pipeline.inputs.formats import format_of
from urolens.pipeline.inputs.multifile import slide_files
from urolens.pipeline.inputs.regions import is_geojson, regions_beside
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.review import Review

UNPACKED = ".unpacked"

Grouping = Literal["", "named", "numbered"]


class Order(BaseModel):
    """What the clinician chose for a batch of files."""

    organ: str
    case_id: Identifier | None = None
    """None starts a new case."""
    alias: str = ""
    case_per_folder: Grouping = ""
    """Start a case for each sub-folder, with its name as the alias or with a number."""
    model: str = ""
    """The name of one of the lab's own model folders."""
    specimen: str = ""
    fallback_scale: Scale | None = None
    held_back: bool = False
    labelled: bool = False
    """The files are class folders, or patches with a label table, for a lab check."""

    @field_validator("organ")
    @classmethod
    def _known_organ(cls, organ: str) -> str:
        if organ not in ORGANS:
            raise ValueError("unknown organ")
        return organ


@contextmanager
def staging(store: Store) -> Iterator[Path]:
    """A folder for files on their way in. Whatever is still in it at the end is removed."""
    try:
        with TemporaryDirectory(dir=store.incoming) as folder:
            yield Path(folder)
    except OSError as error:
        raise storage_error(error) from None


def take_in(store: Store, folder: Path, order: Order) -> list[Item]:
    """Move all inputs of a staging folder into cases: all of them, or none."""
    for archive in [path for path in find_inputs([folder]) if _is_archive(path)]:
        _unpack_in_place(archive)
    labelled = find_labelled(folder, ORGANS[order.organ]) if order.labelled else {}
    parts_of = {main: _parts(main) for main in map(_main_file, labelled)} or _group_files(folder)
    regions = {} if labelled else _pair_regions(parts_of, folder)
    names = [_dropped_name(main, folder) for main in parts_of]
    cases = _cases_for(store, order, names)
    items = [
        _item(case, order, name, source=name.name) for case, name in zip(cases, names, strict=True)
    ]
    for item, example in zip(items, labelled.values(), strict=False):
        apply_label(item, example)
    try:
        for item, (main, parts) in zip(items, parts_of.items(), strict=True):
            if main in regions:
                _keep_regions(store, item, regions[main])
            for part in parts:
                move_durably(part, store.item_folder(item.id) / part.relative_to(main.parent))
        return _record(store, [] if order.case_id else cases, items)
    except BaseException:
        for item in items:
            shutil.rmtree(store.item_folder(item.id), ignore_errors=True)
        raise


def link_in(store: Store, paths: Sequence[Path], order: Order) -> list[Item]:
    """Add files where they lie. Deleting the case leaves them alone."""
    shared = Path(os.path.commonpath([path.parent for path in paths]))
    top = shared.parent if order.case_per_folder else shared
    names = [path.relative_to(top) for path in paths]
    cases = _cases_for(store, order, names)
    items = [
        _item(case, order, name, source=str(path.resolve()))
        for case, name, path in zip(cases, names, paths, strict=True)
    ]
    for item, path in zip(items, paths, strict=True):
        if regions := regions_beside(path):
            _keep_regions(store, item, regions)
    return _record(store, [] if order.case_id else cases, items)


def specimen_of(items: Sequence[Item], organ_key: str) -> str:
    """The kind of specimen that a case holds of an organ, which later images share."""
    kinds = [item.review.specimen for item in items if item.organ_key == organ_key]
    return next(filter(None, reversed(kinds)), "")


def _group_files(folder: Path) -> dict[Path, list[Path]]:
    """Each input's main file, with all of its files."""
    parts_of = {main: _parts(main) for main in map(_main_file, find_inputs([folder]))}
    taken = {part for parts in parts_of.values() for part in parts}
    # A loose file was chosen by hand, so even a document gets its message.
    loose = [path for path in sorted(folder.iterdir()) if path.is_file() and path not in taken]
    if not parts_of and not loose:
        raise UnreadableError("There is no slide or picture among these files.")
    return parts_of | {path: [path] for path in loose}


def _pair_regions(parts_of: dict[Path, list[Path]], folder: Path) -> dict[Path, Path]:
    """Each image's GeoJSON, which is then no input. One without an image gets its message."""
    files = [path for path in sorted(folder.rglob("[!.]*")) if is_geojson(path)]
    images = [main for main in parts_of if ".json" not in main.suffixes and not is_geojson(main)]
    pairs = {main: found for main in images if (found := regions_beside(main))}
    for file in set(files) - set(pairs.values()):
        beside = [path for path in (*images, *files) if path.parent == file.parent]
        if len(beside) == 2 and beside[0] in images and beside[0] not in pairs:
            pairs[beside[0]] = file
    parts_of |= {file: [file] for file in files}
    for file in pairs.values():
        parts_of.pop(file, None)
    return pairs


def _keep_regions(store: Store, item: Item, file: Path) -> None:
    """They are applied once the slide's scale and fields are known."""
    store.item_folder(item.id).mkdir(exist_ok=True)
    with file.open("rb") as source, writing_whole(store.regions_path(item)) as copy:
        shutil.copyfileobj(source, copy)


def _dropped_name(path: Path, folder: Path) -> Path:
    """With the folders that tell it from its namesakes. An archive counts as a folder."""
    return Path(*(part.removesuffix(f".zip{UNPACKED}") for part in path.relative_to(folder).parts))


def _cases_for(store: Store, order: Order, names: Sequence[Path]) -> list[Case]:
    """The case of each input."""
    if order.case_id:
        return [store.get(Case, order.case_id)] * len(names)
    alias = order.alias.strip()
    if not order.case_per_folder:
        return [_new_case(alias, order)] * len(names)
    folders = _case_folders(names)
    cases = {}
    for number, folder in enumerate(dict.fromkeys(folders), start=1):
        if order.case_per_folder == "named":
            cases[folder] = _new_case(f"{alias} {folder}".strip(), order)
        else:
            cases[folder] = _new_case(f"{alias} {number}" if alias else "", order)
    return [cases[folder] for folder in folders]


def _case_folders(names: Sequence[Path]) -> list[str]:
    """Each input's folder, just below those that all share. A loose file stands for itself."""
    shared = len(Path(os.path.commonpath([name.parent for name in names])).parts)
    if all(len(name.parts) == shared + 1 for name in names) and shared:
        shared -= 1  # There is no sub-folder, so this is one patient's.
    return [name.parts[shared] for name in names]


def _new_case(alias: str, order: Order) -> Case:
    case = Case(alias=alias, is_lab_check=order.labelled)
    case.alias = alias or f"Case {case.id[:4].upper()}"
    return case


def _item(case: Case, order: Order, name: Path, *, source: str) -> Item:
    return Item(
        case_id=case.id,
        title="",
        original_name=name.as_posix(),
        source=source,
        organ_key=order.organ,
        model_folder=order.model,
        fallback_scale=order.fallback_scale,
        review=Review(specimen=order.specimen),
        held_back=order.held_back,
    )


def _record(store: Store, new_cases: Sequence[Case], items: list[Item]) -> list[Item]:
    with store.transaction():
        for case in {case.id: case for case in new_cases}.values():
            store.add(case)
        for case_id, of_case in groupby(items, key=lambda item: item.case_id):
            earlier = store.items(case_id)
            with store.editing(Case, case_id) as stored:
                for item in of_case:
                    item.review.specimen = item.review.specimen or specimen_of(
                        earlier, item.organ_key
                    )
                    stored.images_added += 1
                    item.title = f"Image {stored.images_added}"
                    store.add(item)
    return items


def _is_archive(path: Path) -> bool:
    return path.is_file() and format_of(path) == "zip"


def _unpack_in_place(archive: Path) -> None:
    """An archive that is refused, or holds no image, stays an input and gets its message later."""
    folder = archive.with_name(archive.name + UNPACKED)
    with suppress(UnreadableError):
        unpack(archive, folder)
        if find_inputs([folder]):
            archive.unlink()
            return
    shutil.rmtree(folder, ignore_errors=True)


def _main_file(path: Path) -> Path:
    return only_slide_in(path) if path.is_dir() else path


def _parts(main: Path) -> list[Path]:
    """All files of a slide. One whose index is faulty comes alone, and gets its message later."""
    try:
        return [part for part in slide_files(main) if part.is_file()]
    except UnreadableError:
        return [main]
