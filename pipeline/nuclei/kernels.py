"""The compiled loops behind `trees`. Plain loops, because they compile in a moment."""

import math
from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np

from urolens.pipeline.arrays import Floats, Ints, Mask

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile on first use, keep the machine code on disk, and let other threads run meanwhile."""
    return cast(Function, numba.njit(cache=True, nogil=True)(function))


@compiled
def prim_edges(points: Floats) -> Ints:
    """Prim's algorithm from point 0, in linear memory: (n − 1, 2) parent and child."""
    count = len(points)
    edges = np.zeros((max(count - 1, 0), 2), np.int64)
    gaps = np.empty(len(edges))
    for row in range(len(edges)):
        edges[row, 1], gaps[row] = row + 1, np.inf
    # Rows from `done` on are the points still outside, each with its nearest point inside.
    newest = 0
    for done in range(len(edges)):
        nearest = done
        for row in range(done, len(edges)):
            gap = _squared_distance(points, newest, edges[row, 1])
            if gap < gaps[row]:
                edges[row, 0], gaps[row] = newest, gap
            if gaps[row] < gaps[nearest]:
                nearest = row
        for end in range(2):
            edges[done, end], edges[nearest, end] = edges[nearest, end], edges[done, end]
        gaps[nearest] = gaps[done]
        newest = edges[done, 1]
    return edges


@compiled
def gather_clusters(points: Floats, edges: Ints, kept: Mask) -> tuple[Ints, Floats]:
    """Each point's cluster, and each cluster's centre. A cut edge starts a new cluster."""
    cluster_of = np.zeros(len(points), np.int64)
    count = min(len(points), 1)
    for row in range(len(edges)):
        cluster_of[edges[row, 1]] = cluster_of[edges[row, 0]] if kept[row] else count
        count += not kept[row]
    centres, sizes = np.zeros((count, 2)), np.zeros(count)
    for point, cluster in enumerate(cluster_of):
        sizes[cluster] += 1
        for axis in range(2):
            centres[cluster, axis] += (points[point, axis] - centres[cluster, axis]) / sizes[
                cluster
            ]
    return cluster_of, centres


@compiled
def measure_clusters(
    points: Floats, order: Ints, sizes: Ints, cluster_of_edge: Ints, lengths: Floats
) -> Floats:
    """The columns of `trees.CLUSTER_MEASURES`. `order` sorts points by cluster, then x, then y."""
    measures = np.zeros((len(sizes), 7))
    for edge, cluster in enumerate(cluster_of_edge):
        measures[cluster, 3] = lengths[edge]
    for edge, cluster in enumerate(cluster_of_edge):
        measures[cluster, 2] += lengths[edge]
        measures[cluster, 3] = min(measures[cluster, 3], lengths[edge])
        measures[cluster, 4] = max(measures[cluster, 4], lengths[edge])
    start = 0
    for cluster, size in enumerate(sizes):
        members = order[start : start + size]
        start += size
        measures[cluster, 0] = size
        measures[cluster, 1] = _hull_area(points, members)
        measures[cluster, 5], measures[cluster, 6] = pair_distances(points, members)
    return measures


@compiled
def pair_distances(points: Floats, members: Ints) -> tuple[float, float]:
    """The sum and the largest of the distances between all pairs of the members."""
    total = largest = 0.0
    for first in range(len(members)):
        for second in range(first):
            distance = math.sqrt(_squared_distance(points, members[first], members[second]))
            total += distance
            largest = max(largest, distance)
    return total, largest


@compiled
def _hull_area(points: Floats, members: Ints) -> float:
    """Andrew's monotone chain over members sorted by x and y: the lower side, then the upper."""
    chain = np.empty(len(members), np.int64)
    doubled = 0.0
    for side in (1.0, -1.0):
        top = 0
        for point in members:
            while top > 1 and side * _cross(points, chain[top - 2], chain[top - 1], point) <= 0:
                top -= 1
            chain[top] = point
            top += 1
        for corner in range(2, top):
            doubled += side * _cross(points, chain[0], chain[corner - 1], chain[corner])
    return doubled / 2


@compiled
def _cross(points: Floats, a: int, b: int, c: int) -> float:
    ab_x, ab_y = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
    ac_x, ac_y = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1]
    return float(ab_x * ac_y - ab_y * ac_x)


@compiled
def _squared_distance(points: Floats, a: int, b: int) -> float:
    return float((points[a, 0] - points[b, 0]) ** 2 + (points[a, 1] - points[b, 1]) ** 2)
