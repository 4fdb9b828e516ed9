"""The ways to find a picture's scale, from a typed number to the width of an eyepiece's field."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import streamlit as st

from urolens import workspace
from urolens.cases.library import RemoteSlide
from urolens.cases.microscopes import RED_CELL_UM, Change, Microscope, field_width_um
from urolens.cases.records import Item, Scale
from urolens.pages.widgets.components import mount
from urolens.pages.widgets.scene import describe_image
from urolens.pages.widgets.text import errors_as_messages, small
from urolens.pipeline.inputs.scale import typed_um
from urolens.pipeline.quality.framing import field_diameter_px

PRESETS_UM_PER_PX = {
    "Most scanners at 40×": 0.25,
    "Most scanners at 20×": 0.5,
    "Hamamatsu NanoZoomer at 40×": 0.23,
    "Hamamatsu NanoZoomer at 20×": 0.46,
    "A scan reduced to 10×": 1.0,
}
OBJECTIVES = (4, 5, 10, 20, 40, 60)
SHORTEST_LINE_PX = 4
FIELD_SEARCH_PX = 800
CHANGES: dict[Change, str] = {"cropped": "It was cropped", "resized": "It was resized"}
SAVED = "Saved microscope"


@dataclass(frozen=True)
class Answer:
    """What the clinician said of one picture, and so of others like it."""

    microscope: Microscope
    change: Change | None = None

    def scale_for(self, item: Item) -> Scale | None:
        if self.change == "cropped" and not self.microscope.field_um:
            return self.microscope.scale  # A large batch is not opened for this.
        slide = workspace.current().library.slide(item)
        field_px = _field_px(slide) if self.microscope.field_um else None
        return self.microscope.scale_of(slide.size_px, field_px, self.change)


def choose_scale(item: Item, *, key: str) -> Answer | None:
    """None until the answer is complete."""
    ways: dict[str, Callable[[Item, str], Answer | None]] = {
        "Pixel size": _typed,
        "Scanner preset": _preset,
        "Draw along its scale bar": _along_bar,
        "Eyepiece": _by_eyepiece,
        "Red cell": _across_red_cell,
    }
    if workspace.current().store.count(Microscope):
        ways[SAVED] = _saved
    way = st.segmented_control(
        "How is it known?",
        list(ways),
        default=SAVED if SAVED in ways else next(iter(ways)),
        required=True,
        key=f"way-{key}-{len(ways)}",
        label_visibility="collapsed",
    )
    return ways[way](item, key)


def _typed(item: Item, key: str) -> Answer | None:
    um_per_px = _number("µm per pixel", f"size-{key}", example="0.25")
    return _for_any_size(item, Scale(um_per_px=um_per_px, origin="entered")) if um_per_px else None


def _preset(item: Item, key: str) -> Answer | None:
    preset = st.radio(
        "Only for an image from a scanner that was not resized. It is recorded as assumed.",
        list(PRESETS_UM_PER_PX),
        index=None,
        format_func=lambda name: f"{name}: {PRESETS_UM_PER_PX[name]:g} µm/px",
        key=f"preset-{key}",
    )
    if preset is None:
        return None
    return _for_any_size(item, Scale(um_per_px=PRESETS_UM_PER_PX[preset], origin="assumed"))


def _along_bar(item: Item, key: str) -> Answer | None:
    bar_px = _line_px(item, "bar", "Scroll to zoom in on its scale bar, and drag from end to end.")
    bar_um = _number("Length written on the bar (µm)", f"bar-{key}", example="100")
    if not (bar_px and bar_um):
        return None
    scale = Scale(um_per_px=bar_um / bar_px, origin="measured")
    st.caption(f"{bar_um:g} µm over {bar_px:.0f} px is {scale.um_per_px:.3g} µm/px.")
    return _for_any_size(item, scale)


def _across_red_cell(item: Item, _key: str) -> Answer | None:
    task = "Scroll to zoom in on a round red cell, seen face on, and drag across it."
    if not (cell_px := _line_px(item, "red-cell", task)):
        return None
    scale = Scale(um_per_px=RED_CELL_UM / cell_px, origin="assumed")
    st.caption(
        f"{RED_CELL_UM:g} µm over {cell_px:.0f} px is {scale}. Red cells vary, so lengths may be "
        "off by a fifth."
    )
    return _for_any_size(item, scale)


def _by_eyepiece(item: Item, key: str) -> Answer | None:
    slide = workspace.current().library.slide(item)
    objective = st.segmented_control(
        "Objective", OBJECTIVES, format_func="{}×".format, key=f"objective-{key}"
    )
    field_number = _number(
        "Field number of the eyepiece", f"field-{key}", example="22, if it is marked 10×/22"
    )
    field_px = _field_px(slide) or _line_px(
        item,
        "field",
        "No round field was found. If its rim shows, drag across it through the middle. "
        "If it does not, use a red cell.",
    )
    if not (objective and field_number and field_px):
        return None
    field_um = field_width_um(field_number, objective)
    scale = Scale(um_per_px=field_um / field_px, origin="assumed")
    st.caption(f"A field of {field_um:,.0f} µm over {field_px:,.0f} px is {scale}.")
    return Answer(Microscope(scale=scale, size_px=slide.size_px, field_um=field_um))


def _saved(item: Item, key: str) -> Answer | None:
    store = workspace.current().store
    saved = {one.id: one for one in store.newest(Microscope)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "Microscope",
            list(saved),
            index=None,
            format_func=lambda identifier: saved[identifier].name,
            key=f"microscope-{key}",
            width=320,
        )
        if chosen is None:
            return None
        st.button("Forget it", type="tertiary", on_click=_forget, args=[chosen])
    answer = Answer(saved[chosen])
    if not answer.scale_for(item):
        sizes = "{} × {}".format(*answer.microscope.size_px)
        change = st.radio(
            f"It was saved for pictures of {sizes} px, and this one has another size.",
            list(CHANGES),
            index=None,
            format_func=CHANGES.__getitem__,
            key=f"change-{key}",
        )
        answer = Answer(saved[chosen], change)
    if scale := answer.scale_for(item):
        small(f"For this picture: {scale}.")
    return answer if scale else None


@errors_as_messages()
def _forget(microscope_id: str) -> None:
    workspace.current().store.delete(Microscope, microscope_id)


def _for_any_size(item: Item, scale: Scale) -> Answer:
    size_px = workspace.current().library.slide(item).size_px
    return Answer(Microscope(scale=scale, size_px=size_px), "cropped")


def _number(label: str, key: str, *, example: str) -> float | None:
    """A browser's own box for numbers drops a comma, so that 0,23 becomes 23."""
    text = st.text_input(label, placeholder=f"Such as {example}", key=key, width=260)
    number = typed_um(text)
    if text.strip() and not number:
        st.error("This is not a number above zero.")
    return number


def _line_px(item: Item, what: str, task: str) -> float | None:
    """The length of the line that the clinician has drawn on the picture."""
    key = f"calibration-{what}-{item.id}"
    if key not in st.session_state:  # A line drawn in an earlier viewer is no longer to be seen.
        st.session_state[f"{key}-line"] = 0.0
    length_px: float = st.session_state[f"{key}-line"]
    st.caption(f"{task} Shift and drag pans.")
    mount(
        "viewer/calibration",
        {"image": describe_image(item, in_pixels=True)},
        key=key,
        actions={"measure": partial(_remember_line, key)},
    )
    return length_px if length_px >= SHORTEST_LINE_PX else None


def _remember_line(key: str, length_px: float) -> None:
    st.session_state[f"{key}-line"] = float(length_px)


@lru_cache(maxsize=64)
def _field_px(slide: RemoteSlide) -> float | None:
    if not slide.is_flat:
        return None
    step = max(1, max(slide.size_px) / FIELD_SEARCH_PX)
    diameter = field_diameter_px(slide.survey(slide.um_per_px * step)[0])
    return diameter and diameter * step
