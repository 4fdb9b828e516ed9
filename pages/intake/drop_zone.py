"""Files and folders go from the browser straight to the upload route, never into memory."""

from collections.abc import Callable

import streamlit as st

from urolens.cases.intake import Order
from urolens.pages.widgets.components import component_beside
from urolens.server.urls import api_url

_drop_zone = component_beside(__file__)


def drop_zone(
    order: Order, *, prompt: str, hint: str, key: str, on_stored: Callable[[str, list[str]], None]
) -> None:
    """`on_stored` gets the ids of the case and of its new items, before the page runs again."""

    def pass_on() -> None:
        if stored := st.session_state[key]["stored"]:
            on_stored(stored["case_id"], stored["item_ids"])

    data = {"url": api_url("uploads"), "order": order.model_dump(), "prompt": prompt, "hint": hint}
    _drop_zone(key=key, data=data, on_stored_change=pass_on)
