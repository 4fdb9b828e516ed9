"""The nuclei's minimum spanning trees over their tissue, as an interactive Plotly figure.

Axes are in µm. The first `customdata` of each nucleus and cluster centre is its cluster's number,
counted from 1.
"""

import base64
from typing import Any, Literal

import numpy as np
import plotly.graph_objects as go

from urolens.figures.scale_bar import bar_length_um, length_text
from urolens.pipeline.arrays import Floats, Rgb, encode_jpeg
from urolens.pipeline.nuclei.trees import Clusters

Trees = Literal["none", "intra", "inter", "both"]
Trace = dict[str, Any]

# Told apart without colour vision, and unlike both the stains and the patterns' colours.
INTRA_COLOUR, INTER_COLOUR, SELECTED_COLOUR = "#00866B", "#111111", "#0050FF"
TISSUE_OPACITY = 0.6
FULL_WEIGHT_UP_TO_UM = 350
WEBGL_FROM_NUCLEI = 2500
PLOT_CONFIG = {
    "displaylogo": False,
    "scrollZoom": True,
    "modeBarButtons": [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"]],
}


def mst_figure(
    rgb: Rgb,
    size_um: tuple[float, float],
    clusters: Clusters,
    areas_um2: Floats,
    *,
    trees: Trees = "both",
    selected: int | None = None,
    assumed_scale: bool = False,
) -> go.Figure:
    """`rgb` spans `size_um`, a width and a height. `selected` is a cluster to outline."""
    tree, between = clusters.tree, clusters.between
    # Marks keep their size on screen, so a wide image needs finer ones to show its tissue.
    weight = float(np.clip(FULL_WEIGHT_UP_TO_UM / max(size_um), 0.4, 1))
    traces = [] if selected is None else [_hull(clusters.hull_um(selected), selected)]
    if trees in ("intra", "both"):
        ends_um = tree.points_um[tree.edges[clusters.kept]]
        traces += _edges(ends_um, "Within clusters", {"color": INTRA_COLOUR, "width": 2 * weight})
    if trees in ("inter", "both"):
        ends_um = between.points_um[between.edges]
        traces += _edges(ends_um, "Between clusters", {"color": INTER_COLOUR, "width": weight})
        traces.append(_centres(clusters, 7 * weight))
    traces.append(_nuclei(clusters, areas_um2, 5 * weight))
    kind = "scattergl" if len(areas_um2) >= WEBGL_FROM_NUCLEI else "scatter"
    return go.Figure(
        [{"type": kind, **trace} for trace in traces], _layout(rgb, size_um, assumed_scale)
    )


def _edges(ends_um: Floats, name: str, line: dict[str, Any]) -> list[Trace]:
    """(n, 2, 2) ends as one broken line, and unseen midpoints: Plotly hovers on points alone."""
    gaps = np.full((len(ends_um), 1, 2), np.nan)
    path_um = np.concatenate([ends_um, gaps], axis=1).reshape(-1, 2)
    return [
        {**_xy(path_um), "mode": "lines", "line": line, "name": name, "legendgroup": name}
        | {"hoverinfo": "skip"},
        {
            **_xy(ends_um.mean(axis=1)),
            "mode": "markers",
            "marker": {"size": 4, "opacity": 0, "color": line["color"]},
            "customdata": np.linalg.norm(ends_um[:, 0] - ends_um[:, 1], axis=1),
            "hovertemplate": f"Edge {name.lower()}<br>%{{customdata:.1f}} µm<extra></extra>",
            "legendgroup": name,
            "showlegend": False,
        },
    ]


def _nuclei(clusters: Clusters, areas_um2: Floats, size_px: float) -> Trace:
    members = np.bincount(clusters.of_nucleus)[clusters.of_nucleus]
    return {
        **_xy(clusters.tree.points_um),
        "mode": "markers",
        "name": "Nucleus",
        "marker": {"size": size_px, "color": INTRA_COLOUR},
        "customdata": np.column_stack([clusters.of_nucleus + 1, members, areas_um2]).tolist(),
        "hovertemplate": "Nucleus of %{customdata[2]:.0f} µm²<br>"
        "Cluster %{customdata[0]}, nuclei: %{customdata[1]}<extra></extra>",
    }


def _centres(clusters: Clusters, size_px: float) -> Trace:
    members = np.bincount(clusters.of_nucleus)
    return {
        **_xy(clusters.centres_um),
        "mode": "markers",
        "name": "Cluster centre",
        "marker": {"size": size_px, "symbol": "diamond", "color": INTER_COLOUR},
        "customdata": np.column_stack([np.arange(clusters.count) + 1, members]).tolist(),
        "hovertemplate": "Cluster %{customdata[0]}, nuclei: %{customdata[1]}<extra></extra>",
    }


def _hull(hull_um: Floats, cluster: int) -> Trace:
    return {
        **_xy(np.concatenate([hull_um, hull_um[:1]])),
        "mode": "lines+markers",
        "name": f"Cluster {cluster + 1}",
        "line": {"color": SELECTED_COLOUR, "width": 2},
        "marker": {"size": 11},
        "showlegend": False,
        "fill": "toself",
        "fillcolor": "rgba(0, 80, 255, 0.18)",
        "hoverinfo": "skip",
    }


def _xy(points_um: Floats) -> Trace:
    x_um, y_um = points_um.astype(np.float32).T
    return {"x": x_um, "y": y_um}


def _layout(rgb: Rgb, size_um: tuple[float, float], assumed_scale: bool) -> dict[str, Any]:
    width_um, height_um = size_um
    jpeg = base64.b64encode(encode_jpeg(rgb, quality=75)).decode()
    tissue = {"source": f"data:image/jpeg;base64,{jpeg}", "xref": "x", "yref": "y", "x": 0, "y": 0}
    tissue |= {"sizex": width_um, "sizey": height_um, "sizing": "stretch", "layer": "below"}
    # The bar spans µm, so it stays true at any zoom.
    bar_um = bar_length_um(width_um)
    bar = {"type": "line", "xref": "x", "x0": 0.03 * width_um, "x1": 0.03 * width_um + bar_um}
    bar |= {"yref": "y domain", "y0": 0.03, "y1": 0.03, "line": {"color": INTER_COLOUR, "width": 4}}
    label = {"xref": "x", "x": 0.03 * width_um, "xanchor": "left", "showarrow": False}
    label |= {"yref": "y domain", "y": 0.04, "yanchor": "bottom", "bgcolor": "white"}
    label |= {"text": length_text(bar_um, assumed=assumed_scale), "font": {"color": INTER_COLOUR}}
    axis = {"showgrid": False, "zeroline": False, "constrain": "domain", "ticksuffix": " µm"}
    axis |= {"ticks": "outside", "nticks": 6, "automargin": True}
    return {
        "template": {},
        "images": [tissue | {"opacity": TISSUE_OPACITY}],
        "shapes": [bar],
        "annotations": [label],
        "xaxis": {**axis, "range": [0, width_um]},
        "yaxis": {**axis, "range": [height_um, 0], "scaleanchor": "x"},
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1.01,
            "yanchor": "bottom",
            "bgcolor": "rgba(0,0,0,0)",
        },
        "margin": {"l": 0, "r": 30, "t": 30, "b": 0},
        "modebar": {"orientation": "v"},
        "dragmode": "pan",
        "hovermode": "closest",
        "uirevision": "keep the zoom",
    }
