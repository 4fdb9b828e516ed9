"""The t-SNE map of a model's evaluation patches, and an image's place on it."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from urolens import workspace
from urolens.cases.records import Item
from urolens.catalogue import available_models
from urolens.figures.style import INK, WASH
from urolens.pages.widgets.plot import show_plot
from urolens.pages.widgets.text import small
from urolens.pipeline.evaluation import Evaluation, MapPoint
from urolens.pipeline.evidence import Placement
from urolens.pipeline.organs import Organ


def evaluation_of(item: Item) -> Evaluation:
    """That of the model which gave its result; empty if that is no longer installed."""
    models = available_models(item.organ, workspace.current().settings.models_dir)
    model = models.get(item.model_folder)
    same = model and item.model and model.fingerprint == item.model.fingerprint
    return model.evaluation if model and same else Evaluation(command="")


def show_placement(item: Item, placement: Placement, key: str) -> None:
    points = evaluation_of(item).map_points
    if len(points) <= max(placement.neighbours, default=0):
        st.info("The map of the model that gave this result is no longer installed.")
        return
    labels = Counter(points[index].label for index in placement.neighbours)
    tally = ", ".join(f"{n} {item.organ.pattern(label).name}" for label, n in labels.most_common())
    small(f"Its nearest neighbours among the model’s evaluation patches are labelled: {tally}.")
    show_map(item.organ, points, key=f"map-{key}", placement=placement)


def show_map(
    organ: Organ, points: Sequence[MapPoint], *, key: str, placement: Placement | None = None
) -> None:
    """Colours are labels, and a ring marks each patch that the model called otherwise."""
    traces = [_links(points, placement)] if placement else []
    for pattern in organ.patterns:
        dot = {"size": 11, "color": pattern.colour, "line": {"color": "white", "width": 1}}
        labelled = [point for point in points if point.label == pattern.key]
        traces.append(_markers(organ, labelled, pattern.name, dot))
    errors = [point for point in points if point.label != point.prediction]
    ring = {"size": 19, "symbol": "circle-open", "color": "black", "line": {"width": 2}}
    traces.append(_markers(organ, errors, "Model’s error", ring))
    if placement:
        star = {"size": 20, "symbol": "star", "color": "white", "line": {"color": INK, "width": 2}}
        x, y = placement.xy
        traces.append(
            go.Scatter(
                x=[x], y=[y], name="This image", marker=star, mode="markers", hoverinfo="name"
            )
        )
    layout = {
        "template": {},
        "xaxis": {"visible": False},
        "yaxis": {"visible": False},
        "plot_bgcolor": WASH,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "margin": {"l": 0, "r": 0, "t": 30, "b": 0},
    }
    show_plot(go.Figure(traces, layout), key=key, scroll_zoom=False)


def _markers(
    organ: Organ, points: Sequence[MapPoint], name: str, marker: dict[str, Any]
) -> go.Scatter:
    return go.Scatter(
        x=[point.x for point in points],
        y=[point.y for point in points],
        mode="markers",
        name=escape(name),
        marker=marker,
        hoverinfo="text",
        hovertext=[
            f"Label: {organ.pattern(point.label).name}<br>"
            f"Model: {organ.pattern(point.prediction).name}"
            for point in points
        ],
    )


def _links(points: Sequence[MapPoint], placement: Placement) -> go.Scatter:
    nearest = [points[index] for index in placement.neighbours]
    return go.Scatter(
        x=[x for point in nearest for x in (placement.xy[0], point.x, None)],
        y=[y for point in nearest for y in (placement.xy[1], point.y, None)],
        mode="lines",
        name="Nearest neighbours",
        line={"color": INK, "width": 1},
        hoverinfo="skip",
    )
