"""Write a case file, a chunk at a time."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from urolens import blobs
from urolens.cases import history, results, viewing
from urolens.cases.conclusions import conclusions_for
from urolens.cases.intake import staging
from urolens.cases.library import Library, in_viewer
from urolens.cases.records import Case, Item
from urolens.cases.signout.text import plain_text
from urolens.cases.signout.totals import sign_outs
from urolens.cases.store import Store
from urolens.cases.transfer import contents
from urolens.cases.transfer.contents import Manifest
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.archives import CHUNK_BYTES
from urolens.pipeline.inputs.discovery import only_slide_in
from urolens.pipeline.inputs.multifile import slide_files
from urolens.pipeline.summary import RESEARCH_NOTICE
from urolens.upgrade.cases import FORMAT_VERSION

NO_COPY = "pixels.tif"
LOCAL_FIELDS = {"model_folder": "", "linked_file": None, "wanted_model": None}
WITHOUT_ORIGINALS = (
    "It holds NO ORIGINAL FILES: the tissue pixels were written afresh, without file names, label "
    "images, macro images or scanner metadata. The alias, report, notes and captions are as typed."
)
WITH_ORIGINALS = (
    "It holds the ORIGINAL FILES, with their names, label images, macro images and scanner "
    "metadata. These may identify the patient."
)


def pack_case(
    store: Store, case_id: str, *, originals: bool = False
) -> Generator[bytes, None, None]:
    """The file's bytes. What can be foreseen to fail is refused before the first of them."""
    with store.transaction():
        case, items = store.get(Case, case_id), store.items(case_id)
    for item in items:
        _check_ready(store, item)
    return _chunks(store, case, items, originals)


def _chunks(
    store: Store, case: Case, items: list[Item], originals: bool
) -> Generator[bytes, None, None]:
    pipe, packed = Pipe(), []
    with ZipFile(pipe, "w") as archive, staging(store) as scratch:
        holds = WITH_ORIGINALS if originals else WITHOUT_ORIGINALS
        about = f"A case to import into UroLens.\n\n{holds}\n\n{RESEARCH_NOTICE}\n"
        _add_text(archive, contents.README, about)
        _add_text(archive, contents.REPORT, _report_text(case, items))
        yield pipe.drain()
        for position, listed in enumerate(items):
            folder = contents.item_folder(position)
            with store.transaction():
                item = store.get(Item, listed.id)
                _check_ready(store, item)
                found = store.blobs(item.id)
            for local in (history.BLOB, results.TREES_BLOB):
                found.pop(local, None)
            archive.writestr(ZipInfo(f"{folder}/{contents.RESULTS}"), blobs.encode(found))
            item, files = _original(store, item) if originals else _cleaned(store, item, scratch)
            packed.append(item.model_copy(update=LOCAL_FIELDS))
            for name, path in files.items():
                for _ in _add_file(archive, f"{folder}/{contents.IMAGE_FOLDER}/{name}", path):
                    yield pipe.drain()
        manifest = Manifest(
            format="urolens-case",
            format_version=FORMAT_VERSION,
            holds_originals=originals,
            case=case,
            items=packed,
        )
        _add_text(archive, contents.MANIFEST, manifest.model_dump_json(indent=1))
    yield pipe.drain()


def _report_text(case: Case, items: list[Item]) -> str:
    concluded = [f"CONCLUSION: {one.occasion}\n{one.text}\n" for one in conclusions_for(case, None)]
    return "\n".join([plain_text(sign_outs(case, items)), *concluded])


def _check_ready(store: Store, item: Item) -> None:
    if item.is_busy:
        raise UroLensError(f"{item.title} is still being analysed. Wait for it, or cancel it.")
    if item.geometry and (item.is_linked or not store.source_path(item).exists()):
        Library(store).slide(item)


def _cleaned(store: Store, item: Item, scratch: Path) -> tuple[Item, dict[str, Path]]:
    """The record without what names the patient, and the rewritten image if there is one."""
    changes: dict[str, Any] = {"original_name": "", "source": NO_COPY}
    if item.geometry:
        changes["stated_scale"] = item.geometry.scale
    try:
        key = Library(store).slide(item).key
    except UroLensError:
        if item.geometry:
            raise
        return item.model_copy(update=changes), {}  # It never opened, and its summary says why.
    copy = in_viewer(viewing.write_clean_copy, key, store.source_path(item), scratch)
    changes |= {"source": copy.name, "scene": None, "crop_px": None}
    return item.model_copy(update=changes), {copy.name: copy}


def _original(store: Store, item: Item) -> tuple[Item, dict[str, Path]]:
    """Under their own names, but without the folders in which they lie on this machine."""
    main = store.source_path(item)
    if not item.geometry:
        parts = [main] if main.is_file() else []
    else:
        main = only_slide_in(main) if main.is_dir() else main
        parts = slide_files(main)
    files = {part.relative_to(main.parent).as_posix(): part for part in parts}
    return item.model_copy(update={"source": main.name}), files


def _add_text(archive: ZipFile, name: str, text: str) -> None:
    archive.writestr(ZipInfo(name), text, ZIP_DEFLATED, compresslevel=1)


def _add_file(archive: ZipFile, name: str, path: Path) -> Iterator[None]:
    """Pauses after each chunk. A bare ZipInfo leaves out the file's date."""
    with path.open("rb") as file, archive.open(ZipInfo(name), "w", force_zip64=True) as member:
        while chunk := file.read(CHUNK_BYTES):
            member.write(chunk)
            yield


class Pipe:
    """A file that cannot seek, so that ZipFile never goes back to what was already sent."""

    def __init__(self) -> None:
        self._unsent: list[bytes] = []

    def write(self, chunk: bytes, /) -> int:
        self._unsent.append(chunk)
        return len(chunk)

    def drain(self) -> bytes:
        chunks, self._unsent = self._unsent, []
        return b"".join(chunks)

    def flush(self) -> None: ...

    def close(self) -> None: ...
