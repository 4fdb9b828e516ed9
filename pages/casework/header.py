"""A case's title and what can be done with it as a whole."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case, Item
from urolens.cases.transfer.labels import labelled_boxes
from urolens.pages.casework.dialogs import delete_case, rename_case
from urolens.pages.exports.controls import export_controls
from urolens.pages.meeting.conclusions import show_conclusion
from urolens.pages.widgets.summary import status_html
from urolens.pages.widgets.text import errors_as_messages, heading
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.scoring import summarise_specimen
from urolens.server.transfers import labels_url

SECTIONS = ("Results", "Saved views")
ACTIONS = ("Present", "Add images", "Rename", "Delete")


def show_header(case: Case) -> str:
    """Returns the one of SECTIONS that is open."""
    with st.container(horizontal=True, vertical_alignment="center"):
        heading(case.alias)
        section = st.segmented_control(
            "Show",
            SECTIONS,
            default=SECTIONS[0],
            required=True,
            key=f"section-{case.id}",
            label_visibility="collapsed",
        )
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


def show_specimen_summary(items: Sequence[Item]) -> None:
    """One line for each organ that has opinions on several slides, with the doubts about any."""
    for organ in ORGANS.values():
        slides = [item for item in items if item.organ is organ and item.is_slide]
        summaries = [item.summary for item in slides if item.summary and item.summary.has_opinion]
        if len(summaries) > 1 and not any(item.held_back for item in slides):
            label = f"{organ.name} specimen, from {len(summaries)} of {len(slides)} slides"
            label += ", with your corrections" if any(item.is_corrected for item in slides) else ""
            doubts = "".join(
                f'<p class="ul-reason ul-uncertain">{escape(f"{item.title}: {reason}")}</p>'
                for item in slides
                if item.summary and item.summary.status != "graded"
                for reason in item.summary.reasons
            )
            is_sure = len(summaries) == len(slides) and not doubts
            st.html(
                f'<section class="ul-opinion"><header><span class="ul-label">{label}</span>'
                f"{status_html('graded' if is_sure else 'uncertain')}</header>"
                f"{escape(summarise_specimen(organ, summaries))}{doubts}</section>"
            )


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
