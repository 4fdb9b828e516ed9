"""What every page says while the server does not answer."""

import streamlit as st

from urolens.pages.widgets.components import component_beside

MESSAGE = (
    "UroLens has stopped, or cannot be reached. What was saved is safe. Start it again with "
    "“urolens”, and this page will carry on by itself."
)

_watch = component_beside(__file__)


def watch_connection() -> None:
    with st.container(key="connection"):
        _watch(data=MESSAGE)
