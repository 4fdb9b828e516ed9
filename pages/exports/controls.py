"""Export cases as reports or as a case file, and import a colleague's."""

from functools import partial

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case, Meeting
from urolens.pages.exports.tables import table_controls
from urolens.pages.widgets.components import component_beside
from urolens.pages.widgets.controls import open_case
from urolens.pages.widgets.text import literal, small
from urolens.reports.formats import CASE_FILE_SUFFIX, DECK, FORMATS, HTML, PDF, Format, file_name
from urolens.server.transfers import case_file_url, import_url

ICONS = {DECK: "co_present", PDF: "picture_as_pdf", HTML: "language"}

_importer = component_beside(__file__)


def export_controls(subject: Case | Meeting) -> None:
    """Each file is made when its button is clicked, from the cases as they are then."""
    title = subject.alias if isinstance(subject, Case) else subject.title
    case_ids = [subject.id] if isinstance(subject, Case) else subject.case_ids
    key = f"export-{subject.id}"
    space = workspace.current()
    items = [item for case_id in case_ids for item in space.store.items(case_id)]
    if problem := next(filter(None, map(space.library.problem_with_file, items)), ""):
        st.warning(literal(f"Some pictures will be missing. {problem}"), icon=":material/warning:")
    with st.container(horizontal=True):
        for form in FORMATS.values():
            st.download_button(
                form.name,
                partial(_report, form, subject),
                file_name(title, form.suffix),
                form.media_type,
                key=f"{key}{form.suffix}",
                icon=f":material/{ICONS[form]}:",
                on_click="ignore",
                disabled=not case_ids,
            )
    if len(case_ids) == 1 and not problem:
        _case_file_control(case_ids[0], key)
    if cases := list(workspace.current().store.cases_with_items(case_ids)):
        has_trees = any(item.organ.has_trees for _, items in cases for item in items)
        with st.expander("Tables", type="compact"):
            table_controls(case_ids, title, has_trees=has_trees, key=f"{key}-table")


def import_control() -> None:
    """Opens the case once it is stored."""
    if stored := import_file("Choose a case file", CASE_FILE_SUFFIX, import_url()):
        open_case(stored["case_id"])


def import_file(label: str, suffix: str, url: str) -> dict[str, str] | None:
    """Send a file to a route. For one run, this returns the route's answer."""
    data = {"label": label, "suffix": suffix, "url": url}
    state = _importer(key=f"import{suffix}", data=data, on_stored_change=lambda: None)
    return dict(state["stored"]) if state["stored"] else None


def _report(form: Format, subject: Case | Meeting) -> bytes:
    return form.export(workspace.current().library, subject)


def _case_file_control(case_id: str, key: str) -> None:
    is_busy = any(item.is_busy for item in workspace.current().store.items(case_id))
    with st.container(horizontal=True, vertical_alignment="center"):
        button = st.container(width="content")
        originals = st.checkbox("With the original files", key=f"{key}-originals")
    button.link_button(
        "Case file",
        case_file_url(case_id, originals=originals),
        icon=":material/folder_zip:",
        disabled=is_busy,
    )
    if originals:
        st.warning("Their names, labels and scanner metadata may identify the patient.")
    elif is_busy:
        small("The case file can be made once the analysis has ended.")
    else:
        small("For a colleague’s UroLens. No file names, labels or scanner metadata.")
