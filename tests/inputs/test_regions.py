import gzip
import json

import numpy as np
import pytest
from PIL import Image

from tests.synthetic import GLASS, draw_tissue, write_slide
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.inputs.regions import rasterise, read_regions
from urolens.training.patches import cut_patches


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def feature(coordinates, name=None, kind="Polygon", **properties):
    if name:
        properties["classification"] = {"name": name}
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def mask_of(document):
    return rasterise(read_regions(json.dumps(document).encode()), (100, 100), 10) >= 0


@pytest.fixture
def cut(tissue, tmp_path):
    """Cuts fields of 256 px from a slide of five by three, whose last column is glass."""
    rgb = np.tile(tissue[:, :256], (3, 5, 1))
    rgb[:, 1024:] = GLASS
    write_slide(tmp_path / "a.tif", rgb, 0.5)

    def cut(*features, stride_px=None):
        if features:
            collection = {"type": "FeatureCollection", "features": features}
            (tmp_path / "a.geojson").write_text(json.dumps(collection))
        (example,) = find_examples([tmp_path], ("benign", "G3", "G4", "G5"))
        patches = list(cut_patches(example, 128, 1.0, stride_px))
        assert all(patch.rgb.shape == (128, 128, 3) for patch in patches)
        return {patch.level0_xy: patch.example.label for patch in patches}

    return cut


def test_holes_and_multipolygons():
    parts = [[box(0, 0, 500, 500), box(100, 100, 400, 400)], [box(700, 700, 1500, 1500)]]
    mask = mask_of(feature(parts, kind="MultiPolygon"))
    assert [mask[at, at] for at in (5, 25, 60, 99)] == [True, False, False, True]
    assert mask.sum() == pytest.approx(50**2 - 30**2 + 30**2, rel=0.05)


def test_an_outline_that_crosses_itself_and_is_left_open():
    mask = mask_of([feature([[[0, 0], [1000, 1000], [1000, 0], [0, 1000]]])])
    assert [mask[50, 10], mask[50, 90], mask[10, 50]] == [True, True, False]


