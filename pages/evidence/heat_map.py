"""The maps and the outlined objects over the tissue, switched in the browser."""

from collections.abc import Sequence
from html import escape

import numpy as np
import streamlit as st

from urolens import workspace
from urolens.cases.library import CloseUp
from urolens.cases.records import Item, View
from urolens.figures.views import coloured_outlines
from urolens.pages.exports.downloads import view_download
from urolens.pages.meeting.views import save_view_button
from urolens.pages.widgets.components import component_beside
from urolens.pages.widgets.pictures import data_url, picture_html
from urolens.pages.widgets.scene import HEAT_STOPS
from urolens.pages.widgets.summary import swatch_html
from urolens.pages.widgets.text import errors_as_messages
from urolens.pipeline.arrays import Floats, Rgba, encode_png
from urolens.pipeline.masked import MASKED_KEY, draw_masked
from urolens.pipeline.organs import Organ
from urolens.pipeline.overlays import GREYING, Overlay, colour_cams, draw_overlay
from urolens.pipeline.prostate.carcinoma import describe_reading
from urolens.pipeline.prostate.glands import Gland, list_glands
from urolens.pipeline.review import Reviewed

FIRST_OPACITY = 0.5
GLANDS = "glands"
"""Chosen like a pattern’s heat map: a prostate patch’s patterns, laid on its glands."""
MASKED = "masked"
"""The layer that goes with every map."""

_heat_map = component_beside(__file__)


@st.fragment
@errors_as_messages()
def show_heat_map(item: Item, field: int | None, close_up: CloseUp, key: str) -> None:
    # A slide's own viewer has the glands of its fields.
    reviewed = workspace.current().library.reviewed(item) if field is None else None
    mapped = reviewed if reviewed and reviewed.fields.readings.epithelium.any() else None
    pattern = GLANDS if mapped else close_up.summary.pattern
    # The component's own state goes when its tab is closed, so the session keeps it.
    first = {"pattern": pattern, "opacity": FIRST_OPACITY, "outlines": []}
    changed = st.session_state.get(f"heat-{key}", {}).get("shown")
    shown = st.session_state[f"look-{key}"] = changed or st.session_state.get(f"look-{key}", first)
    data = {"markup": _markup(item, close_up, mapped), "shown": shown, "greying": {GLANDS: GREYING}}
    _heat_map(key=f"heat-{key}", data=data, on_shown_change=lambda: None)
    overlays: dict[str, Overlay] = {GLANDS: "classes", "": "none"}
    overlay = overlays.get(shown["pattern"], "cam")
    view = View(
        item_id=item.id,
        field=field,
        overlay=overlay,
        cam_class=shown["pattern"] if overlay == "cam" else "",
        opacity=shown["opacity"],
        outlines=shown["outlines"],
    )
    with st.container(horizontal=True, key="heat-map-actions"):
        save_view_button(view, f"save-heat-{key}")
        view_download(item, view, f"heat-{key}")


def cam_layer_html(item: Item, close_up: CloseUp, pattern: str) -> str:
    return _layer_html(colour_cams(close_up.cams, item.organ.classes.index(pattern)), pattern)


def _layer_html(rgba: Rgba, choice: str) -> str:
    source = data_url(encode_png(rgba), "png")
    return f'<img class="ul-cam" alt="" data-pattern="{escape(choice)}" src="{source}">'


def _markup(item: Item, close_up: CloseUp, mapped: Reviewed | None) -> str:
    box, outlines = close_up.box, coloured_outlines(close_up.evidence)
    layers = [cam_layer_html(item, close_up, key) for key in item.organ.classes]
    paths = [
        f'<path data-name="{escape(one.name)}" stroke="{colour}" d="{_rings(one.polygons_um)}"/>'
        for one, colour in outlines
    ]
    if mapped:
        layers.append(_layer_html(draw_overlay(mapped, "classes"), GLANDS))
        paths += map(_gland_html, list_glands(mapped.fields))
    layers.append(masked := _masked_layer_html(item, close_up))
    masked_key = f'<p class="ul-small">{swatch_html(MASKED_KEY[1])}{MASKED_KEY[0]}</p>'
    layers.append(f'<svg viewBox="0 0 {box.width_um} {box.height_um}">{"".join(paths)}</svg>')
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
    return f"""
        {picture_html(item, close_up.rgb, box.width_um, layers="".join(layers))}
        <div class="ul-controls">
          <label><input type="radio" name="pattern" value="">Tissue only</label>
          {_glands_choice_html(item.organ) if mapped else ""}
          <p class="ul-label">Evidence for</p>{"".join(choices)}
          <div class="ul-ramp" style="background:linear-gradient(90deg,#fff,{HEAT_STOPS})"></div>
          <p class="ul-small ul-ends"><span>None</span><span>Strongest</span></p>
          {masked_key if masked else ""}
          <p class="ul-label">Opacity</p>
          <input type="range" name="opacity" aria-label="Opacity" min="0" max="1" step="0.05">
          {'<p class="ul-label">Outlines</p>' if switches else ""}{"".join(switches)}
        </div>"""


def _masked_layer_html(item: Item, close_up: CloseUp) -> str:
    reviewed = workspace.current().library.reviewed(item)
    if reviewed is None or (rgba := draw_masked(reviewed.fields.layout)) is None:
        return ""
    px_per_um = np.divide(rgba.shape[1::-1], reviewed.fields.layout.extent[2:])
    (left, top), _, (right, bottom), _ = (close_up.box.corners_um() * px_per_um).round().astype(int)
    part = rgba[top:bottom, left:right]
    return _layer_html(part, MASKED) if part.any() else ""


def _glands_choice_html(organ: Organ) -> str:
    keys = (f"<span>{swatch_html(one.colour)}{escape(one.name)}</span>" for one in organ.patterns)
    return f"""
        <label><input type="radio" name="pattern" value="{GLANDS}">Patterns on the glands</label>
        <div class="ul-gland-key">{"".join(keys)}</div>
        <output class="ul-gland-reading">Click a gland for its reading.</output>"""


def _gland_html(gland: Gland) -> str:
    reading = escape(describe_reading(gland.probabilities))
    return f'<path class="ul-gland" d="{_rings(gland.rings_um)}"><title>{reading}</title></path>'


def _rings(polygons_um: Sequence[Floats]) -> str:
    return "".join(
        "M" + " ".join(f"{value:.1f}" for value in polygon_um.ravel().tolist()) + "Z"
        for polygon_um in polygons_um
    )
