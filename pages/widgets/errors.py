"""Show a problem that the user can act on as a message, and carry on with the page."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from urolens.pages.widgets.text import literal
from urolens.pipeline.errors import UroLensError


@contextmanager
def errors_as_messages() -> Iterator[None]:
    """Also a decorator. Fragments and dialogs rerun by themselves, so each needs its own."""
    try:
        yield
    except UroLensError as error:
        st.error(literal(str(error)), icon=":material/error:")
