"""A view's minimum spanning trees: drawn on a picture, or interactive for a web page."""

from urolens.cases.library import Library
from urolens.cases.records import Item, View
from urolens.figures.canvas import Canvas
from urolens.figures.legend import Key
from urolens.figures.mst import INTER_COLOUR, INTRA_COLOUR, TISSUE_OPACITY, mst_figure
from urolens.pipeline.evidence import Nuclei
from urolens.pipeline.fields import Box
from urolens.pipeline.nuclei.trees import cluster_nuclei

INTRA_TREES = Key("Within clusters", INTRA_COLOUR)
INTER_TREE = Key("Between clusters", INTER_COLOUR)
NUCLEUS = Key("Nucleus", INTRA_COLOUR)


def draw_trees(canvas: Canvas, nuclei: Nuclei, box: Box, view: View) -> None:
    """`box` is where the nuclei's patch or field lies."""
    clusters = cluster_nuclei(nuclei, view.cut_um)
    tree, between, corner_um = clusters.tree, clusters.between, box[:2]
    canvas.fade(TISSUE_OPACITY)
    if view.trees in ("inter", "both"):
        canvas.lines(between.points_um[between.edges] + corner_um, INTER_TREE)
    if view.trees in ("intra", "both"):
        key = INTRA_TREES._replace(name=f"{INTRA_TREES.name} (up to {clusters.cut_um:g} µm)")
        canvas.lines(tree.points_um[tree.edges[clusters.kept]] + corner_um, key)
    canvas.dots(tree.points_um + corner_um, NUCLEUS)


def interactive_trees(library: Library, item: Item, view: View) -> str:
    """A Plotly figure as JSON, or nothing where no nuclei were measured."""
    close_up = library.close_up(item, view.field)
    if not (nuclei := close_up.evidence.nuclei):
        return ""
    figure = mst_figure(
        close_up.rgb,
        (close_up.box.width_um, close_up.box.height_um),
        cluster_nuclei(nuclei, view.cut_um),
        nuclei.areas_um2,
        trees=view.trees,
        assumed_scale=item.has_assumed_scale,
    )
    return str(figure.to_json())
