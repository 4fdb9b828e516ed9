"""What `app.py` hands to Streamlit."""

import os
import secrets
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace
from functools import cache
from typing import NoReturn
from urllib.parse import quote

import streamlit as st
from filelock import FileLock, Timeout
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from urolens import workspace
from urolens.cases.database import StorageError
from urolens.cases.store import NotFoundError
from urolens.gpus import claim_gpus
from urolens.pipeline.errors import UroLensError
from urolens.server import pictures, report, texts, transfers
from urolens.server.access import AccessGuard, Policy
from urolens.server.uploads import receive_upload
from urolens.server.urls import PLOTLY_SCRIPT, STATIC_FOLDER, api_url, prefix
from urolens.settings import Settings


def routes() -> list[BaseRoute]:
    return [
        Route(api_url("uploads"), receive_upload, methods=["POST"]),
        *pictures.routes(),
        *report.routes(),
        *texts.routes(),
        *transfers.routes(),
        Route(api_url("plotly.min.js"), lambda _request: FileResponse(PLOTLY_SCRIPT)),
        Mount(api_url("static"), _RevalidatedFiles(directory=STATIC_FOLDER)),
    ]


class _RevalidatedFiles(StaticFiles):
    """Else a browser may keep running the scripts of an earlier release."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def middleware() -> list[Middleware]:
    return [Middleware(AccessGuard, policy=_policy())]


def explain_error(_request: Request, error: Exception) -> Response:
    statuses: dict[type[Exception], int] = {NotFoundError: 404, StorageError: 507}
    return JSONResponse({"error": str(error)}, statuses.get(type(error), 422))


EXCEPTION_HANDLERS = {UroLensError: explain_error}


@asynccontextmanager
async def lifespan(_app: st.App) -> AsyncIterator[None]:
    """Own the data folder, clear away what a crash left, and take up unfinished jobs."""
    with ExitStack() as held:
        try:
            space = workspace.current()
            held.enter_context(FileLock(space.store.lock_file, timeout=0))
            space.store.sweep()
            claim_gpus()
        except Timeout:
            _stop("Another UroLens is using this data folder. Use that one, or pass --data-dir.")
        except UroLensError as error:
            _stop(str(error))
        space.jobs.start()
        print(
            f"\n  UroLens is at {_link()}\n  Cases are kept in {space.store.folder}\n", flush=True
        )
        if space.settings.open_browser:
            threading.Thread(target=webbrowser.open, args=[_link()], daemon=True).start()
        try:
            yield
        finally:
            space.jobs.stop()


def _stop(reason: str) -> NoReturn:
    """An exception here would be printed as a traceback."""
    print(f"urolens: {reason}", file=sys.stderr, flush=True)
    os._exit(1)


@cache
def _policy() -> Policy:
    settings = Settings.from_environment()
    address = st.get_option("server.address") or ""
    policy = Policy(address, prefix(), settings.public_url, settings.token)
    if policy.needs_token and not policy.token:
        return replace(policy, token=secrets.token_urlsafe(24))
    return policy


def _link() -> str:
    policy = _policy()
    everywhere = policy.address in ("", "0.0.0.0", "::")
    host = (
        "localhost"
        if everywhere
        else f"[{policy.address}]"
        if ":" in policy.address
        else policy.address
    )
    own = f"http://{host}:{st.get_option('server.port')}{policy.prefix}"
    link = (policy.public_url.rstrip("/") or own) + "/"
    return f"{link}?token={quote(policy.token)}" if policy.token else link
