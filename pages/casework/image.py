"""One image of a case, in whatever state it is."""

import math
from collections.abc import Sequence

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item
from urolens.pages.casework.dialogs import delete_item
from urolens.pages.casework.gallery import in_gallery_order
from urolens.pages.casework.model_change import offer_other_models
from urolens.pages.casework.own_reading import show_own_reading
from urolens.pages.evidence.close_up import COLUMNS, show_close_up
from urolens.pages.intake.crop import crop
from urolens.pages.intake.scale import ask_for_missing_scales, correct_scale
from urolens.pages.slide.panel import show_slide
from urolens.pages.widgets.controls import CASE_PAGE, case_query
from urolens.pages.widgets.pictures import thumbnail_html, thumbnail_url
from urolens.pages.widgets.summary import show_provenance, show_summary
from urolens.pages.widgets.text import counted, errors_as_messages, literal, small
from urolens.pipeline.organs import ORGANS, Organ
from urolens.pipeline.summary import Summary

FIRST_WAIT_S = 0.6
"""A patch takes less, so its result is drawn in the same run as its upload."""
NEXT_WAIT_S = 0.25
LARGEST_PHOTOGRAPH_PX = 52 * 10**6


def show_item(items: Sequence[Item], position: int) -> None:
    space = workspace.current()
    space.jobs.wait_until_opened(items[position].id, FIRST_WAIT_S)
    item = space.store.get(Item, items[position].id)
    _show_toolbar(item, in_gallery_order(items))
    if item.provenance and not item.held_back:
        small(item.provenance)
    failure = item.original if item.original and not item.original.has_opinion else None
    if item.stage == "queued":
        _await_opening(item.id)
    elif item.needs_scale:
        ask_for_missing_scales(space.store.items(item.case_id), shown=item)
    elif failure:
        show_failure(item, failure)
    elif item.geometry is None:
        st.button(
            "Resume the analysis", on_click=errors_as_messages()(space.resume), args=[item.id]
        )
    elif problem := space.library.problem_with_file(item):
        _show_without_tissue(item, problem)
    else:
        (show_slide if item.is_slide else show_close_up)(item)


def _show_without_tissue(item: Item, problem: str) -> None:
    """The record still stands, for the file as it was."""
    message, side = st.columns(COLUMNS, gap="medium")
    message.error(literal(problem), icon=":material/error:")
    with side:
        if summary := item.shown_summary:
            show_summary(item.organ, summary, is_corrected=item.is_corrected)
        show_own_reading(item.id)
        show_provenance(item)


def _show_toolbar(item: Item, ordered: Sequence[Item]) -> None:
    position = [one.id for one in ordered].index(item.id)
    with st.container(horizontal=True, vertical_alignment="center", key="item-toolbar"):
        if len(ordered) > 1:
            label = f"All {len(ordered):,} images"
            query = case_query(item.case_id)
            st.page_link(CASE_PAGE, label=label, icon=":material/grid_view:", query_params=query)
            for label, step in (("Previous", -1), ("Next", 1)):
                exists = 0 <= position + step < len(ordered)
                query = case_query(item.case_id, ordered[position + step].id if exists else None)
                st.page_link(CASE_PAGE, label=label, query_params=query, disabled=not exists)
        small(" · ".join(filter(None, [item.title, item.organ.name, item.original_name])))
        offer_other_models(item)
        if item.geometry and st.button("Correct the scale", type="tertiary"):
            correct_scale(item)
        if _is_picture(item) and st.button("Crop", type="tertiary"):
            crop(item)
        if st.button("Remove image", type="tertiary"):
            delete_item(item)


def _is_picture(item: Item) -> bool:
    """A scanned slide has regions for this."""
    return item.geometry is not None and math.prod(item.geometry.size_px) <= LARGEST_PHOTOGRAPH_PX


@st.fragment(run_every=NEXT_WAIT_S)
@errors_as_messages()
def _await_opening(item_id: str) -> None:
    space = workspace.current()
    if space.store.get(Item, item_id).stage != "queued":
        st.rerun()
    st.info(literal(space.jobs.problem or "Reading the image…"), icon="spinner")


def show_failure(item: Item, failure: Summary) -> None:
    explanation, picture = st.columns(COLUMNS, gap="medium")
    if url := thumbnail_url(item):
        picture.html(thumbnail_html(url))
    with explanation:
        show_summary(item.organ, failure)
        if other := ORGANS.get(failure.suggested_organ):
            _offer(other, [item])
        elif failure.status == "error":
            st.button("Try again", on_click=_analyse_again, args=[[item], None])
        show_provenance(item)
        show_own_reading(item.id)


def offer_other_organs(items: Sequence[Item]) -> None:
    """One click for all of a batch that was refused for having another organ's stain."""
    for organ in ORGANS.values():
        alike = [one for one in items if one.original and one.original.suggested_organ == organ.key]
        if alike:
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                images = counted(len(alike), "image")
                st.text(f"The stain of {images} looks like {organ.stain_name}.", width="stretch")
                _offer(organ, alike)


def _offer(organ: Organ, items: Sequence[Item]) -> None:
    label = f"Analyse as {organ.name.lower()}"
    st.button(label, type="primary", on_click=_analyse_again, args=[items, organ.key])


@errors_as_messages()
def _analyse_again(items: Sequence[Item], organ_key: str | None) -> None:
    for item in items:
        workspace.current().analyse_again(item.id, organ=organ_key)
