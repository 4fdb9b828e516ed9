"""The table of cores, and the grouping of a slide's fragments into them."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item
from urolens.pages.widgets.text import heading, literal, small, table
from urolens.pipeline.review import Core, Reviewed

MAX_SITE_LENGTH = 40


def show_cores(item: Item, reviewed: Reviewed, rows: list[dict[str, str]]) -> None:
    heading("Cores", 2)
    listing, grouping = st.columns([7, 3], gap="medium")
    with listing:
        table(list(rows[0]), [row.values() for row in rows])
    with grouping:
        if loose := reviewed.loose_fragments:
            _offer_grouping(item, loose)
        for core in item.review.cores:
            _offer_ungrouping(item, core)


def _offer_grouping(item: Item, loose: list[int]) -> None:
    with st.form(f"core-{item.id}-{loose}"):
        fragments = st.pills(
            "Fragments of one core, as numbered on the slide", loose, selection_mode="multi"
        )
        site = st.text_input("Site", max_chars=MAX_SITE_LENGTH, placeholder="Such as left apex")
        repeat = st.checkbox(
            "Another level of a core already counted",
            help="It is scored by itself, and is not added to the slide's areas and length.",
        )
        if not st.form_submit_button("Make a core"):
            return
        if not fragments:
            small("Choose at least one fragment.")
            return
    with workspace.current().correcting(item.id) as review:
        site = site.strip() or f"Core {min(fragments)}"
        apart = [core for core in review.cores if set(core.fragments).isdisjoint(fragments)]
        review.cores = [*apart, Core(site=site, fragments=sorted(fragments), repeat=repeat)]
    st.rerun()


def _offer_ungrouping(item: Item, core: Core) -> None:
    label = literal(f"Ungroup {core.site} ({', '.join(map(str, core.fragments))})")
    key = f"ungroup-{item.id}-{core.fragments[0]}"
    if st.button(label, key=key, type="tertiary", icon=":material/link_off:"):
        with workspace.current().correcting(item.id) as review:
            review.cores = [other for other in review.cores if other != core]
        st.rerun()
