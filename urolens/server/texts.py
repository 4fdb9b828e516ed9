"""Notes, comments and conclusions, saved as they are typed.

A Streamlit widget loses its text if the next click leaves the page, and knows no other window.
"""

from collections.abc import Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from urolens import workspace
from urolens.cases.conclusions import conclusion_text, record_conclusion
from urolens.cases.records import Case, Item
from urolens.pipeline.inputs.limits import check_limit
from urolens.server.urls import api_url

MAX_EDIT_BYTES = 10**6
CONFLICT = 409

Address = Mapping[str, str]
Body = TypeVar("Body", bound=BaseModel)


class _Edit(BaseModel):
    before: str
    after: str


def routes() -> list[Route]:
    case = "{case_id}"
    urls = notes_url("{item_id}"), comment_url(case), conclusion_url(case, "{occasion}")
    return [Route(url, _answer, methods=["GET", "PUT"]) for url in urls]


def notes_url(item_id: str) -> str:
    return api_url(f"items/{item_id}/notes")


def comment_url(case_id: str) -> str:
    return api_url(f"cases/{case_id}/comment")


def conclusion_url(case_id: str, occasion: str) -> str:
    return api_url(f"cases/{case_id}/conclusions/{occasion}")


async def _answer(request: Request) -> Response:
    """With the text as it is stored now. An edit of any other text is refused as a conflict."""
    edit = await read_body(request, _Edit) if request.method == "PUT" else None
    text = await run_in_threadpool(_exchange, request.path_params, edit)
    status = CONFLICT if edit and text != edit.after else 200
    return JSONResponse({"text": text}, status, {"Cache-Control": "no-store"})


async def read_body(request: Request, kind: type[Body]) -> Body:
    body = b""
    async for chunk in request.stream():
        body += chunk
        check_limit(len(body), MAX_EDIT_BYTES, "or more bytes of text")
    try:
        return kind.model_validate_json(body)
    except ValidationError:
        raise HTTPException(400) from None


def _exchange(address: Address, edit: _Edit | None) -> str:
    if edit is None:
        return _load(address)
    with workspace.current().store.transaction():
        if _load(address) == edit.before:
            _save(address, edit.after)
        return _load(address)


def _load(address: Address) -> str:
    store = workspace.current().store
    if "item_id" in address:
        return store.get(Item, address["item_id"]).notes
    case = store.get(Case, address["case_id"])
    return conclusion_text(case, address["occasion"]) if "occasion" in address else case.comment


def _save(address: Address, text: str) -> None:
    store = workspace.current().store
    if "item_id" in address:
        with store.editing(Item, address["item_id"]) as item:
            item.notes = text
    elif "occasion" in address:
        record_conclusion(store, address["case_id"], address["occasion"], text)
    else:
        with store.editing(Case, address["case_id"]) as case:
            case.comment = text
