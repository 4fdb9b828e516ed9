from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from tests.bladder.drawn import BUDS, NEST, NOTHING, discs, scattered_buds, stained
from tests.synthetic import draw_tissue, write_slide
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.organs import BLADDER
from urolens.training.bladder.data import Tile, labelled_patches, training_tiles, with_splits
from urolens.training.bladder.fields import make_fields
from urolens.training.bladder.recipes import RECIPES
from urolens.training.bladder.rules import bulk_um, describe_shape, name_clusters, nearest_pattern
from urolens.training.patches import cut_patches


def shapes_of(*masks):
    return np.stack([describe_shape(bulk_um(mask)) for mask in masks])


def test_measured_shape_tells_the_patterns_apart():
    shapes = shapes_of(NOTHING, NEST, ~NOTHING, BUDS, scattered_buds(32))
    assert nearest_pattern(shapes).tolist() == [0, 1, 1, 2, 2]


def test_a_cut_strand_shows_a_pattern_and_the_rim_of_a_nest_none():
    strand = NOTHING.copy()
    strand[:24, 60:68] = True
    assert nearest_pattern(shapes_of(strand, discs((128, -40, 120)))).tolist() == [2, 0]


def test_clusters_are_named_from_their_members_shapes():
    assert name_clusters(np.eye(3), shapes_of(BUDS, NOTHING, NEST)).tolist() == [1, 2, 0]


def test_fields_follow_from_the_seed():
    tiles = [Tile(stained(mask)) for mask in (NOTHING, NEST, BUDS[:60, :90])]
    recipe = replace(RECIPES["quick"], fields=16)
    first, again, other = (make_fields(tiles, recipe, seed)[-1].images for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_held_out_patch_is_found_in_its_slide_and_left_out(tmp_path):
    rgb = draw_tissue((1024, 1024), 1.0, stain="IHC")
    slide = Example(write_slide(tmp_path / "slide.tiff", rgb, 1.0))
    Image.fromarray(rgb[301:557, 413:669]).save(tmp_path / "patch.jpg")
    patch = Example(tmp_path / "patch.jpg", 1.0, "mild", "patient", split="report")
    tiles = training_tiles([slide, patch], labelled_patches([patch]), seed=0)
    # Tiles start every 128 µm: four rows and four columns of them touch the patch.
    assert len(tiles) == len(training_tiles([slide], [], seed=0)) - 16


def test_every_real_report_patch_is_found_in_its_slide(real_data):
    folder = real_data / "keratin"
    slide = Example(folder / "slides" / "lymph-node-ck-dab.tiff")
    examples = find_examples([folder / "labels.csv"], BLADDER.classes)
    report = labelled_patches(e for e in examples if (e.group, e.split) == ("lymph", "report"))
    kept = {tile.rgb.tobytes() for tile in training_tiles([slide], report, seed=0)}
    for tile in cut_patches(slide, 128, 2.0, 64):
        for patch in report:
            corner = np.array(patch.example.path.stem.split("-")[1:], int) / 2
            if (abs(corner - tile.level0_xy) < 254).all():
                assert tile.rgb.tobytes() not in kept
    assert kept


@pytest.mark.parametrize("groups", [1, 3, 10])
def test_whole_groups_are_held_out_where_no_split_is_given(tmp_path, groups):
    examples = [Example(tmp_path, label="mild", group=f"p{row % groups}") for row in range(30)]
    splits = {(example.group, example.split) for example in with_splits(examples)}
    assert len(splits) == groups
    assert sum(split == "report" for _, split in splits) == groups // 3
