"""The t-SNE map of a study's fields, with the picture of the one under the pointer."""

from collections.abc import Mapping, Sequence

import numpy as np
import streamlit as st

from urolens.cases.records import Item
from urolens.cases.studies import ClusteredField
from urolens.figures.scale_bar import length_text
from urolens.pages.widgets.components import component_beside
from urolens.pages.widgets.controls import CASE_PAGE, case_query
from urolens.server.pictures import tissue_url

PICTURE_PX = 256
COLOURS = ("#117733", "#332288", "#CC6677", "#44AA99", "#999933", "#AA4499", "#661100", "#777777")
"""None is a pattern's colour, as a cluster has no pattern until it is named."""

_map = component_beside(__file__)


def show_cluster_map(
    fields: Sequence[ClusteredField], items: Mapping[str, Item], *, key: str
) -> None:
    places = np.array([one.map_xy for one in fields])
    places = (places - places.min(axis=0)) / np.ptp(places, axis=0).clip(1e-6)
    points = [
        {
            "x": x,
            "y": y,
            "colour": COLOURS[one.cluster],
            "picture": tissue_url(one.item_id, one.box, PICTURE_PX),
            "caption": f"Cluster {one.cluster + 1} · {_width(one, items[one.item_id])} across",
        }
        for one, (x, y) in zip(fields, places.round(3).tolist(), strict=True)
    ]
    clusters = sorted({one.cluster for one in fields})
    legend = [{"name": f"Cluster {n + 1}", "colour": COLOURS[n]} for n in clusters]
    result = _map(key=key, data={"points": points, "legend": legend}, on_opened_change=lambda: None)
    # By its picture, as another window may have changed the list since it was drawn.
    for one, point in zip(fields, points, strict=True):
        if point["picture"] == result.opened:
            item = items[one.item_id]
            field = {"field": str(one.field)} if item.is_slide else {}
            st.switch_page(CASE_PAGE, query_params=case_query(item.case_id, item.id) | field)


def _width(field: ClusteredField, item: Item) -> str:
    return length_text(round(field.box.width_um), assumed=item.has_assumed_scale)
