"""A control shows what is stored, and never a state of its own."""

import streamlit as st


def show_stored(key: str, stored: object) -> str:
    """Returns `key`, for the widget. Another window may have changed it, or a save failed."""
    if st.session_state.get(key) != stored:
        st.session_state[key] = stored
    return key
