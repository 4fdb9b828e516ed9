"""A Plotly figure that keeps its zoom when it changes, which `st.plotly_chart` does not."""

from collections.abc import Callable

import plotly.graph_objects as go

from urolens.figures.mst import PLOT_CONFIG
from urolens.pages.widgets.components import component_beside
from urolens.server.urls import api_url

_plot = component_beside(__file__)


def show_plot(
    figure: go.Figure,
    *,
    key: str,
    scroll_zoom: bool = True,
    on_click: Callable[[], None] = lambda: None,
) -> None:
    """`on_click` finds the `customdata` of the point in `st.session_state[key]["clicked"]`."""
    config = {**PLOT_CONFIG, "scrollZoom": scroll_zoom, "responsive": True}
    data = {"figure": figure.to_json(), "config": config, "library": api_url("plotly.min.js")}
    _plot(key=key, data=data, on_clicked_change=on_click)
