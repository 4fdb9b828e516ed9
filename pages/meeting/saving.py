"""Keep a view for meetings and reports."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item, View, new_identifier
from urolens.cases.views import editing_views

MAX_CAPTION_LENGTH = 200
SAVED = "View saved with the case."


def save_view(view: View) -> None:
    store = workspace.current().store
    with editing_views(store, store.get(Item, view.item_id).case_id) as views:
        views.append(view.model_copy(update={"id": new_identifier(), "suggested": False}))


def save_view_button(view: View, key: str) -> None:
    """Ask for a caption, and add the view to its case."""
    saved_count = st.session_state.get(f"{key}-saved", 0)
    # A new key closes the popover and empties its form.
    popover = st.popover("Save view", icon=":material/bookmark:", key=f"{key}-{saved_count}")
    with popover, st.form(f"{key}-{saved_count}-form", border=False, width=340):
        caption = st.text_input("Caption", view.caption, max_chars=MAX_CAPTION_LENGTH)
        if st.form_submit_button("Save", type="primary"):
            save_view(view.model_copy(update={"caption": caption.strip()}))
            st.session_state[f"{key}-saved"] = saved_count + 1
            st.toast(SAVED, icon=":material/bookmark:")
            st.rerun()
