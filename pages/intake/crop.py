"""Cut the glands in question out of a picture, as a new image of its case."""

from functools import partial

import streamlit as st

from urolens import workspace
from urolens.cases.parts import add_crop
from urolens.cases.records import Item
from urolens.pages.widgets.components import mount
from urolens.pages.widgets.controls import open_case
from urolens.pages.widgets.scene import describe_image
from urolens.pages.widgets.text import errors_as_messages, small
from urolens.pipeline.examination import SMALLEST_PATCH_UM


@st.dialog("Crop to the tissue in question", width="large")
@errors_as_messages()
def crop(item: Item) -> None:
    assert item.geometry
    space, key = workspace.current(), f"crop-{item.id}"
    if key not in st.session_state:  # A box drawn in an earlier viewer is no longer to be seen.
        st.session_state[f"{key}-box"] = None
    small("Drag a box. It is read as a new image of this case, and this one stays as it is.")
    content = {"image": describe_image(item)}
    mount("viewer/crop", content, key=key, actions={"crop": partial(_remember_box, key)})
    edges_um = st.session_state[f"{key}-box"]
    sides_um = [edges_um[2] - edges_um[0], edges_um[3] - edges_um[1]] if edges_um else [0, 0]
    is_enough = min(sides_um) >= SMALLEST_PATCH_UM
    with st.container(horizontal=True, vertical_alignment="center"):
        is_asked = st.button("Analyse the crop", type="primary", disabled=not is_enough)
        if edges_um:
            too_small = "" if is_enough else f" Each side needs {SMALLEST_PATCH_UM} µm or more."
            small("{:.0f} × {:.0f} µm.".format(*sides_um) + too_small)
    if is_asked:
        space.library.slide(item)  # A linked file may have changed.
        added = add_crop(space.store, item, [um / item.geometry.scale.um_per_px for um in edges_um])
        space.jobs.notify()
        open_case(item.case_id, added.id)


def _remember_box(key: str, edges_um: list[float]) -> None:
    st.session_state[f"{key}-box"] = edges_um
