"""The class activation map and the outlined objects over the tissue, switched in the browser."""

from html import escape
from itertools import cycle

import streamlit as st

from urolens.cases.library import CloseUp
from urolens.cases.records import Item, View
from urolens.pages.exports.downloads import view_download
from urolens.pages.meeting.views import save_view_button
from urolens.pages.widgets.components import component_beside
from urolens.pages.widgets.pictures import data_url, picture_html
from urolens.pages.widgets.summary import swatch_html
from urolens.pages.widgets.text import errors_as_messages
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.evidence import Outlines
from urolens.pipeline.overlays import HEAT_COLOURS, colour_cams

OUTLINE_COLOURS = ("#2BFFF1", "#0050FF", "#FF2BD6")
FIRST_OPACITY = 0.5

_heat_map = component_beside(__file__)


@st.fragment
@errors_as_messages()
def show_heat_map(item: Item, field: int | None, close_up: CloseUp, key: str) -> None:
    drawn = _heat_map(
        key=f"heat-{key}",
        data={"markup": _markup(item, close_up)},
        default={"shown": {"pattern": close_up.summary.pattern, "opacity": FIRST_OPACITY}},
        on_shown_change=lambda: None,
    )
    pattern, opacity = drawn["shown"]["pattern"], drawn["shown"]["opacity"]
    view = View(
        item_id=item.id,
        field=field,
        overlay="cam" if pattern else "none",
        cam_class=pattern,
        opacity=opacity,
    )
    with st.container(horizontal=True):
        save_view_button(view, f"save-heat-{key}")
        view_download(item, view, f"heat-{key}")


def cam_layer_html(item: Item, close_up: CloseUp, pattern: str, *, hidden: bool = False) -> str:
    png = encode_png(colour_cams(close_up.cams, item.organ.classes.index(pattern)))
    return (
        f'<img class="ul-cam" alt="" data-pattern="{escape(pattern)}" '
        f'src="{data_url(png, "png")}"{" hidden" if hidden else ""}>'
    )


def _markup(item: Item, close_up: CloseUp) -> str:
    first, box = close_up.summary.pattern, close_up.box
    outlines = list(zip(close_up.evidence.outlines, cycle(OUTLINE_COLOURS)))
    cams = [cam_layer_html(item, close_up, key, hidden=key != first) for key in item.organ.classes]
    paths = "".join(_path(one, colour) for one, colour in outlines)
    svg = f'<svg viewBox="0 0 {box.width_um} {box.height_um}">{paths}</svg>'
    choices = [
        f'<label><input type="radio" name="pattern" value="{escape(pattern.key)}"'
        f"{' checked' if pattern.key == first else ''}>{escape(pattern.name)}</label>"
        for pattern in item.organ.patterns
    ]
    switches = [
        f'<label><input type="checkbox" name="outline"><span>{swatch_html(colour)}'
        f"{escape(one.name)}: <b>{len(one.polygons_um):,}</b></span></label>"
        for one, colour in outlines
    ]
    ramp = ",".join(f"rgb({red} {green} {blue})" for red, green, blue in HEAT_COLOURS[63::48])
    return f"""
        {picture_html(item, close_up.rgb, box.width_um, layers="".join(cams) + svg)}
        <div class="ul-controls">
          <p class="ul-label">Evidence for</p>{"".join(choices)}
          <label><input type="radio" name="pattern" value="">Tissue only</label>
          <div class="ul-ramp" style="background:linear-gradient(90deg,#fff,{ramp})"></div>
          <p class="ul-small ul-ends"><span>None</span><span>Strongest</span></p>
          <p class="ul-label">Opacity</p>
          <input type="range" name="opacity" aria-label="Opacity" min="0" max="1" step="0.05"
            value="{FIRST_OPACITY}">
          {'<p class="ul-label">Outlines</p>' if switches else ""}{"".join(switches)}
        </div>"""


def _path(outlines: Outlines, colour: str) -> str:
    rings = (
        "M" + " ".join(f"{value:.1f}" for value in polygon_um.ravel().tolist()) + "Z"
        for polygon_um in outlines.polygons_um
    )
    return f'<path stroke="{colour}" display="none" d="{"".join(rings)}"/>'
