"""Long lists, a page at a time."""

import math

import streamlit as st


def choose_page(count: int, *, per_page: int, key: str) -> slice:
    """The part of a list to show. The control is drawn only where there are several pages."""
    pages = math.ceil(count / per_page)
    page = st.pagination(pages, key=key, persist_state="session") if pages > 1 else 1
    return slice((page - 1) * per_page, page * per_page)
