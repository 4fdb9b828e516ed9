"""The demo on Home: real tissue, with its source's label beside the model's answer."""

from html import escape

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item
from urolens.pages.casework.listing import result_html
from urolens.pages.widgets.controls import CASE_PAGE, case_query
from urolens.pages.widgets.pictures import thumbnail_html, thumbnail_url
from urolens.pages.widgets.text import errors_as_messages, heading, literal, small
from urolens.pipeline.organs import ORGANS
from urolens.samples.demo import MEETING_ID, build_demo, demo_items, has_meeting
from urolens.samples.public import PublicCase, public_cases, public_images

REFRESH_S = 1.0


def show_demo() -> None:
    store = workspace.current().store
    stored = [demo_items(store, sample) for sample in public_cases()]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(gap=None):
            heading("See it on real tissue", 2)
            small(
                "Public images, analysed on this computer. The model’s answer is shown as it "
                "comes, right or wrong."
            )
        chosen = _offer(is_whole=all(stored) and has_meeting(store), is_begun=any(stored))
    if chosen:
        with errors_as_messages(), st.spinner("Fetching the images…"):
            build_demo(workspace.current())
            st.rerun()
    is_busy = any(item.is_busy for labelled in stored for _, item in labelled)
    st.fragment(_show_cases, run_every=REFRESH_S if is_busy else None)(was_busy=is_busy)


def _offer(*, is_whole: bool, is_begun: bool) -> bool:
    """Whether the demo is to be built."""
    if is_whole:
        if st.button("Present the demo", type="primary", icon=":material/slideshow:"):
            st.switch_page("present.py", query_params={"meeting": MEETING_ID})
        return False
    megabytes = sum(image.size_bytes for image in public_images()) / 1e6
    return st.button(
        "Restore the demo" if is_begun else f"Fetch the demo ({megabytes:.0f} MB)",
        type="primary",
        icon=":material/download:",
        help="From GitHub, once; after that it needs no network. Nothing of yours is sent.",
    )


def _show_cases(*, was_busy: bool) -> None:
    grid, is_busy = st.grid(3, min_column_width=300), False
    for sample in public_cases():
        labelled = demo_items(workspace.current().store, sample)
        is_busy |= any(item.is_busy for _, item in labelled)
        with grid.container(border=True, height="stretch", gap="xsmall"):
            _show_case(sample, labelled)
    if was_busy and not is_busy:
        st.rerun()


def _show_case(sample: PublicCase, labelled: list[tuple[str, Item]]) -> None:
    organ = ORGANS[sample.organ]
    with st.container(gap=None):
        st.html(f'<p class="ul-label">{escape(organ.name)} model</p>')
        heading(sample.title, 3)
        small(sample.about)
    for label, item in labelled:
        with st.container(horizontal=True, vertical_alignment="center", key=f"tile-{item.id}"):
            st.html(thumbnail_html(thumbnail_url(item)), width=84 if len(labelled) > 1 else 190)
            with st.container(gap=None):
                query = case_query(item.case_id, item.id)
                st.page_link(CASE_PAGE, label=literal(f"Labelled: {label}"), query_params=query)
                st.html(result_html(item))
    st.space("stretch")
    small(f"Labelled {sample.labelled_by}. {sample.learned} {sample.credit}.")
