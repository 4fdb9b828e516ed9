"""Where our routes are. Streamlit leaves custom routes outside its base path, so we add it."""

from importlib.resources import files
from pathlib import Path

import streamlit as st

STATIC_FOLDER = Path(__file__).resolve().parent.parent / "static"
VIEWER_SCRIPT = STATIC_FOLDER / "openseadragon" / "openseadragon.min.js"
PLOTLY_SCRIPT = str(files("plotly") / "package_data" / "plotly.min.js")


def prefix() -> str:
    """Such as `/urolens`, or empty."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def api_url(path: str = "") -> str:
    """The address of `uploads`, `static/...` or `items/<id>/...`, from the host's root."""
    return f"{prefix()}/api/{path}".rstrip("/")
