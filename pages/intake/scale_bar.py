"""Find a photograph's scale from the scale bar in it."""

from functools import partial

import streamlit as st

from urolens.cases.records import Item, Scale
from urolens.pages.widgets.components import mount
from urolens.pages.widgets.scene import describe_image

SHORTEST_BAR_PX = 10


def measure_scale(item: Item) -> Scale | None:
    """None until the bar has been drawn and its length typed."""
    key = f"calibration-{item.id}"
    if key not in st.session_state:  # A line drawn in an earlier viewer is no longer to be seen.
        st.session_state[f"{key}-bar"] = 0.0
    bar_px = st.session_state[f"{key}-bar"]
    st.caption("Scroll to zoom in on its scale bar, and drag from end to end. Shift and drag pans.")
    mount(
        "viewer/calibration",
        {"image": describe_image(item, in_pixels=True)},
        key=key,
        actions={"measure": partial(_remember_bar, key)},
    )
    bar_um = st.number_input(
        "Length written on the bar (µm)",
        min_value=0.1,
        value=None,
        step=10.0,
        format="%g",
        width=240,
        key=f"{key}-length",
    )
    if bar_px < SHORTEST_BAR_PX or bar_um is None:
        return None
    scale = Scale(um_per_px=bar_um / bar_px, origin="measured")
    st.caption(f"{bar_um:g} µm over {bar_px:.0f} px is {scale.um_per_px:.3g} µm/px.")
    return scale


def _remember_bar(key: str, length_px: float) -> None:
    st.session_state[f"{key}-bar"] = float(length_px)
