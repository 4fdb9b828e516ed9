import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from urolens.figures.mst import mst_figure
from urolens.figures.scale_bar import bar_length_um, length_text
from urolens.pipeline.nuclei.trees import cut_tree, spanning_tree

TISSUE = np.full((8, 8, 3), 200, np.uint8)


def traces_of(points_um, **options):
    clusters = cut_tree(spanning_tree(np.array(points_um, float)), 10)
    figure = mst_figure(TISSUE, (100, 100), clusters, np.full(len(points_um), 30.0), **options)
    return {trace.name or f"{trace.legendgroup} lengths": trace for trace in figure.data}


def test_the_figure_tells_each_edge_and_cluster():
    traces = traces_of([(0, 0), (6, 0), (53, 0)], selected=0)
    assert traces["Within clusters lengths"].customdata.tolist() == [6]
    assert traces["Between clusters lengths"].customdata.tolist() == [50]
    assert [row[:2] for row in traces["Nucleus"].customdata] == [[1, 2], [1, 2], [2, 1]]
    assert set(traces["Cluster 1"].x) == {0, 6}


@pytest.mark.parametrize("count", [0, 1, 2])
def test_the_figure_takes_any_number_of_nuclei(count):
    assert len(traces_of([(5, 5), (9, 9)][:count])["Nucleus"].x) == count


@given(st.floats(10, 1e6))
def test_a_scale_bar_is_round_and_fits(width_um):
    length_um = bar_length_um(width_um)
    assert width_um / 10.01 <= length_um <= width_um / 3.99
    assert length_text(length_um).split()[0].rstrip("0") in ("1", "2", "5")
