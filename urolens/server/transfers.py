"""Cases, labels and models stream through here: Streamlit's widgets would hold them in memory."""

import shutil
from collections.abc import AsyncIterator, Generator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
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
from urolens.cases.store import NotFoundError
from urolens.catalogue import model_folder, open_model
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.limits import MAX_FILE_BYTES, check_limit
from urolens.reports.formats import CASE_FILE_SUFFIX, MODEL_FILE_SUFFIX, file_name
from urolens.server.uploads import RESERVE_BYTES
from urolens.server.urls import api_url


def routes() -> list[BaseRoute]:
    return [
        Route(case_file_url("{case_id}"), send_case_file),
        Route(labels_url("{case_id}"), send_labels),
        Route(import_url(), receive_case_file, methods=["POST"]),
        Route(geojson_url("{item_id}"), receive_geojson, methods=["POST"]),
        Route(model_file_url(), send_model_file),
        Route(model_file_url(), receive_model_file, methods=["POST"]),
    ]


def case_file_url(case_id: str, *, originals: bool = False) -> str:
    return api_url(f"cases/{case_id}/file") + ("?originals=yes" if originals else "")


def labels_url(case_id: str) -> str:
    return api_url(f"cases/{case_id}/labels")


def import_url() -> str:
    return api_url("imports")


def geojson_url(item_id: str) -> str:
    return api_url(f"items/{item_id}/geojson")


def model_file_url(name: str = "") -> str:
    """With no name, where a model's file is sent to."""
    return api_url("model-file") + (f"?name={quote(name, safe='')}" if name else "")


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


def send_model_file(request: Request) -> Response:
    from urolens.learning.sharing import pack_model

    models_dir = workspace.current().settings.models_dir
    if not (folder := model_folder(request.query_params.get("name", ""), models_dir)):
        raise NotFoundError("No model was named.")
    model = open_model("", folder)
    model.verify()
    title = f"{model.card.name} {model.card.task} {model.card.version}"
    return _download(pack_model(model), file_name(title, MODEL_FILE_SUFFIX))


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
    """Answers with the new case once it is safely stored."""
    from urolens.cases.transfer.unpacking import import_case

    async with _receiving(request) as file:
        case = await run_in_threadpool(import_case, workspace.current().store, file)
    return JSONResponse({"case_id": case.id})


async def receive_geojson(request: Request) -> Response:
    """Its corrections replace the slide's."""
    from urolens.cases.geojson import apply_geojson

    item_id = request.path_params["item_id"]
    async with _receiving(request) as file:
        await run_in_threadpool(apply_geojson, workspace.current(), item_id, file)
    return JSONResponse({"item_id": item_id})


async def receive_model_file(request: Request) -> Response:
    """Answers with the model's organ and folder."""
    from urolens.cases.library import in_viewer
    from urolens.learning.sharing import import_model

    models_dir = workspace.current().settings.models_dir
    async with _receiving(request) as file:
        organ, name = await run_in_threadpool(partial(in_viewer, import_model, file, models_dir))
    return JSONResponse({"organ": organ, "model": name})


@asynccontextmanager
async def _receiving(request: Request) -> AsyncIterator[Path]:
    """The body as a file, alone in a folder that goes afterwards."""
    store, length = workspace.current().store, request.headers.get("content-length", "")
    if not length.isdecimal() or "transfer-encoding" in request.headers:
        raise UnreadableError("The upload does not state its length.")
    check_limit(int(length), MAX_FILE_BYTES, "bytes in a file to import")
    if 2 * int(length) + RESERVE_BYTES > shutil.disk_usage(store.folder).free:
        raise StorageError("The disk is too full: an import needs twice the file’s size.")
    with staging(store) as folder:
        with (folder / "received").open("xb") as file:
            try:
                async for chunk in request.stream():
                    await run_in_threadpool(file.write, chunk)
            except ClientDisconnect:
                raise UnreadableError("The upload broke off. Nothing of it was kept.") from None
        yield folder / "received"
