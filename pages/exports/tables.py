"""Download cases as a table: a row a slide, a case, or a field with its tree features."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from urolens import workspace
from urolens.cohort.tables import RowKind, cohort_table
from urolens.pages.widgets.text import errors_as_messages, small
from urolens.reports.formats import file_name
from urolens.tables import TABLE_SUFFIXES, ExplainedTable

ROWS: dict[RowKind, str] = {
    "slide": "A row a slide",
    "case": "A row a case",
    "field": "A row a field, with its tree features",
}


@st.fragment
@errors_as_messages()
def table_controls(
    case_ids: Sequence[str], title: str, *, has_trees: bool, key: str, organ_key: str = ""
) -> None:
    """The model's values beside the corrected ones, as the cases are when a button is clicked."""
    kinds = [kind for kind in ROWS if has_trees or kind != "field"]
    rows = st.radio("Table", kinds, format_func=ROWS.__getitem__, key=f"{key}-rows")
    named = rows != "case" and st.checkbox("Include the original file names", key=f"{key}-names")
    if named:
        small("File names may identify a patient.")
    store = workspace.current().store
    make = partial(cohort_table, store, case_ids, rows, organ_key=organ_key, file_names=named)
    if rows != "field":
        _offer(make, f"{title} by {rows}", key)
    elif st.button("Measure the trees", icon=":material/hub:", key=f"{key}-measure"):
        bar = st.progress(0.0, "Finding the nuclei. Images that are finished are kept.")

        def show(done: int, total: int) -> None:
            bar.progress(min(done / total, 1), f"{done:,} of {total:,} fields")

        table = make(on_progress=show)
        bar.empty()
        _offer(lambda: table, f"{title} tree features", key)


def _offer(make: Callable[[], ExplainedTable], title: str, key: str) -> None:
    with st.container(horizontal=True):
        for suffix, label in TABLE_SUFFIXES.items():
            st.download_button(
                label,
                partial(_file, make, suffix),
                file_name(title, suffix),
                key=key + suffix,
                icon=":material/download:",
                on_click="ignore",
            )
    small("The Excel file explains each column on a second sheet.")


def _file(make: Callable[[], ExplainedTable], suffix: str) -> bytes:
    return make().file(suffix)
