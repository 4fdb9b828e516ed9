"""A case's report, saved as it is filled in. Every answer is the whole form as it now stands.

Through Streamlit, an entry would be lost if the next click left the page.
"""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, validate_call
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from urolens import workspace
from urolens.cases.signout import editing, grouping
from urolens.pipeline.errors import UroLensError
from urolens.server.report_form import describe_form
from urolens.server.texts import read_body
from urolens.server.urls import api_url

_checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
_ON_STORE: dict[str, Callable[..., None]] = {
    action.__name__: _checked(action)
    for action in (
        editing.enter,
        editing.confirm,
        editing.answer_finding,
        editing.settle_earlier,
        editing.settle_outdated,
        editing.give_overall_score,
    )
}
_ON_WORKSPACE: dict[str, Callable[..., None]] = {
    action.__name__: _checked(action)
    for action in (grouping.join, grouping.split, grouping.name_site, grouping.report_by)
}


class _Edits(BaseModel):
    edits: list[tuple[str, dict[str, Any]]]
    """Each is a function's name and its keywords. All are kept, or none."""


def routes() -> list[Route]:
    return [Route(report_url("{case_id}"), _answer, methods=["POST"])]


def report_url(case_id: str) -> str:
    return api_url(f"cases/{case_id}/report")


async def _answer(request: Request) -> Response:
    edits = await read_body(request, _Edits)
    content = await run_in_threadpool(_exchange, request.path_params["case_id"], edits)
    return JSONResponse(content, headers={"Cache-Control": "no-store"})


def _exchange(case_id: str, asked: _Edits) -> dict[str, object]:
    space, problem = workspace.current(), ""
    try:
        if asked.edits:  # Only to look must not wait for a writer.
            with space.store.transaction():
                for name, details in asked.edits:
                    _perform(space, name, details)
    except UroLensError as error:
        problem = str(error)
    return {"form": describe_form(space.store, case_id), "problem": problem}


def _perform(space: workspace.Workspace, name: str, details: dict[str, Any]) -> None:
    if name not in _ON_STORE | _ON_WORKSPACE:
        raise HTTPException(400)
    try:
        if name in _ON_STORE:
            _ON_STORE[name](space.store, **details)
        else:
            _ON_WORKSPACE[name](space, **details)
    except ValidationError:
        raise HTTPException(400) from None
