"""Pick slides from the folder named at start-up. They are read in place, never copied."""

from pathlib import Path

import streamlit as st

from urolens import workspace
from urolens.cases.intake import Order
from urolens.cases.records import Item
from urolens.pages.widgets.text import counted, small
from urolens.pipeline.inputs.discovery import find_inputs

LISTING_KEPT_S = 30


def browse_slides(top: Path, order: Order) -> list[Item]:
    """The new items, in the one run in which slides are added."""
    by_folder = list_slides(top)
    if not by_folder:
        st.info("The slide folder holds no slide or picture.")
        return []
    if order.case_per_folder:
        return _add_cohort(top, by_folder, order)
    folder = next(iter(by_folder))
    if len(by_folder) > 1:
        folder = st.selectbox("Folder", list(by_folder), format_func=lambda name: f"/{name}")
    names = st.multiselect("Slides", by_folder[folder], placeholder="Choose or type a name")
    small("They stay where they are, and deleting the case leaves them alone.")
    label = f"Analyse {counted(len(names), 'slide')}" if names else "Analyse"
    if not st.button(label, type="primary", disabled=not names):
        return []
    # Only what was listed is linked, whatever the browser sends.
    paths = [top / folder / name for name in by_folder[folder] if name in names]
    return workspace.current().link_in(paths, order)


def _add_cohort(top: Path, by_folder: dict[str, list[str]], order: Order) -> list[Item]:
    parents = sorted({parent for folder in by_folder for parent in (top / folder).parents})
    choices = [parent for parent in parents if parent.is_relative_to(top)] or [top]
    cohort = st.selectbox(
        "The folder that holds the sub-folders",
        choices,
        format_func=lambda path: "/" + "/".join(path.relative_to(top).parts),
    )
    listed = (top / folder / name for folder, names in by_folder.items() for name in names)
    paths = [path for path in listed if path.is_relative_to(cohort)]
    if not st.button(f"Analyse {counted(len(paths), 'slide')}", type="primary"):
        return []
    return workspace.current().link_in(paths, order)


@st.cache_data(ttl=LISTING_KEPT_S, show_spinner="Listing the folder…")
def list_slides(top: Path) -> dict[str, list[str]]:
    """Names by sub-folder. A link that leads out of `top` is left out."""
    by_folder: dict[str, list[str]] = {}
    inside = top.resolve()
    for path in find_inputs([top]):
        if path.resolve().is_relative_to(inside):
            folder, _, name = path.relative_to(top).as_posix().rpartition("/")
            by_folder.setdefault(folder, []).append(name)
    return by_folder
