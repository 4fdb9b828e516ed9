"""Case files and labels stream through here: Streamlit's own widgets would hold them in memory."""

import shutil
from collections.abc import Generator
from urllib.parse import quote

from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import BaseRoute, Route

from urolens import workspace
from urolens.cases.database import StorageError
from urolens.cases.intake import staging
from urolens.cases.records import Case
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.limits import MAX_FILE_BYTES, check_limit
from urolens.reports.formats import CASE_FILE_SUFFIX, file_name
from urolens.server.uploads import RESERVE_BYTES
from urolens.server.urls import api_url


def routes() -> list[BaseRoute]:
    return [
        Route(case_file_url("{case_id}"), send_case_file),
        Route(labels_url("{case_id}"), send_labels),
        Route(import_url(), receive_case_file, methods=["POST"]),
    ]


def case_file_url(case_id: str, *, originals: bool = False) -> str:
    return api_url(f"cases/{case_id}/file") + ("?originals=yes" if originals else "")


def labels_url(case_id: str) -> str:
    return api_url(f"cases/{case_id}/labels")


def import_url() -> str:
    return api_url("imports")


def send_case_file(request: Request) -> Response:
    from urolens.cases.transfer.packing import pack_case  # The first page needs no decoder.

    store, case_id = workspace.current().store, request.path_params["case_id"]
    originals = request.query_params.get("originals") == "yes"
    chunks = pack_case(store, case_id, originals=originals)
    ending = (" WITH ORIGINAL FILES" if originals else "") + CASE_FILE_SUFFIX
    return _download(chunks, file_name(store.get(Case, case_id).alias, ending))


def send_labels(request: Request) -> Response:
    from urolens.cases.transfer.labels import pack_labels

    space = workspace.current()
    case = space.store.get(Case, request.path_params["case_id"])
    return _download(pack_labels(space.library, space.store.items(case.id)), "labels.zip")


def _download(chunks: Generator[bytes, None, None], name: str) -> Response:
    return StreamingResponse(
        chunks,
        media_type="application/octet-stream",
        headers={
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
            "Cache-Control": "no-store",
            "Content-Encoding": "identity",  # Or Streamlit would spend minutes on gzip.
        },
        background=BackgroundTask(chunks.close),  # A cancelled download leaves no scratch file.
    )


async def receive_case_file(request: Request) -> Response:
    """The body is the file. Answers with the new case once it is safely stored."""
    from urolens.cases.transfer.unpacking import import_case

    store, length = workspace.current().store, request.headers.get("content-length", "")
    if not length.isdecimal() or "transfer-encoding" in request.headers:
        raise UnreadableError("The upload does not state its length.")
    check_limit(int(length), MAX_FILE_BYTES, "bytes in a case file")
    if 2 * int(length) + RESERVE_BYTES > shutil.disk_usage(store.folder).free:
        raise StorageError("The disk is too full: an import needs twice the file’s size.")
    with staging(store) as folder:
        with (folder / "case").open("xb") as file:
            try:
                async for chunk in request.stream():
                    await run_in_threadpool(file.write, chunk)
            except ClientDisconnect:
                raise UnreadableError("The upload broke off. Nothing of it was kept.") from None
        case = await run_in_threadpool(import_case, store, folder / "case")
    return JSONResponse({"case_id": case.id})