def test_cells_points_and_lines_beside_the_annotations_are_left_out():
    others = [
        feature([box(600, 600, 900, 900)], "Negative", objectType="cell"),
        feature([5, 5], kind="Point"),
        {"type": "Feature", "geometry": None, "properties": None},
    ]
    annotation = feature([box(0, 0, 500, 500)])
    np.testing.assert_array_equal(mask_of([annotation, *others]), mask_of(annotation["geometry"]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"features":\n[', "line 2"),
        (b"\x89PNG", "not valid"),
        (b"7", "no list"),
        (b"[]", "no outlined area"),
        (json.dumps([feature([[[0, None], [1, 1], [2, 0]]])]).encode(), "Region 1"),
        (json.dumps([feature([1, 2])]).encode(), "Region 1"),
    ],
)
def test_bad_regions_name_the_cause(content, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_regions(content)


def test_qupaths_own_file(real_data):
    regions = read_regions((real_data / "files/qupath-0.5.geojson").read_bytes())
    assert [region.title for region in regions] == ["UT", "I", "I"]


def test_a_slide_yields_its_tissue(cut):
    assert set(cut()) == {(256 * x, 256 * y) for x in range(4) for y in range(3)}
    assert {(128, 128), (768, 512)} <= set(cut(stride_px=64))


def test_patches_are_over_three_quarters_inside_their_region(cut):
    mostly, partly = box(0, 0, 256 + 215, 256), box(0, 512, 256 + 165, 768)
    assert cut(feature([mostly], "Gleason 3"), feature([partly], "Tumor")) == {
        (0, 0): "G3",
        (256, 0): "G3",
        (0, 512): "carcinoma",
    }


def test_a_focus_inside_a_region_wins_and_an_ignored_area_is_left_out(cut):
    assert cut(
        feature([box(256, 0, 640, 256)], "Tumor: G5"),
        feature([box(768, -500, 2000, 900)], "Ignore*"),
        feature([box(0, 0, 1024, 256)], "G3"),
    ) == {(0, 0): "G3", (256, 0): "G5", (512, 0): None}


def test_regions_of_another_slide(cut):
    with pytest.raises(UnreadableError, match="No region lies on the slide"):
        cut(feature([box(9000, 9000, 9500, 9500)]))


@pytest.mark.parametrize(("prefer", "side_px"), [("file", 100), ("stated", 200)])
def test_training_heeds_the_preferred_scale(tmp_path, prefer, side_px):
    write_slide(tmp_path / "stale.tif", draw_tissue((200, 200), 1), 0.5)
    (patch,) = cut_patches(Example(tmp_path / "stale.tif", 1, prefer_scale=prefer), 224, 1)
    assert len(patch.rgb) == side_px


def test_a_small_image_is_its_own_patch(tissue, tmp_path):
    Image.fromarray(tissue).save(tmp_path / "a.png")
    (patch,) = cut_patches(Example(tmp_path / "a.png", 0.5, "G4"), 100, 1.0)
    assert (patch.rgb.shape, patch.example.label) == ((128, 160, 3), "G4")


@pytest.mark.parametrize(
    ("classes", "name", "on_g4", "on_benign"),
    [
        ([], "", "G4", "benign"),
        ([], "Annotation 2", "G4", "benign"),
        (["Tumor"], "", "G4", "carcinoma"),
        (["Tumor"], "Gleason 3", "G3", "G3"),
        (["Gleason 3", "Atrophic"], "", "G3", "G3"),
        (["Tumor", "Negative"], "", "G4", "carcinoma"),
        (["Negative"], "", "benign", "benign"),
        (["Stroma"], "", None, None),
        ([], "stroma", None, None),
    ],
)
def test_the_label_of_a_region(classes, name, on_g4, on_benign):
    drawn = feature([box(0, 0, 9, 9)], classification={"names": classes})
    drawn["properties"]["name"] = name
    (region,) = read_regions(json.dumps(drawn).encode())
    labels = [region.label(("benign", "G3", "G4", "G5"), slide) for slide in ("G4", "benign")]
    assert labels == [on_g4, on_benign]


def test_a_region_of_two_patterns_names_both(cut):
    with pytest.raises(UnreadableError, match="“G3” and “Gleason 4”"):
        cut(feature([box(0, 0, 256, 256)], "G3: Gleason 4"))


def test_an_unknown_class_on_a_labelled_slide_is_reported(cut, tmp_path, caplog):
    (tmp_path / "labels.csv").write_text("file,label\na.tif,G4")
    assert cut(feature([box(0, 0, 256, 256)], "Stroma")) == {(0, 0): None}
    assert "“Stroma” name no pattern" in caplog.text


def test_starred_classes_are_left_out_but_not_their_children(cut):
    child = feature([box(0, 0, 768, 256)], "G3")
    child["properties"]["childObjects"] = [
        feature([box(256, 0, 512, 256)], "Necrosis*"),
        feature([box(512, 0, 768, 256)], "Ignore*: Fold"),
        feature([box(9, 9, 20, 20)], "Negative", objectType="cell"),
    ]
    assert cut(feature([box(0, 0, 1024, 768)], "Region*", childObjects=[child])) == {(0, 0): "G3"}


@pytest.mark.parametrize("name", ["a.json", "a.geojson.gz", "a.tif.json.gz"])
def test_other_names_for_the_file_of_regions(cut, tmp_path, name):
    content = json.dumps([feature([box(0, 0, 256, 256)], "G5")]).encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    assert cut() == {(0, 0): "G5"}


def test_other_json_beside_a_slide_is_no_regions(cut, tmp_path):
    (tmp_path / "a.json").write_text('{"scanner": "ours"}')
    assert len(cut()) == 12
