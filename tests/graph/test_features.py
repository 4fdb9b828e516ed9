import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from urolens.pipeline.nuclei.features import FEATURES, graph_features

KEYS = [feature.key for feature in FEATURES]


def named(points, cut_um=10):
    values = graph_features(np.array(points, float).reshape(-1, 2), cut_um)
    return dict(zip(KEYS, values, strict=True))


def scattered(side_um, seed=0):
    rng = np.random.default_rng(seed)
    return rng.uniform(0, side_um, (rng.poisson(0.006 * side_um**2), 2))


def test_there_are_26_with_names_of_their_own():
    assert len(set(KEYS)) == len({feature.name for feature in FEATURES}) == 26


def test_all_26_on_a_case_worked_by_hand():
    # The centres are (2, 1.5), (32, 1.5) and (32, 41.5): 30, 40 and 50 apart.
    rectangle = [(0, 0), (4, 0), (0, 3), (4, 3)]
    pair, lone = [(29, 1.5), (35, 1.5)], [(32, 41.5)]
    assert named(rectangle + pair + lone) == pytest.approx(
        {
            "clusters": 3,
            **dict.fromkeys(["area_total", "area_mean", "area_min", "area_max"], 12),
            "intra_tree_length_total": 10 + 6,
            "intra_tree_length_mean": 8,
            "intra_edge_min_total": 3 + 6,
            "intra_edge_min_mean": 4.5,
            "intra_edge_max_total": 4 + 6,
            "intra_edge_max_mean": 5,
            "intra_pair_min_total": 3 + 6,
            "intra_pair_min_mean": 4.5,
            "intra_pair_max_total": 5 + 6,
            "intra_pair_max_mean": 5.5,
            "intra_pair_sum_total": 24 + 6,
            "intra_pair_sum_mean": 15,
            "intra_pair_mean_mean": (4 + 6) / 2,
            "inter_tree_length": 70,
            "inter_edge_mean": 35,
            "inter_edge_min": 30,
            "inter_edge_max": 40,
            "inter_pair_total": 120,
            "inter_pair_mean": 40,
            "inter_pair_min": 30,
            "inter_pair_max": 50,
        }
    )


def test_zero_one_and_two_nuclei():
    zeros = dict.fromkeys(KEYS, 0)
    assert named([]) == zeros
    assert named([(7, 7)]) == zeros | {"clusters": 1}
    within = {key: 5 for key in KEYS if key.startswith("intra")}
    assert named([(0, 0), (3, 4)]) == zeros | within | {"clusters": 1}
    between = {key: 50 for key in KEYS if key.startswith("inter")}
    assert named([(0, 0), (30, 40)]) == zeros | between | {"clusters": 2}


@pytest.mark.parametrize("cut_um", [8, 15])
def test_features_do_not_grow_with_the_field(cut_um):
    small = np.mean([graph_features(scattered(150, seed), cut_um) for seed in range(400)], axis=0)
    large = np.mean([graph_features(scattered(1000, seed), cut_um) for seed in range(3)], axis=0)
    assert large == pytest.approx(small, rel=0.2)


@given(st.integers(0, 1000), st.integers(20, 300))
def test_turning_mirroring_shifting_and_reordering_change_nothing(seed, side_um):
    points = scattered(side_um, seed)
    expected = graph_features(points, 12)
    for moved in (points[:, ::-1], points * (-1, 1), points + 500, points[::-1]):
        assert graph_features(moved, 12) == pytest.approx(expected, abs=1e-6)


@given(st.lists(st.tuples(st.floats(0, 400), st.floats(0, 400)), max_size=20))
def test_any_nuclei_give_finite_features(points):
    assert all(0 <= value < np.inf for value in named(points).values())
