import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.bladder.drawn import BUDS, DAB, NEST, NOTHING, RED, discs, stained
from urolens.pipeline.bladder.chromogen import chromogen_map, map_stain, measure_stain
from urolens.pipeline.bladder.objects import UM_PER_PX
from urolens.pipeline.fields import State
from urolens.pipeline.inputs.slides import open_slide


def found(rgb):
    return map_stain(rgb[None], measure_stain([rgb]))[0].tumour.mask


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize(("colour", "name"), [(DAB, "DAB"), (RED, "red")])
def test_the_chromogen_is_told_from_a_few_buds(colour, name):
    assert measure_stain([stained(BUDS, colour=colour)]).chromogen == name


@given(st.floats(0.6, 3), st.floats(0.3, 2))
def test_a_nest_is_found_whatever_the_strength_of_either_stain(strength, counterstain):
    rgb = stained(NEST, strength=strength, counterstain=counterstain)
    assert overlap(found(rgb), NEST) > 0.85


@given(st.floats(0, 4), st.integers(40, 128))
def test_counterstain_alone_is_never_stretched_into_signal(counterstain, side_px):
    rgb = stained(NOTHING[:side_px, :side_px], counterstain=counterstain)
    assert not chromogen_map(rgb, measure_stain([rgb])).any()


def test_a_yellow_lamp_is_no_chromogen():
    assert not found((stained(NOTHING) * [1, 0.96, 0.86]).astype(np.uint8)).any()


def test_black_pigment_is_no_chromogen():
    assert not found(stained(BUDS, colour=np.ones(3), strength=2.5)).any()


def test_a_field_that_is_all_tumour_is_not_taken_for_background():
    assert found(stained(~NOTHING)).all()


def test_stained_membranes_make_one_solid_nest():
    rows, columns = np.indices(NEST.shape) % 7
    assert overlap(found(stained(NEST & ((rows == 0) | (columns == 0)), strength=2)), NEST) > 0.8


def test_brown_nuclei_belong_to_a_red_nest():
    nuclei = discs((128, 128, 70))
    rgb = np.where(nuclei[..., None], stained(NEST), stained(NEST, colour=RED))
    assert measure_stain([rgb]).chromogen == "red"
    assert overlap(found(rgb), NEST) > 0.9


def test_faint_stain_and_specks_in_a_haze_are_doubted():
    faint, hazy = stained(NEST, strength=0.4), stained(np.maximum(BUDS, 0.25 * NEST))
    assert map_stain(faint[None], measure_stain([faint]))[0].doubt == State.FAINT_STAIN
    assert map_stain(hazy[None], measure_stain([stained(NEST)]))[0].doubt == State.DIFFUSE_STAIN


@given(arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12), st.just(3))))
def test_any_image_gives_a_map_of_its_size(rgb):
    profile = measure_stain([rgb])
    assert profile.threshold > 0
    assert chromogen_map(rgb, profile).shape == rgb.shape[:2]


def test_real_tumour_patches_get_their_chromogen_with_no_slide_around_them(real_data):
    folder = real_data / "keratin"
    rows = csv.DictReader((folder / "labels.csv").read_text().splitlines())
    right = []
    for row in rows:
        if row["split"] == "develop" and row["label"] != "non-tumour":
            with open_slide(folder / row["file"], float(row["um_per_px"])) as patch:
                profile = measure_stain([patch.whole(UM_PER_PX)])
            right.append(profile.chromogen.lower() == row["chromogen"])
    assert np.mean(right) > 0.95
