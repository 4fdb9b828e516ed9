"""Find a photograph's scale from the scale bar in it."""

from functools import partial

import streamlit as st

from pages.viewer.component import mount
from pages.viewer.scene import describe_image
from urolens.cases.records import Item, Scale

SHORTEST_BAR_PX = 10


def measure_scale(item: Item) -> Scale | None:
    """The scale, on the run in which the clinician accepts it."""
    key = f"calibration-{item.id}"
    bar_px = st.session_state.get(f"{key}-bar", 0.0)
    st.caption("Zoom in on the picture's own scale bar, and drag from one end of it to the other.")
    mount(
        "viewer/calibration",
        {"image": describe_image(item, in_pixels=True)},
        key=key,
        actions={"measure": partial(_remember_bar, key)},
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        bar_um = st.number_input(
            "Length written on the bar (µm)",
            min_value=0.1,
            value=None,
            step=10.0,
            format="%g",
            width=240,
            key=f"{key}-length",
        )
        drawn = bar_px >= SHORTEST_BAR_PX
        accepted = st.button("Use this scale", type="primary", disabled=not drawn, key=f"{key}-use")
    if not drawn:
        return None
    if bar_um is None:
        st.caption(f"The line is {bar_px:.0f} px long. Now type the bar's length.")
        return None
    scale = Scale(um_per_px=bar_um / bar_px, origin="measured")
    st.caption(f"{bar_um:g} µm over {bar_px:.0f} px is {scale.um_per_px:.3g} µm/px.")
    return scale if accepted else None


def _remember_bar(key: str, length_px: float) -> None:
    st.session_state[f"{key}-bar"] = float(length_px)
