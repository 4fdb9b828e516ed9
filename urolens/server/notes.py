"""Save notes as they are typed. A Streamlit widget loses them if the next click leaves the page."""

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from urolens import workspace
from urolens.cases.records import Item
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.limits import check_limit
from urolens.server.urls import api_url

MAX_EDIT_BYTES = 10**6


class _Edit(BaseModel):
    before: str
    after: str


def routes() -> list[Route]:
    return [Route(notes_url("{item_id}"), _receive, methods=["PUT"])]


def notes_url(item_id: str) -> str:
    return api_url(f"items/{item_id}/notes")


async def _receive(request: Request) -> Response:
    body = b""
    async for chunk in request.stream():
        body += chunk
        check_limit(len(body), MAX_EDIT_BYTES, "or more bytes of notes")
    try:
        edit = _Edit.model_validate_json(body)
    except ValidationError:
        raise HTTPException(400) from None
    await run_in_threadpool(_save, request.path_params["item_id"], edit)
    return Response(status_code=204)


def _save(item_id: str, edit: _Edit) -> None:
    with workspace.current().store.editing(Item, item_id) as item:
        if item.notes not in (edit.before, edit.after):
            raise UroLensError("These notes were changed in another window. Copy yours and reload.")
        item.notes = edit.after
