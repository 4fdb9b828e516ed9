"""Put our JavaScript on the page: a module under urolens/static, or a script beside a widget."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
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


def mount(module: str, content: Mapping[str, Any], *, key: str, actions: Actions) -> None:
    """Build the default class of static/`module`.js once, and update it with `content` each run.

    What it sends by name is passed to that one of `actions`, as keywords, before the next run.
    The component shows what the action returns or raises, as it may be filling the screen.
    """
    callbacks: dict[str, Any] = {
        f"on_{name}_change": partial(_perform, action, key, name)
        for name, action in actions.items()
    }
    data = {
        "loader": api_url("static/viewer/mount.js"),
        "module": module,
        "content": content,
        "notice": st.session_state.pop(f"{key}-notice", None),
    }
    _component(key=key, data=data, **callbacks)


def saved_text(label: str, url: str, text: str) -> None:
    """A box that the browser saves to `url` as it is typed in."""
    mount("text/text-box", {"label": label, "url": url, "text": text}, key=url, actions={})


def _perform(action: Callable[..., str | None], key: str, name: str) -> None:
    try:
        text, kind = action(**st.session_state[key][name]), "done"
    except UroLensError as error:
        text, kind = str(error), "problem"
    # The time makes each outcome new data, so the component is updated even if nothing changed.
    st.session_state[f"{key}-notice"] = {"text": text, "kind": kind, "time": time.time()}


def component_beside(module_file: str) -> ComponentRenderer:
    """The script beside a module. It is drawn in the page itself, so style.css applies."""
    script = Path(module_file).with_suffix(".js")
    return st.components.v2.component(
        f"urolens_{script.stem}", js=script.read_text(encoding="utf-8"), isolate_styles=False
    )
