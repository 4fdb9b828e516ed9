import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist

from urolens.pipeline.nuclei import trees as mst
from urolens.pipeline.nuclei.trees import cut_tree, spanning_tree, to_graphml

# A small grid makes ties, repeats and straight lines common.
grid_points = st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), min_size=1, max_size=30)


def complete_graph(points):
    graph = nx.empty_graph(len(points))
    for a, b in itertools.combinations(range(len(points)), 2):
        graph.add_edge(a, b, weight=math.dist(points[a], points[b]))
    return graph


def members(clusters):
    return {frozenset(np.flatnonzero(clusters.of_nucleus == c)) for c in range(clusters.count)}


@given(grid_points)
def test_tree_is_as_short_as_that_of_networkx(points):
    tree = spanning_tree(points)
    expected = nx.minimum_spanning_tree(complete_graph(points))
    assert tree.lengths_um.sum() == pytest.approx(expected.size("weight"))
    assert sorted(tree.edges[:, 1]) == list(range(1, len(points)))


@given(grid_points, st.sampled_from([0, 1, 2.5, 4, 30]))
def test_clusters_are_the_components_of_all_short_edges(points, cut_um):
    graph = complete_graph(points)
    graph.remove_edges_from([(a, b) for a, b, gap in graph.edges(data="weight") if gap > cut_um])
    found = members(cut_tree(spanning_tree(points), cut_um))
    assert found == set(map(frozenset, nx.connected_components(graph)))


@pytest.mark.parametrize("layout", ["scattered", "repeated", "in line"])
def test_delaunay_gives_the_same_clusters_as_all_pairs(layout, monkeypatch):
    points = np.random.default_rng(0).uniform(0, 200, (300, 2))
    if layout == "repeated":
        points = points.round(-1)
    if layout == "in line":
        points[:, 1] = 5
    plain = spanning_tree(points)
    monkeypatch.setattr(mst, "DELAUNAY_FROM_POINTS", 10)
    triangulated = spanning_tree(points)
    assert np.sort(triangulated.lengths_um) == pytest.approx(np.sort(plain.lengths_um))
    assert members(cut_tree(triangulated, 11)) == members(cut_tree(plain, 11))


def test_cluster_measures_agree_with_scipy_and_networkx():
    points = np.random.default_rng(1).uniform(0, 100, (120, 2))
    clusters = cut_tree(spanning_tree(points), 9)
    large = np.flatnonzero(clusters.measures[:, 0] > 2)
    assert len(large) > 3
    for cluster in large:
        own = points[clusters.of_nucleus == cluster]
        tree = nx.minimum_spanning_tree(complete_graph(own))
        edges = [length for *_, length in tree.edges(data="weight")]
        hull, pairs = ConvexHull(own), pdist(own)
        assert clusters.measures[cluster] == pytest.approx(
            [len(own), hull.volume, sum(edges), min(edges), max(edges), pairs.sum(), pairs.max()]
        )
        assert clusters.centres_um[cluster] == pytest.approx(own.mean(axis=0))
        assert set(map(tuple, clusters.hull_um(cluster))) == set(map(tuple, own[hull.vertices]))


def test_no_nuclei_make_no_clusters():
    clusters = cut_tree(spanning_tree(np.empty((0, 2))), 10)
    assert clusters.count == len(clusters.between.edges) == 0
    assert clusters.measures.shape == (0, len(mst.CLUSTER_MEASURES))
    assert not nx.parse_graphml(to_graphml(clusters, np.empty(0)))


def test_graphml_holds_both_trees():
    clusters = cut_tree(spanning_tree([(0, 0), (3, 4), (50, 4)]), 10)
    graph = nx.parse_graphml(to_graphml(clusters, np.array([20.0, 30.0, 40.0])))
    assert graph.graph["cut_um"] == 10
    assert graph.nodes["n1"] == {
        "kind": "nucleus",
        "x_um": 3,
        "y_um": 4,
        "area_um2": 30,
        "cluster": 1,
    }
    assert sorted(graph.edges(data="kind")) == [
        ("c1", "c2", "inter-cluster"),
        ("n0", "n1", "intra-cluster"),
        ("n1", "n2", "cut"),
    ]
    assert graph.edges["n1", "n2"]["length_um"] == 47
