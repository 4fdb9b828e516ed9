"""The class activation map and the outlined objects over the tissue, switched in the browser."""

from html import escape

import streamlit as st

from urolens.cases.library import CloseUp
from urolens.cases.records import Item, View
from urolens.figures.views import coloured_outlines
from urolens.pages.exports.downloads import view_download
from urolens.pages.meeting.views import save_view_button
from urolens.pages.widgets.components import component_beside
from urolens.pages.widgets.pictures import data_url, picture_html
from urolens.pages.widgets.summary import swatch_html
from urolens.pages.widgets.text import errors_as_messages
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.evidence import Outlines
from urolens.pipeline.overlays import HEAT_COLOURS, colour_cams

FIRST_OPACITY = 0.5

_heat_map = component_beside(__file__)


@st.fragment
@errors_as_messages()
def show_heat_map(item: Item, field: int | None, close_up: CloseUp, key: str) -> None:
    # The component's own state goes when its tab is closed, so the session keeps it.
    first = {"pattern": close_up.summary.pattern, "opacity": FIRST_OPACITY, "outlines": []}
    changed = st.session_state.get(f"heat-{key}", {}).get("shown")
    shown = st.session_state[f"look-{key}"] = changed or st.session_state.get(f"look-{key}", first)
    data = {"markup": _markup(item, close_up), "shown": shown}
    _heat_map(key=f"heat-{key}", data=data, on_shown_change=lambda: None)
    view = View(
        item_id=item.id,
        field=field,
        overlay="cam" if shown["pattern"] else "none",
        cam_class=shown["pattern"],
        opacity=shown["opacity"],
        outlines=shown["outlines"],
    )
    with st.container(horizontal=True, key="heat-map-actions"):
        save_view_button(view, f"save-heat-{key}")
        view_download(item, view, f"heat-{key}")


def cam_layer_html(item: Item, close_up: CloseUp, pattern: str) -> str:
    png = encode_png(colour_cams(close_up.cams, item.organ.classes.index(pattern)))
    return (
        f'<img class="ul-cam" alt="" data-pattern="{escape(pattern)}" src="{data_url(png, "png")}">'
    )


def _markup(item: Item, close_up: CloseUp) -> str:
    box, outlines = close_up.box, coloured_outlines(close_up.evidence)
    cams = [cam_layer_html(item, close_up, key) for key in item.organ.classes]
    paths = "".join(_path(one, colour) for one, colour in outlines)
    svg = f'<svg viewBox="0 0 {box.width_um} {box.height_um}">{paths}</svg>'
    choices = [
        f'<label><input type="radio" name="pattern" value="{escape(pattern.key)}">'
        f"{escape(pattern.name)}</label>"
        for pattern in item.organ.patterns
    ]
    switches = [
        f'<label><input type="checkbox" name="outline" value="{escape(one.name)}">'
        f"<span>{swatch_html(colour)}{escape(one.name)}: "
        f"<b>{len(one.polygons_um):,}</b></span></label>"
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
          <input type="range" name="opacity" aria-label="Opacity" min="0" max="1" step="0.05">
          {'<p class="ul-label">Outlines</p>' if switches else ""}{"".join(switches)}
        </div>"""


def _path(outlines: Outlines, colour: str) -> str:
    rings = (
        "M" + " ".join(f"{value:.1f}" for value in polygon_um.ravel().tolist()) + "Z"
        for polygon_um in outlines.polygons_um
    )
    name = escape(outlines.name)
    return f'<path data-name="{name}" stroke="{colour}" d="{"".join(rings)}"/>'
