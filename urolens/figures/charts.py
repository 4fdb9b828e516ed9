"""Figures for a talk or a paper, as PNG at print resolution, drawn with no browser."""

import io
import math
from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from urolens.figures.scores import MAP_TITLE, PATTERNS, class_name, provenance
from urolens.figures.style import BRAND, INK, LINE, MUTED, PRINT_DPI
from urolens.pipeline.evaluation import MapPoint, Scores, Table
from urolens.pipeline.evidence import Measure
from urolens.pipeline.organs import Organ

PANELS_ACROSS = 4


def confusion_chart(scores: Scores, *, titled: bool = True) -> bytes:
    """Counts, shaded by their share of each label's row."""
    counts = np.array(scores.confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure = Figure(figsize=(5.6, 6 if titled else 5), layout="constrained")
    axes = figure.subplots()
    shades = LinearSegmentedColormap.from_list("shades", ["white", BRAND])
    axes.imshow(shares, cmap=shades, vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        text = f"{counts[row, column]:,}\n{share:.0%}" if counts[row].any() else "–"
        colour = "white" if share > 0.6 else INK
        axes.text(column, row, text, ha="center", va="center", size=12, color=colour)
    names = [fill(class_name(key).replace("/", "/ "), 12) for key in scores.classes]
    axes.set_xticks(range(len(names)), names, size=11, parse_math=False)
    axes.set_yticks(range(len(names)), names, size=11, parse_math=False)
    axes.set_xlabel("Prediction", size=12, weight="bold")
    axes.set_ylabel("Label (patches, and share of the row)", size=12, weight="bold")
    if titled:
        figure.suptitle(fill(scores.title, 46), weight="bold", parse_math=False)
        figure.supxlabel(fill(provenance(scores), 88), size=8, color=MUTED, parse_math=False)
    return _png(figure)


def map_chart(points: Sequence[MapPoint], *, titled: bool = True) -> bytes:
    """Each patch in its label's colour, with a cross where the prediction differs."""
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    for key, pattern in PATTERNS.items():
        if labelled := [(point.x, point.y) for point in points if point.label == key]:
            x, y = np.transpose(labelled)
            axes.scatter(x, y, 60, pattern.colour, edgecolors="white", label=pattern.name)
    if wrong := [(point.x, point.y) for point in points if point.label != point.prediction]:
        x, y = np.transpose(wrong)
        axes.scatter(x, y, 90, "black", marker="x", linewidths=1.2, label="Predicted otherwise")
    axes.set(xticks=[], yticks=[], title=MAP_TITLE if titled else "")
    figure.legend(loc="outside right center", title="Label", frameon=False)
    return _png(figure)


def gain_chart(gain: Table, *, titled: bool = True) -> bytes:
    """Errors against the number of labels, a panel for each lab. Each curve starts from none."""
    labs = list(dict.fromkeys(str(row[0]) for row in gain.rows))
    figure = Figure(figsize=(11, 4.6 if titled else 3.8), layout="constrained")
    panels = figure.subplots(1, len(labs), sharey=True, squeeze=False)[0]
    for lab, axes in zip(labs, panels, strict=True):
        counts, before, after = np.array([r[1:] for r in gain.rows if r[0] == lab], float).T
        axes.axhline(before[0], color=MUTED, linestyle="--", label="Not adapted")
        axes.plot([0, *counts], [before[0], *after], "o-", color=BRAND, label="Adapted")
        axes.set_title(fill(lab, 22), size=11, weight="bold", parse_math=False)
        axes.set(xticks=[0, *counts], xlabel="Labels")
        axes.grid(axis="y", color=LINE)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylim(bottom=0)
    panels[0].set_ylabel("Patches wrong on carcinoma")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(handles=panels[0].lines, loc="outside right center", frameon=False)
    if titled:
        figure.suptitle(gain.title, weight="bold", parse_math=False)
        figure.supxlabel(fill(provenance(gain), 170), size=8, color=MUTED, parse_math=False)
    return _png(figure)


def measures_chart(measures: Sequence[Measure], organ: Organ, *, note: str = "") -> bytes:
    """Where each measure of one image lies among those of each pattern in the training data."""
    row_count = math.ceil(len(measures) / PANELS_ACROSS)
    figure = Figure(figsize=(11, 0.7 + 1.5 * row_count), layout="constrained")
    for number, measure in enumerate(measures, 1):
        _draw_spread(figure.add_subplot(row_count, PANELS_ACROSS, number), measure, organ)
    figure.suptitle(fill(note, 140), size=10, color=MUTED, parse_math=False)
    keys = [Patch(facecolor=one.colour, edgecolor=INK, label=one.name) for one in organ.patterns]
    figure.legend(
        handles=[*keys, Line2D([], [], color="black", linewidth=2, label="This image")],
        title="Training data: median, quartiles, and 5th to 95th percentiles",
        loc="outside lower center",
        ncols=len(keys) + 1,
        frameon=False,
    )
    return _png(figure)


def _draw_spread(axes: Axes, measure: Measure, organ: Organ) -> None:
    for row, pattern in enumerate(organ.patterns):
        if spread := measure.quantiles.get(pattern.key):
            low, first, median, third, high = spread
            axes.plot([low, high], [row, row], color=MUTED, linewidth=1, zorder=0)
            axes.barh(row, third - first, 0.7, first, color=pattern.colour, edgecolor=INK, lw=0.5)
            axes.plot(median, row, "o", color="white", mec=INK, mew=0.7, markersize=5)
    axes.axvline(measure.value, color="black", linewidth=2)
    unit = f" ({measure.unit})" if measure.unit else ""
    axes.set_title(fill(measure.name + unit, 36), size=9, loc="left", parse_math=False)
    axes.use_sticky_edges = False
    axes.set(yticks=[], ylim=(len(organ.patterns) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=4)
    axes.tick_params(labelsize=8)
    axes.spines[["left", "top", "right"]].set_visible(False)


def _png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=PRINT_DPI, metadata={"Software": "UroLens"})
    return buffer.getvalue()
