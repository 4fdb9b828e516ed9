"""Renaming and deleting. Nothing is deleted before the clinician confirms it."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case, Item
from urolens.pages.widgets.controls import open_case
from urolens.pages.widgets.text import errors_as_messages, literal

LONGEST_ALIAS = 120
ALIAS_HELP = "Meetings and exports show the alias, so leave out names and record numbers."


@st.dialog("Rename the case")
@errors_as_messages()
def rename_case(case: Case) -> None:
    with st.form("rename", border=False):
        alias = st.text_input("Alias", case.alias, max_chars=LONGEST_ALIAS, required=True)
        st.caption(ALIAS_HELP)
        if st.form_submit_button("Rename", type="primary") and alias.strip():
            with workspace.current().store.editing(Case, case.id) as stored:
                stored.alias = alias.strip()
            st.rerun()


@st.dialog("Delete this case?")
@errors_as_messages()
def delete_case(case: Case) -> None:
    if _confirmed(f"“{case.alias}” will be removed with its images, results, notes and views."):
        workspace.current().delete(Case, case.id)
        st.switch_page("cases.py")


@st.dialog("Remove this image?")
@errors_as_messages()
def delete_item(item: Item) -> None:
    if _confirmed(f"“{item.title}” will be removed with its result, notes and views."):
        workspace.current().delete(Item, item.id)
        open_case(item.case_id)


def _confirmed(warning: str) -> bool:
    st.markdown(literal(warning))
    st.caption("This cannot be undone. Files in the slide folder stay where they are.")
    with st.container(horizontal=True):
        confirmed = st.button("Delete", type="primary")
        if st.button("Keep"):
            st.rerun()
    return confirmed
