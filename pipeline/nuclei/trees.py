"""Minimum spanning trees of nuclei, and the clusters left when their long edges are cut.

After Bhattacharjee et al., section 3.2.3. A tree is built once and can be cut at any length.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.evidence import Nuclei
from urolens.pipeline.nuclei import kernels

if TYPE_CHECKING:
    import networkx as nx

DELAUNAY_FROM_POINTS = 2000
"""Below this, comparing all pairs is quicker than triangulating."""

CLUSTER_MEASURES = (
    "Nuclei",
    "Area (µm²)",
    "Tree length (µm)",
    "Shortest edge (µm)",
    "Longest edge (µm)",
    "Sum of nucleus distances (µm)",
    "Largest nucleus distance (µm)",
)
"""The columns of `Clusters.measures`. The area is that of the centres' convex hull."""


@dataclass(frozen=True)
class Tree:
    """A Euclidean minimum spanning tree."""

    points_um: Floats
    """(n, 2), x and y."""
    edges: Ints
    """(n − 1, 2) parent and child, growing outward from point 0: a parent is always reached."""
    lengths_um: Floats


@dataclass(frozen=True)
class Clusters:
    """A tree cut into clusters. A lone nucleus is a cluster of one."""

    tree: Tree
    cut_um: float
    kept: Mask
    """Which of the tree's edges are no longer than the cut: the intra-cluster trees."""
    of_nucleus: Ints
    """(n,) each nucleus's cluster, from 0."""
    centres_um: Floats
    """(clusters, 2)."""

    @property
    def count(self) -> int:
        return len(self.centres_um)

    @cached_property
    def between(self) -> Tree:
        """The inter-cluster tree, which spans the clusters' centres."""
        return spanning_tree(self.centres_um)

    @cached_property
    def measures(self) -> Floats:
        """(clusters, len(CLUSTER_MEASURES)). A lone nucleus's lengths and area are 0."""
        tree = self.tree
        return kernels.measure_clusters(
            tree.points_um,
            np.lexsort((tree.points_um[:, 1], tree.points_um[:, 0], self.of_nucleus)),
            np.bincount(self.of_nucleus),
            self.of_nucleus[tree.edges[self.kept, 0]],
            tree.lengths_um[self.kept],
        )

    def hull_um(self, cluster: int) -> Floats:
        """(vertices, 2), the convex hull of one cluster's nuclei."""
        points = self.tree.points_um[self.of_nucleus == cluster]
        corners = cv2.convexHull(points.astype(np.float32), returnPoints=False)
        return np.take(points, np.asarray(corners, np.intp).ravel(), axis=0)


def spanning_tree(points_um: Floats) -> Tree:
    """The minimum spanning tree of (n, 2) points, which may be none, in line or repeated."""
    points = np.array(points_um, dtype=np.float64, order="C").reshape(-1, 2)
    few = len(points) < DELAUNAY_FROM_POINTS
    edges = kernels.prim_edges(points) if few else _delaunay_edges(points)
    steps = points[edges[:, 0]] - points[edges[:, 1]]
    return Tree(points, edges, np.hypot(steps[:, 0], steps[:, 1]))


def cut_tree(tree: Tree, cut_um: float) -> Clusters:
    """Remove the edges longer than `cut_um`."""
    kept = tree.lengths_um <= cut_um
    of_nucleus, centres_um = kernels.gather_clusters(tree.points_um, tree.edges, kept)
    return Clusters(tree, cut_um, kept, of_nucleus, centres_um)


def cluster_nuclei(nuclei: Nuclei, cut_um: float | None = None) -> Clusters:
    """At the model's own edge cut, unless another is given."""
    return cut_tree(spanning_tree(nuclei.centres_um), nuclei.cut_um if cut_um is None else cut_um)


def _delaunay_edges(points: Floats) -> Ints:
    """The tree lies within the Delaunay graph, which has under three edges a point."""
    from scipy.sparse import csgraph, csr_array
    from scipy.spatial import Delaunay

    # QJ jogs the input, so that repeated and collinear points are triangulated too.
    starts, neighbours = Delaunay(points, qhull_options="QJ").vertex_neighbor_vertices
    lengths = np.linalg.norm(points.repeat(np.diff(starts), axis=0) - points[neighbours], axis=1)
    # SciPy reads a weight of 0 as no edge. Adding a constant leaves the tree the same.
    tree = csgraph.minimum_spanning_tree(csr_array((lengths + 1, neighbours, starts)))
    order, parents = csgraph.breadth_first_order(tree, 0, directed=False)
    return np.column_stack([parents[order[1:]], order[1:]]).astype(np.int64)


def to_graph(clusters: Clusters, areas_um2: Floats) -> "nx.Graph":
    """Nuclei `n0…` joined by the whole tree, and cluster centres `c1…` by the inter-cluster tree.

    An edge's `kind` is `intra-cluster`, `cut` or `inter-cluster`. x runs right and y down.
    Clusters are numbered from 1, as on screen.
    """
    import networkx as nx  # It is slow to load, and analysis needs none of it.

    graph = nx.Graph(cut_um=float(clusters.cut_um))
    tree, between = clusters.tree, clusters.between
    nuclei = zip(
        tree.points_um.tolist(), areas_um2.tolist(), (clusters.of_nucleus + 1).tolist(), strict=True
    )
    for index, ((x, y), area, cluster) in enumerate(nuclei):
        graph.add_node(f"n{index}", kind="nucleus", x_um=x, y_um=y, area_um2=area, cluster=cluster)
    for index, (x, y) in enumerate(clusters.centres_um.tolist(), start=1):
        graph.add_node(f"c{index}", kind="cluster", x_um=x, y_um=y, cluster=index)
    for (a, b), length, kept in zip(tree.edges, tree.lengths_um, clusters.kept, strict=True):
        kind = "intra-cluster" if kept else "cut"
        graph.add_edge(f"n{a}", f"n{b}", kind=kind, length_um=float(length))
    for (a, b), length in zip(between.edges, between.lengths_um, strict=True):
        graph.add_edge(f"c{a + 1}", f"c{b + 1}", kind="inter-cluster", length_um=float(length))
    return graph


def to_graphml(clusters: Clusters, areas_um2: Floats) -> str:
    """The text of a GraphML file of `to_graph`."""
    from networkx import generate_graphml

    return "\n".join(generate_graphml(to_graph(clusters, areas_um2), named_key_ids=True))
