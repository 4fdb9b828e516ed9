"""Components that run in the browser: each is a script beside the module that mounts it."""

from pathlib import Path

import streamlit as st
from streamlit.components.v2.types import ComponentRenderer


def component_beside(module_file: str) -> ComponentRenderer:
    """It is drawn in the page itself, so style.css applies."""
    script = Path(module_file).with_suffix(".js")
    return st.components.v2.component(
        f"urolens_{script.stem}", js=script.read_text(encoding="utf-8"), isolate_styles=False
    )
