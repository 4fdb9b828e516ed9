"""A case's title and what can be done with it as a whole."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case
from urolens.cases.transfer.labels import labelled_boxes
from urolens.pages.casework.dialogs import delete_case, rename_case
from urolens.pages.exports.controls import export_controls
from urolens.pages.meeting.conclusions import show_conclusion
from urolens.pages.widgets.controls import show_stored
from urolens.pages.widgets.text import errors_as_messages, heading
from urolens.server.transfers import labels_url

SECTIONS = ("Results", "Report", "Saved views")
ACTIONS = ("Present", "Add images", "Rename", "Delete")


def show_header(case: Case) -> str:
    """Returns the one of SECTIONS that is open."""
    with st.container(horizontal=True, vertical_alignment="center"):
        heading(case.alias)
        section = _choose_section(case)
        with st.container(width="content"):
            _export_menu(case)
        action = st.menu_button("Case", ACTIONS, key=f"menu-{case.id}")
    if action == "Present":
        st.switch_page("present.py", query_params={"case": case.id})
    elif action == "Add images":
        st.switch_page("upload.py", query_params={"case": case.id})
    elif action == "Rename":
        rename_case(case)
    elif action == "Delete":
        delete_case(case)
    if case.is_lab_check:
        query = {"case": case.id}
        st.page_link("lab_check.py", label="This check’s scores and errors", query_params=query)
    for occasion, conclusion in case.conclusions.items():
        if conclusion.text.strip():
            show_conclusion(case, occasion)
    return section


def _choose_section(case: Case) -> str:
    """It is in the address, so that a link, a reload and Back all find it."""
    offered = [name for name in SECTIONS if not (case.is_lab_check and name == "Report")]
    section = next((name for name in offered if name == st.query_params.get("show")), offered[0])
    key = show_stored(f"section-{case.id}", section)
    st.segmented_control(
        "Show",
        offered,
        required=True,
        key=key,
        label_visibility="collapsed",
        on_change=lambda: st.query_params.update(show=st.session_state[key]),
    )
    return section


@st.fragment
@errors_as_messages()
def _export_menu(case: Case) -> None:
    menu = st.popover("Export", icon=":material/download:", key="export", on_change="rerun")
    if not menu.open:
        return
    space = workspace.current()
    items = space.store.items(case.id)
    with menu:
        export_controls(case)
        st.link_button(
            "Your labels, for training",
            labels_url(case.id),
            help="Relabelled fields and patches with your opinion, as `urolens train` reads them.",
            disabled=not any(any(labelled_boxes(space.library, item)) for item in items),
        )
