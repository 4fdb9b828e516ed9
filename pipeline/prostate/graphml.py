"""The nuclei's tree as a networkx graph, for Gephi, Cytoscape or a notebook."""

import networkx as nx

from urolens.pipeline.arrays import Floats
from urolens.pipeline.prostate.mst import Clusters


def to_graph(clusters: Clusters, areas_um2: Floats) -> nx.Graph:
    """Nuclei `n0…` joined by the whole tree, and cluster centres `c0…` by the inter-cluster tree.

    An edge's `kind` is `intra-cluster`, `cut` or `inter-cluster`. x runs right and y down.
    """
    graph = nx.Graph(cut_um=float(clusters.cut_um))
    tree, between = clusters.tree, clusters.between
    nuclei = zip(
        tree.points_um.tolist(), areas_um2.tolist(), clusters.of_nucleus.tolist(), strict=True
    )
    for index, ((x, y), area, cluster) in enumerate(nuclei):
        graph.add_node(f"n{index}", kind="nucleus", x_um=x, y_um=y, area_um2=area, cluster=cluster)
    for index, (x, y) in enumerate(clusters.centres_um.tolist()):
        graph.add_node(f"c{index}", kind="cluster", x_um=x, y_um=y, cluster=index)
    for (a, b), length, kept in zip(tree.edges, tree.lengths_um, clusters.kept, strict=True):
        kind = "intra-cluster" if kept else "cut"
        graph.add_edge(f"n{a}", f"n{b}", kind=kind, length_um=float(length))
    for (a, b), length in zip(between.edges, between.lengths_um, strict=True):
        graph.add_edge(f"c{a}", f"c{b}", kind="inter-cluster", length_um=float(length))
    return graph


def to_graphml(clusters: Clusters, areas_um2: Floats) -> str:
    """The text of a GraphML file of `to_graph`."""
    return "\n".join(nx.generate_graphml(to_graph(clusters, areas_um2), named_key_ids=True))
