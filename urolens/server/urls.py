"""Where our routes are. Streamlit leaves custom routes outside its base path, so we add it."""

import streamlit as st


def prefix() -> str:
    """Such as `/urolens`, or empty."""
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def api_url(path: str = "") -> str:
    """The address of `uploads`, `static/...` or `items/<id>/...`, from the host's root."""
    return f"{prefix()}/api/{path}".rstrip("/")
