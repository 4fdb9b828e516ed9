"""Ask for a scale that the file does not give, or correct one. It is never guessed."""

import math
from collections.abc import Sequence

import streamlit as st

from urolens import workspace
from urolens.cases.microscopes import Microscope
from urolens.cases.records import Item, Scale
from urolens.pages.intake.scale_aids import Answer, choose_scale
from urolens.pages.widgets.pictures import thumbnail_html, thumbnail_url
from urolens.pages.widgets.text import counted, errors_as_messages, heading, small
from urolens.pipeline.inputs.scale import (
    COARSEST_UM_PER_PX,
    FINEST_UM_PER_PX,
    SAME_SCALE,
    ScaleOrigin,
    is_plausible,
)

KEPT_SCALE = "kept-scale"
"""The session's key for an answer that the clinician chose to keep for later uploads."""
LONGEST_NAME = 60


def ask_for_missing_scales(items: Sequence[Item], *, shown: Item | None = None) -> None:
    """One question for a whole case, once all of its files have been opened."""
    if shown is None and any(item.stage == "queued" for item in items):
        return
    disputed = [item for item in items if item.has_scale_conflict]
    if disputed and (shown is None or shown.has_scale_conflict):
        _ask_which_scale(disputed, shown)
    missing = [item for item in items if item.needs_scale and not item.has_scale_conflict]
    if missing and not (shown and shown.has_scale_conflict):
        _ask_for_scale(missing, shown)


def _ask_for_scale(missing: Sequence[Item], shown: Item | None) -> None:
    example = shown or missing[0]
    with st.container(border=True):
        question, picture = st.columns([4, 1])
        picture.html(thumbnail_html(thumbnail_url(example)))
        with question:
            heading(f"What is the scale of {_these(missing)}?", 3)
            small("No scale is recorded. The opinion and every length depend on it.")
            answer = choose_scale(example, key=example.case_id)
            if shown and len(missing) > 1:
                label = f"Use it for all {counted(len(missing), 'image')} that have no scale"
                missing = missing if st.checkbox(label, value=True) else [shown]
            keep = not (answer and answer.microscope.field_um) and st.checkbox(
                "Use it for my later uploads too, until I close or reload this tab"
            )
            name = _name_to_save(answer, key=example.case_id)
            if st.button("Analyse", type="primary") and _is_given(answer):
                assert answer
                if keep:
                    st.session_state[KEPT_SCALE] = answer.scale_for(example)
                _apply(answer, missing, save_as=name)


def _ask_which_scale(disputed: Sequence[Item], shown: Item | None) -> None:
    example = shown or disputed[0]
    assert example.original
    with st.container(border=True):
        heading(f"Which scale is right for {_these(disputed)}?", 3)
        small(f"{example.title}: {example.original.reasons[0]}")
        if shown and len(disputed) > 1 and not st.checkbox("Answer for all of them", value=True):
            disputed = [shown]
        with st.container(horizontal=True):
            st.button("Use the stated scale", on_click=_prefer, args=[disputed, "stated"])
            st.button("Use the file’s own", on_click=_prefer, args=[disputed, "file"])


@errors_as_messages()
def _prefer(items: Sequence[Item], origin: ScaleOrigin) -> None:
    space = workspace.current()
    for item in items:
        with space.store.editing(Item, item.id) as stored:
            stored.prefer_scale = origin
        space.analyse_again(item.id)


@st.dialog("Correct the scale", width="medium")
@errors_as_messages()
def correct_scale(item: Item) -> None:
    space = workspace.current()
    assert item.geometry is not None
    now = item.geometry.scale
    small(f"Now {now}.")
    answer = choose_scale(item, key=f"correct-{item.id}")
    own_um_per_px = now.um_per_px if now.origin == "file" else item.geometry.file_um_per_px
    scale = answer and answer.scale_for(item)
    action = "Analyse again"
    if scale and own_um_per_px and not _is_same(scale.um_per_px, own_um_per_px):
        action = (
            "Overrule the file"  # Another button, so that no click can come before the warning.
        )
        st.warning(
            f"The file gives {own_um_per_px:.4g} µm/px, and you state {scale.um_per_px:.4g}. "
            "Overrule it only if the image was resized, or its scanner was set wrongly."
        )
    alike = [
        one for one in space.store.items(item.case_id) if one.geometry and one.geometry.scale == now
    ]
    label = f"Correct all {counted(len(alike), 'image')} of this case that have this scale"
    chosen = alike if len(alike) > 1 and st.checkbox(label) else [item]
    name = _name_to_save(answer, key=f"correct-{item.id}")
    with st.container(horizontal=True):
        is_asked = st.button(action, type="primary")
        overruled = item.geometry.file_um_per_px
        is_taken_back = overruled and st.button(f"Use the file’s own {overruled:.4g} µm/px")
    if is_taken_back:
        for one in chosen:
            if own := one.geometry and one.geometry.file_um_per_px:
                space.analyse_again(one.id, scale=Scale(um_per_px=own, origin="file"))
        st.rerun()
    if is_asked and _is_given(answer):
        assert answer
        if st.session_state.get(KEPT_SCALE) == now:
            del st.session_state[KEPT_SCALE]
        _apply(answer, chosen, save_as=name)


def _name_to_save(answer: Answer | None, *, key: str) -> str:
    if answer and answer.microscope.name:
        return ""
    return st.text_input(
        "Save it as a microscope, for another day",
        max_chars=LONGEST_NAME,
        placeholder="Optional, such as “Room 4, 20×”",
        key=f"save-as-{key}",
        width=320,
    ).strip()


def _apply(answer: Answer, items: Sequence[Item], *, save_as: str) -> None:
    """An image that the answer does not fit is asked about next."""
    space = workspace.current()
    if save_as:
        namesakes = [one for one in space.store.newest(Microscope) if one.name == save_as]
        space.store.add(answer.microscope.model_copy(update={"name": save_as}))
        for earlier in namesakes:
            space.store.delete(Microscope, earlier.id)
    for item in items:
        if scale := answer.scale_for(item):
            space.analyse_again(item.id, scale=scale)
    st.rerun()


def _is_given(answer: Answer | None) -> bool:
    if answer and is_plausible(answer.microscope.scale.um_per_px):
        return True
    st.error(
        f"Give a scale between {FINEST_UM_PER_PX:g} and {COARSEST_UM_PER_PX:g} µm per pixel. "
        "Scanners give about 0.25 at 40× and 0.5 at 20×."
    )
    return False


def _is_same(one_um_per_px: float, other_um_per_px: float) -> bool:
    return math.isclose(one_um_per_px, other_um_per_px, rel_tol=SAME_SCALE)


def _these(items: Sequence[Item]) -> str:
    return "this image" if len(items) == 1 else f"these {len(items):,} images"
