"""Import a case file. Nothing in it is trusted, and either all of it is kept or none."""

import math
import shutil
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from PIL.Image import DecompressionBombError
from pydantic import BaseModel

from urolens.cases import results
from urolens.cases.intake import move_durably, staging
from urolens.cases.records import Case, Item, new_identifier
from urolens.cases.store import Store
from urolens.cases.transfer import contents
from urolens.cases.transfer.checks import check_case, check_item, require
from urolens.cases.transfer.contents import Header, Manifest, Results
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.archives import unpack
from urolens.pipeline.inputs.formats import format_of
from urolens.pipeline.inputs.limits import MAX_FILE_BYTES, check_limit
from urolens.pipeline.inputs.slides import open_slide

MAX_MANIFEST_BYTES = 100 * 10**6
MAX_RESULTS_BYTES = 10**9
"""The results of a whole glass, covered in tissue, take half of this."""
NOT_A_CASE_FILE = "This is not a UroLens case file. Slides and pictures go into a new case."

Part = TypeVar("Part", bound=BaseModel)


def import_case(store: Store, path: Path) -> Case:
    """A new case with fresh ids, so that a file can never overwrite what is here."""
    check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes in a case file")
    if format_of(path) != "zip":
        raise UnreadableError(NOT_A_CASE_FILE)
    with staging(store) as scratch:
        unpacked, blobs = scratch / "unpacked", scratch / "blobs"
        unpack(path, unpacked)
        manifest = _read_manifest(unpacked / contents.MANIFEST)
        case, items = manifest.case, manifest.items
        check_case(case, items)
        folders = [unpacked / contents.item_folder(position) for position in range(len(items))]
        for position, (item, folder) in enumerate(zip(items, folders, strict=True)):
            found = _read(Results, folder / contents.RESULTS, MAX_RESULTS_BYTES, "the results")
            check_item(item, found, [view for view in case.views or [] if view.item_id == item.id])
            _check_image(item, folder / contents.IMAGE_FOLDER / item.source)
            _set_aside(found, blobs / str(position))
        _renew(case, items)
        _keep(store, case, items, folders, blobs)
    return case


def _read_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise UnreadableError(NOT_A_CASE_FILE)
    header = _read(Header, path, MAX_MANIFEST_BYTES, "its record")
    if header.format_version > contents.FORMAT_VERSION:
        raise UnreadableError(
            "This case file is from a later release of UroLens. Update to open it."
        )
    return _read(Manifest, path, MAX_MANIFEST_BYTES, "its record")


def _read(kind: type[Part], path: Path, limit_bytes: int, what: str) -> Part:
    require(path.is_file(), what)
    check_limit(path.stat().st_size, limit_bytes, f"bytes in {what}")
    content, part = path.read_bytes(), None
    # Pydantic passes on what the decoders of arrays and pictures raise.
    with suppress(ValueError, EOFError, OSError, MemoryError, DecompressionBombError):
        part = kind.model_validate_json(content)
    require(part, what)
    assert part is not None
    return part


def _check_image(item: Item, path: Path) -> None:
    if item.geometry:
        require(path.is_file(), "an image")
        with open_slide(path, item.stated_scale.um_per_px if item.stated_scale else None) as slide:
            same_scale = math.isclose(slide.um_per_px, item.geometry.scale.um_per_px, rel_tol=1e-4)
            require(slide.size_px == item.geometry.size_px and same_scale, "an image")


def _set_aside(found: Results, folder: Path) -> None:
    """On disk, so that memory holds one image's results at a time."""
    blobs = {} if found.thumbnail is None else results.thumbnail_blob(found.thumbnail)
    if found.layout is not None and found.readings is not None:
        blobs |= results.layout_blob(found.layout)
        blobs |= results.readings_blob(found.readings, first_field=0)
    if found.evidence:
        blobs |= results.evidence_blob(found.evidence)
    folder.mkdir(parents=True)
    for name, content in blobs.items():
        (folder / name).write_bytes(content)


def _renew(case: Case, items: list[Item]) -> None:
    fresh = {item.id: new_identifier() for item in items}
    case.id = new_identifier()
    case.suggested_for = [fresh[item_id] for item_id in case.suggested_for if item_id in fresh]
    for view in case.views or []:
        view.id, view.item_id = new_identifier(), fresh[view.item_id]
    for item in items:
        item.id, item.case_id, item.model_folder = fresh[item.id], case.id, ""


def _keep(store: Store, case: Case, items: list[Item], folders: list[Path], blobs: Path) -> None:
    try:
        for item, folder in zip(items, folders, strict=True):
            image = folder / contents.IMAGE_FOLDER
            for file in [path for path in image.rglob("*") if path.is_file()]:
                move_durably(file, store.item_folder(item.id) / file.relative_to(image))
        with store.transaction():
            store.add(case)
            for position, item in enumerate(items):
                store.add(item)
                set_aside = (blobs / str(position)).iterdir()
                store.put_blobs(item.id, {path.name: path.read_bytes() for path in set_aside})
    except BaseException:
        for item in items:
            shutil.rmtree(store.item_folder(item.id), ignore_errors=True)
        raise
