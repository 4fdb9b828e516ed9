"""A batch of images: sortable, paged, and filling in as the results come."""

from collections import Counter
from collections.abc import Callable, Sequence
from html import escape
from operator import attrgetter

import streamlit as st

from urolens import workspace
from urolens.batch.rows import result_row
from urolens.cases.records import Case, Item
from urolens.cases.signout.rows import is_read, own_diagnosis
from urolens.pages.casework.listing import need_of_review, result_html, result_words
from urolens.pages.casework.own_reading import reveal
from urolens.pages.widgets.controls import CASE_PAGE, case_query, choose_page
from urolens.pages.widgets.pictures import thumbnail_html, thumbnail_url
from urolens.pages.widgets.summary import colour_of, show_legend
from urolens.pages.widgets.text import counted, errors_as_messages, literal, small
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.carcinoma import OPENINGS
from urolens.tables import csv_for_excel

PER_PAGE = 24
REFRESH_S = 0.7
ORDERS: dict[str, Callable[[Sequence[Item]], list[Item]]] = {
    "As added": list,
    "Most severe first": lambda items: sorted(items, key=attrgetter("severity"), reverse=True),
    "Likeliest carcinoma first": lambda items: sorted(items, key=_concern, reverse=True),
    "Needs review first": lambda items: sorted(items, key=need_of_review, reverse=True),
    "By file name": lambda items: sorted(items, key=lambda item: item.original_name.casefold()),
}


def show_gallery(case: Case, items: Sequence[Item]) -> None:
    phase = _phase(items)
    refreshing = st.fragment(_gallery, run_every=REFRESH_S if any(phase) else None)
    refreshing(case, phase)


def in_gallery_order(items: Sequence[Item]) -> list[Item]:
    return ORDERS[st.session_state.get("gallery-order", "As added")](items)


def _phase(items: Sequence[Item]) -> tuple[bool, bool]:
    """The rest of the page changes once all files are open, and again once all are done."""
    return any(item.stage == "queued" for item in items), any(item.is_busy for item in items)


@errors_as_messages()
def _gallery(case: Case, phase: tuple[bool, bool]) -> None:
    space = workspace.current()
    items = space.store.items(case.id)
    if _phase(items) != phase:
        st.rerun()
    has_calls = any(item.organ is PROSTATE for item in items)
    page_key = f"gallery-page-{case.id}"
    with st.container(horizontal=True, vertical_alignment="center"):
        show_legend(_tally(items))
        st.selectbox(
            "Sort",
            [name for name in ORDERS if has_calls or "carcinoma" not in name],
            key="gallery-order",
            label_visibility="collapsed",
            icon=":material/sort:",
            width=220,
            persist_state="session",
            on_change=st.session_state.update,
            args=[{page_key: 1}],
        )
        _offer_table(items)
    _offer_reveal(items)
    if space.jobs.problem:
        st.warning(literal(space.jobs.problem))
    grid = st.grid(min_column_width=185)
    shown = choose_page(len(items), per_page=PER_PAGE, key=page_key)
    for item in in_gallery_order(items)[shown]:
        with grid.container(key=f"tile-{item.id}", gap=None, height="stretch"):
            st.html(thumbnail_html(thumbnail_url(item)))
            st.page_link(
                CASE_PAGE, label=literal(item.title), query_params=case_query(case.id, item.id)
            )
            st.html(_caption_html(item))


def _offer_reveal(items: Sequence[Item]) -> None:
    """A batch can be read blind from end to end, and the model's opinions shown afterwards."""
    hidden = [item for item in items if item.is_hidden]
    if not hidden:
        return
    read = [item for item in hidden if is_read(item)]
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        held = counted(len(hidden), "image")
        st.text(f"You have read {len(read):,} of {held} held back.", width="stretch")
        choices = {"Show the model’s opinion on those read": read, "Show it on all": hidden}
        for label, chosen in choices.items():
            if st.button(label, disabled=not chosen):
                reveal([item.id for item in chosen])
                st.rerun()


def _tally(items: Sequence[Item]) -> list[tuple[str, str]]:
    counts = Counter(
        (
            "In progress" if item.is_busy else _kind_of_result(item),
            colour_of(item.organ, item.shown_summary),
        )
        for item in sorted(items, key=attrgetter("severity"), reverse=True)
    )
    return [(f"{words}: {count:,}", colour) for (words, colour), count in counts.items()]


def _kind_of_result(item: Item) -> str:
    """Without the probability, which would make each result a kind of its own."""
    summary = item.shown_summary
    if not (summary and summary.carcinoma):
        return result_words(item)
    is_named = summary.carcinoma == "likely" and summary.label != "benign"
    name = item.organ.opinion_name(summary.label)
    return OPENINGS[summary.carcinoma] + (f", {name}" if is_named else "")


def _concern(item: Item) -> tuple[int, float]:
    """What has no result yet cannot be cleared, so it goes before what is."""
    return item.shown_summary.concern if item.shown_summary else (1, 0)


def _caption_html(item: Item) -> str:
    summary = item.shown_summary
    causes = summary.reasons if summary and not (summary.has_opinion or item.needs_scale) else []
    diagnosis = own_diagnosis(item)
    own = diagnosis and f"You: {item.organ.opinion_name(diagnosis)}"
    return (
        f'<p class="ul-small ul-file">{escape(item.original_name)}</p>{result_html(item)}'
        f'<p class="ul-small">{escape(" ".join([*causes, own]))}</p>'
    )


def _offer_table(items: Sequence[Item]) -> None:
    with st.popover("Results table", icon=":material/table:"):
        named = st.checkbox("Include the original file names")
        small("File names may identify a patient.")
        st.download_button(
            "Download CSV",
            lambda: csv_for_excel(_row(item, named=named) for item in items),
            "results.csv",
            "text/csv",
            on_click="ignore",
        )


def _row(item: Item, *, named: bool) -> dict[str, object]:
    """The columns of `urolens analyse`, and what a case adds to them."""
    name, summary = item.original_name if named else item.title, item.shown_summary
    pending = {"file": name, "reason": result_words(item)}
    return {
        **(result_row(item.organ, name, summary) if summary else pending),
        "own_opinion": item.own_opinion,
        "blind_opinion": item.blind_opinion,
        "corrected": item.is_corrected,
        "scale": str(item.geometry.scale) if item.geometry else "",
        "model": item.model.title if item.model else "",
    }
