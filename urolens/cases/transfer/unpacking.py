"""Import a case file. Nothing in it is trusted, and either all of it is kept or none."""

import json
import shutil
from pathlib import Path

from urolens import blobs
from urolens.cases import viewing
from urolens.cases.intake import staging
from urolens.cases.library import in_viewer
from urolens.cases.records import Case, Item, new_identifier
from urolens.cases.store import Store
from urolens.cases.transfer import contents
from urolens.cases.transfer.checks import check_case, check_item, reading, require
from urolens.cases.transfer.contents import Header, Manifest
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.files import move_durably
from urolens.pipeline.inputs.archives import unpack
from urolens.pipeline.inputs.formats import format_of
from urolens.pipeline.inputs.limits import MAX_FILE_BYTES, check_limit
from urolens.upgrade.cases import FORMAT_VERSION, case_file_blobs, upgrade_records

MAX_MANIFEST_BYTES = 100 * 10**6
NOT_A_CASE_FILE = "This is not a UroLens case file. Slides and pictures go into a new case."


def import_case(store: Store, path: Path) -> Case:
    """A new case with fresh ids, so that a file can never overwrite what is here."""
    check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes in a case file")
    if format_of(path) != "zip":
        raise UnreadableError(NOT_A_CASE_FILE)
    with staging(store) as scratch:
        unpack(path, scratch)
        manifest = _read_manifest(scratch / contents.MANIFEST)
        case, items = manifest.case, manifest.items
        check_case(case, items)
        folders = [scratch / contents.item_folder(position) for position in range(len(items))]
        for item, folder in zip(items, folders, strict=True):
            stored = _read_blobs(manifest.format_version, item, folder)
            check_item(item, stored, [view for view in case.views if view.item_id == item.id])
            _check_image(item, folder / contents.IMAGE_FOLDER / item.source)
            # On disk, so that memory holds one image's results at a time.
            (folder / contents.RESULTS).write_bytes(blobs.encode(stored))
        _renew(case, items)
        _keep(store, case, items, folders)
    return case


def _read_manifest(path: Path) -> Manifest:
    """With its records in today's format."""
    if not path.is_file():
        raise UnreadableError(NOT_A_CASE_FILE)
    check_limit(path.stat().st_size, MAX_MANIFEST_BYTES, "bytes in its record")
    with reading("its record"):
        content = json.loads(path.read_bytes())
        version = Header.model_validate(content).format_version
        if version > FORMAT_VERSION:
            raise UnreadableError(
                "This case file is from a later release of UroLens. Update to open it."
            )
        upgrade_records(version, [content["case"]], content["items"], [])
        return Manifest.model_validate_json(json.dumps(content))


def _read_blobs(version: int, item: Item, folder: Path) -> dict[str, bytes]:
    for file in folder.glob("*"):
        check_limit(file.stat().st_size, blobs.MAX_BYTES, "bytes in the results")
    with reading("the results"):
        return case_file_blobs(version, item.model_dump(mode="json"), folder)


def _check_image(item: Item, path: Path) -> None:
    if item.geometry:
        require(path.is_file() and in_viewer(viewing.is_image_of, path, item), "an image")


def _renew(case: Case, items: list[Item]) -> None:
    fresh = {item.id: new_identifier() for item in items}
    case.id = new_identifier()
    for view in case.views:
        view.id, view.item_id = new_identifier(), fresh[view.item_id]
    for item in items:
        item.id, item.case_id, item.model_folder = fresh[item.id], case.id, ""
        item.linked_file = item.wanted_model = None


def _keep(store: Store, case: Case, items: list[Item], folders: list[Path]) -> None:
    try:
        for item, folder in zip(items, folders, strict=True):
            image = folder / contents.IMAGE_FOLDER
            for file in [path for path in image.rglob("*") if path.is_file()]:
                move_durably(file, store.item_folder(item.id) / file.relative_to(image))
        with store.transaction():
            store.add(case)
            for item, folder in zip(items, folders, strict=True):
                store.add(item)
                store.put_blobs(item.id, blobs.decode((folder / contents.RESULTS).read_bytes()))
    except BaseException:
        for item in items:
            shutil.rmtree(store.item_folder(item.id), ignore_errors=True)
        raise
