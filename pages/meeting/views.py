"""A case's views: saved from a picture, and as cards to be captioned, reordered and removed."""

from functools import partial
from html import escape

import streamlit as st

from urolens import workspace
from urolens.cases import views
from urolens.cases.records import Case, Item, View
from urolens.pages.widgets.controls import move_buttons, show_stored
from urolens.pages.widgets.scene import result_url
from urolens.pages.widgets.text import counted, errors_as_messages, small

CARDS_IN_A_ROW = 4
MAX_CAPTION_LENGTH = 200
SAVED = "View saved with the case."


def save_view_button(view: View, key: str) -> None:
    """Ask for a caption, and add the view to its case."""
    saved_count = st.session_state.get(f"{key}-saved", 0)
    # A new key closes the popover and empties its form.
    popover = st.popover("Save view", icon=":material/bookmark:", key=f"{key}-{saved_count}")
    with popover, st.form(f"{key}-{saved_count}-form", border=False, width=340):
        caption = st.text_input("Caption", max_chars=MAX_CAPTION_LENGTH).strip()
        if st.form_submit_button("Save", type="primary"):
            views.save_view(workspace.current().store, view.model_copy(update={"caption": caption}))
            st.session_state[f"{key}-saved"] = saved_count + 1
            st.toast(SAVED, icon=":material/bookmark:")
            st.rerun()


def show_views(case: Case) -> None:
    store = workspace.current().store
    items = {item.id: item for item in store.items(case.id)}
    shown, removed = views.views_of(store, case), views.removed_views(store, case)
    if not shown:
        small("No views. Choose “Save view” on a slide or a patch.")
    ids, grid = [view.id for view in shown], st.grid(CARDS_IN_A_ROW, min_column_width=240)
    for view in shown:
        with grid.container(border=True, gap="xsmall", key=f"view-{view.id}"):
            _show_card(view, items[view.item_id], ids)
    if removed:
        with st.expander(counted(len(removed), "removed view"), type="compact"):
            grid = st.grid(CARDS_IN_A_ROW, min_column_width=240)
            for view in removed:
                with grid.container(border=True, gap="xsmall", key=f"removed-{view.id}"):
                    _show_removed(view, items[view.item_id])
    if any(view.role and (view.kept or view.removed or not view.suggested) for view in case.views):
        st.button(
            "Restore the suggested views",
            help="Your own views stay, and follow the suggestions.",
            type="tertiary",
            icon=":material/restart_alt:",
            on_click=errors_as_messages()(views.restore_suggestions),
            args=(store, case.id),
        )


def _show_card(view: View, item: Item, ids: list[str]) -> None:
    store, number, key = workspace.current().store, ids.index(view.id) + 1, f"caption-{view.id}"
    _show_picture(view, item, f"View {number}")
    # The space after a word that is being typed must not be taken away.
    if st.session_state.get(key, "").strip() != view.caption:
        show_stored(key, view.caption)
    st.text_input(
        f"Caption of view {number}",
        live="150ms",  # Else a click on a link would leave the page before the text is sent.
        max_chars=MAX_CAPTION_LENGTH,
        placeholder="Add a caption",
        label_visibility="collapsed",
        key=key,
        on_change=_save_caption,
        args=(item.case_id, view.id, key),
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        small(f"{number}. {item.title}{', suggested' if view.suggested else ''}")
        move_buttons(
            ids,
            view.id,
            across=True,
            on_swap=partial(views.swap_views, store, item.case_id),
            on_remove=partial(views.set_removed, store, item.case_id, removed=True),
        )


def _show_removed(view: View, item: Item) -> None:
    _show_picture(view, item, "A removed view")
    small(" · ".join(filter(None, [item.title, view.caption])))
    st.button(
        "Bring back",
        key=f"bring-back-{view.id}",
        on_click=errors_as_messages()(views.set_removed),
        args=(workspace.current().store, item.case_id, view.id),
        kwargs={"removed": False},
    )


def _show_picture(view: View, item: Item, description: str) -> None:
    look = view.model_dump_json(exclude={"id", "created", "caption"}, exclude_defaults=True)
    url = escape(result_url(item, "view.jpg", view=look))
    st.html(f'<img class="ul-view" src="{url}" loading="lazy" alt="{description}">')


@errors_as_messages()
def _save_caption(case_id: str, view_id: str, key: str) -> None:
    views.set_caption(workspace.current().store, case_id, view_id, st.session_state[key].strip())
