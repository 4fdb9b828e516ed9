"""Ask for a scale that the file does not give, or correct one. It is never guessed."""

from collections.abc import Sequence

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item, Scale
from urolens.pages.intake.scale_bar import measure_scale
from urolens.pages.widgets.pictures import thumbnail_html, thumbnail_url
from urolens.pages.widgets.text import counted, errors_as_messages, heading, small
from urolens.pipeline.inputs.scale import COARSEST_UM_PER_PX, FINEST_UM_PER_PX, is_plausible

KEPT_SCALE = "kept-scale"
"""The session's key for an answer that the clinician chose to keep for later uploads."""
PRESETS_UM_PER_PX = {
    "Most scanners at 40×": 0.25,
    "Most scanners at 20×": 0.5,
    "Hamamatsu NanoZoomer at 40×": 0.23,
    "Hamamatsu NanoZoomer at 20×": 0.46,
    "A scan reduced to 10×": 1.0,
}
ENTER, PRESET, DRAW = "Pixel size", "Scanner preset", "Draw along its scale bar"


def ask_for_missing_scales(items: Sequence[Item], *, shown: Item | None = None) -> None:
    """One question for a whole case, once all of its files have been opened."""
    missing = [item for item in items if item.needs_scale]
    if not missing or (shown is None and any(item.stage == "queued" for item in items)):
        return
    example = shown or missing[0]
    with st.container(border=True):
        question, picture = st.columns([4, 1])
        picture.html(thumbnail_html(thumbnail_url(example)))
        with question:
            subject = "this image" if len(missing) == 1 else f"these {len(missing):,} images"
            heading(f"What is the scale of {subject}?", 3)
            small("No scale is recorded. The opinion and every length depend on it.")
            scale = _choose_scale(example, key=example.case_id)
            if shown and len(missing) > 1:
                label = f"Use it for all {counted(len(missing), 'image')} that have no scale"
                missing = missing if st.checkbox(label, value=True) else [shown]
            keep = st.checkbox("Use it for my later uploads too, until I close or reload this tab")
            if st.button("Analyse", type="primary") and _is_given(scale):
                if keep:
                    st.session_state[KEPT_SCALE] = scale
                for item in missing:
                    workspace.current().analyse_again(item.id, scale=scale)
                st.rerun()


@st.dialog("Correct the scale", width="medium")
@errors_as_messages()
def correct_scale(item: Item) -> None:
    space = workspace.current()
    assert item.geometry is not None
    small(f"Now {item.geometry.scale}.")
    if item.geometry.scale.origin == "file" and not space.library.slide(item).is_flat:
        st.info("The scanner recorded this scale, so it cannot be changed.")
        return
    scale = _choose_scale(item, key=f"correct-{item.id}")
    alike = [
        one
        for one in space.store.items(item.case_id)
        if one.geometry and one.geometry.scale == item.geometry.scale
    ]
    label = f"Correct all {counted(len(alike), 'image')} of this case that were given this scale"
    every = item.geometry.scale.origin != "file" and len(alike) > 1 and st.checkbox(label)
    if st.button("Analyse again", type="primary") and _is_given(scale):
        if st.session_state.get(KEPT_SCALE) == item.geometry.scale:
            del st.session_state[KEPT_SCALE]
        for one in alike if every else [item]:
            space.analyse_again(one.id, scale=scale)
        st.rerun()


def _choose_scale(item: Item, *, key: str) -> Scale | None:
    way = st.segmented_control(
        "How is it known?",
        [ENTER, PRESET, DRAW],
        default=ENTER,
        required=True,
        key=f"way-{key}",
        label_visibility="collapsed",
    )
    if way == DRAW:
        return measure_scale(item)
    if way == PRESET:
        preset = st.radio(
            "Only for an image from a scanner that was not resized. It is recorded as assumed.",
            list(PRESETS_UM_PER_PX),
            index=None,
            format_func=lambda name: f"{name}: {PRESETS_UM_PER_PX[name]:g} µm/px",
            key=f"preset-{key}",
        )
        return Scale(um_per_px=PRESETS_UM_PER_PX[preset], origin="assumed") if preset else None
    entered = st.number_input(
        "µm per pixel",
        value=None,
        format="%g",
        placeholder="Type it here",
        key=f"size-{key}",
        width=220,
    )
    return Scale(um_per_px=entered, origin="entered") if entered and entered > 0 else None


def _is_given(scale: Scale | None) -> bool:
    if scale and is_plausible(scale.um_per_px):
        return True
    st.error(
        f"Give a scale between {FINEST_UM_PER_PX:g} and {COARSEST_UM_PER_PX:g} µm per pixel. "
        "Scanners give about 0.25 at 40× and 0.5 at 20×."
    )
    return False
