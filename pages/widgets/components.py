"""Put our JavaScript on the page: a module under urolens/static, or a script beside a widget."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer

from urolens.pipeline.errors import UroLensError
from urolens.server.urls import api_url

# Streamlit runs this from a blob, against which no relative address resolves.
_LOADER = """
export default async function (component) {
  const { mount } = await import(new URL(component.data.loader, location.href));
  return mount(component);
}
"""
_component = st.components.v2.component("urolens_module", js=_LOADER)

Actions = Mapping[str, Callable[..., str | None]]


@dataclass
class _Inbox:
    """How far one component's actions have been done. Streamlit may run two scripts at once."""

    done: int = 0
    notice: dict[str, str] | None = None
    lock: Lock = field(default_factory=Lock)


def mount(module: str, content: Mapping[str, Any], *, key: str, actions: Actions) -> None:
    """Build the default class of static/`module`.js once, and update it with `content` each run.

    What it sends by name is passed to that one of `actions`, as keywords, before the next run: each
    once, and in order. It shows what an action returns or raises, as it may be filling the screen.
    """
    inbox: _Inbox = st.session_state.setdefault(f"{key}-inbox", _Inbox())
    data = {
        "loader": api_url("static/viewer/mount.js"),
        "module": module,
        "content": content,
        "done": inbox.done,
        "notice": inbox.notice,
    }
    _component(key=key, data=data, on_actions_change=partial(_perform, actions, key, inbox))
    inbox.notice = None


def saved_text(label: str, url: str, text: str) -> None:
    """A box that the browser saves to `url` as it is typed in."""
    mount("text/text-box", {"label": label, "url": url, "text": text}, key=url, actions={})


def _perform(actions: Actions, key: str, inbox: _Inbox) -> None:
    with inbox.lock:
        for sent in st.session_state[key]["actions"]:
            if sent["id"] <= inbox.done:
                continue
            try:
                if text := actions[sent["name"]](**sent["details"]):
                    inbox.notice = {"text": text, "kind": "done"}
            except UroLensError as error:
                inbox.notice = {"text": str(error), "kind": "problem"}
            except Exception:
                inbox.done = sent["id"]  # Else it would come again, and block all that follow.
                raise
            inbox.done = sent["id"]


def component_beside(module_file: str) -> ComponentRenderer:
    """The script beside a module. It is drawn in the page itself, so style.css applies."""
    script = Path(module_file).with_suffix(".js")
    return st.components.v2.component(
        f"urolens_{script.stem}", js=script.read_text(encoding="utf-8"), isolate_styles=False
    )
