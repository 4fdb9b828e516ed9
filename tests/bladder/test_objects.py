import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bladder.drawn import BUDS, NEST, NOTHING, discs
from urolens.pipeline.bladder.objects import (
    Mapped,
    Objects,
    bud_centres_um,
    find_islands,
    find_tumour,
    local_width_um,
)


def as_map(mask, level=255):
    return mask * np.uint8(level)


def tumour_mask(stain):
    return find_tumour(stain, 200).mask


def kinds(mask):
    return sorted(island.kind for island in find_islands(Objects.of(mask)))


def test_objects_are_named_by_size_and_width():
    mask = discs((70, 70, 80), (200, 60, 20))
    mask[100:108, 20:90] = True
    assert kinds(mask) == ["bud", "nest", "strand"]


def test_a_thread_with_the_area_of_a_bud_is_a_strand():
    mask = NOTHING.copy()
    mask[60:63, 20:70] = True
    assert kinds(mask) == ["strand"]


def test_a_nest_is_measured_in_micrometres():
    (nest,) = find_islands(Objects.of(discs((100, 140, 80))))
    assert nest.area_um2 == pytest.approx(np.pi * 40**2, rel=0.02)
    assert nest.width_um == pytest.approx(80, abs=5)
    assert np.hypot(*(nest.outline_um - (100, 140)).T) == pytest.approx(39, abs=1.5)


def test_an_object_cut_by_the_edge_is_no_bud():
    mask = discs((0, 100, 24), (200, 256, 24), (120, 60, 24))
    assert bud_centres_um(mask) == pytest.approx(np.array([[120, 60]]))
    shown = Mapped(as_map(mask), Objects.of(mask)).network_input[..., 1]
    assert shown[50, 0] == 0
    assert shown[30, 60] == 255


def test_a_small_lumen_is_no_bud_and_a_bud_in_a_large_one_is():
    mask = discs((128, 128, 220)) & ~discs((128, 128, 100), (50, 128, 20)) | discs((128, 128, 20))
    assert bud_centres_um(mask) == pytest.approx(np.array([[128, 128]]))


def test_debris_and_faint_objects_are_left_out():
    assert not tumour_mask(as_map(discs((100, 100, 6)))).any()
    assert not tumour_mask(as_map(BUDS, level=135)).any()


def test_small_holes_are_filled_and_large_lumina_are_not():
    assert tumour_mask(as_map(NEST & ~discs((128, 128, 20))))[64, 64]
    assert not tumour_mask(as_map(NEST & ~discs((128, 128, 70))))[64, 64]


def test_empty_and_full_fields():
    assert bud_centres_um(NOTHING).shape == (0, 2)
    assert kinds(tumour_mask(as_map(~NOTHING))) == ["nest"]


@given(st.integers(5, 36))
def test_local_width_is_that_of_the_band(width_px):
    mask = NOTHING.copy()
    mask[40 : 40 + width_px] = True
    assert np.median(local_width_um(mask)[mask]) == pytest.approx(2 * width_px, rel=0.2)


@given(st.lists(st.tuples(st.floats(0, 256), st.floats(0, 256), st.floats(4, 90)), max_size=8))
def test_turning_a_field_changes_no_object(circles):
    stain = as_map(discs(*circles))
    assert kinds(tumour_mask(stain)) == kinds(tumour_mask(np.rot90(stain).copy()))
