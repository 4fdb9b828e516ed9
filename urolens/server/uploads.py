"""Stream a batch of files to disk.

The body is one line of JSON, a `Manifest`, and then the files' bytes end to end. With the sizes
known first, a batch that is too large is refused at once, and one that breaks off is noticed.
"""

import shutil
from collections.abc import AsyncIterator
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from urolens import workspace
from urolens.cases.database import StorageError
from urolens.cases.intake import Order, staging
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.limits import MAX_FILE_BYTES, check_limit

MAX_UPLOAD_FILES = 20_000
MAX_MANIFEST_BYTES = 8 * 2**20
RESERVE_BYTES = 64 * 2**20
"""Kept free on the disk, so that corrections can still be saved."""


class Upload(BaseModel):
    name: str
    """With its folders, where a folder was dropped."""
    size: int = Field(ge=0)


class Manifest(BaseModel):
    order: Order
    files: list[Upload]


async def receive_upload(request: Request) -> Response:
    """Answers with the case and its new items once they are safely stored."""
    space, body = workspace.current(), _Body(request.stream())
    try:
        manifest = Manifest.model_validate_json(await body.line())
    except ValidationError:
        raise UnreadableError("The upload does not start with a valid list of files.") from None
    _check_size(manifest, free_bytes=shutil.disk_usage(space.store.folder).free)
    with staging(space.store) as folder:
        for upload in manifest.files:
            with _place(folder, upload.name).open("xb") as file:
                async for chunk in body.take(upload.size):
                    await run_in_threadpool(file.write, chunk)
        items = await run_in_threadpool(space.take_in, folder, manifest.order)
    return JSONResponse({"case_id": items[0].case_id, "item_ids": [item.id for item in items]})


def _check_size(manifest: Manifest, *, free_bytes: int) -> None:
    sizes = [upload.size for upload in manifest.files]
    check_limit(len(sizes), MAX_UPLOAD_FILES, "files in one upload")
    check_limit(max(sizes, default=0), MAX_FILE_BYTES, "bytes in one file")
    if sum(sizes) + RESERVE_BYTES > free_bytes:
        raise StorageError(
            f"The disk is too full: these files need {sum(sizes) / 1e6:,.0f} MB, and "
            f"{max(free_bytes - RESERVE_BYTES, 0) / 1e6:,.0f} MB can be used."
        )


def _place(folder: Path, name: str) -> Path:
    """A new path inside `folder`. Files of one name from different places are all kept."""
    relative = PurePosixPath(name.replace("\\", "/"))
    path = folder / relative
    if "\0" in name or not relative.name or folder not in path.resolve().parents:
        raise UnreadableError("A file's name points outside the upload.")
    copies = 1
    while path.exists():
        copies += 1
        path = path.with_stem(f"{relative.stem} ({copies})")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


class _Body:
    """A request's chunks, read by line or by count."""

    def __init__(self, chunks: AsyncIterator[bytes]) -> None:
        self._chunks, self._unread = chunks, b""

    async def line(self) -> bytes:
        while b"\n" not in self._unread:
            check_limit(len(self._unread), MAX_MANIFEST_BYTES, "or more bytes of file names")
            self._unread += await self._more()
        line, _, self._unread = self._unread.partition(b"\n")
        return line

    async def take(self, size: int) -> AsyncIterator[bytes]:
        while size:
            chunk = self._unread or await self._more()
            taken, self._unread = chunk[:size], chunk[size:]
            size -= len(taken)
            yield taken

    async def _more(self) -> bytes:
        try:
            return await anext(self._chunks)
        except (ClientDisconnect, StopAsyncIteration):
            raise UnreadableError("The upload broke off. Nothing of it was kept.") from None
