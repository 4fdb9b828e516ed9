import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fieldmaps import FIELD_UM, field_map
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.organs import BLADDER, PROSTATE
from urolens.pipeline.review import Region, Review, apply_review
from urolens.pipeline.scoring import summarise_slide
from urolens.qupath import from_geojson, to_geojson

FIELDS = field_map("00112b\n222222", 3, buds_um=[(600, 100), (700, 800), (900, 900)])
PIXEL_UM = 0.2527, 0.31

points = st.tuples(st.integers(0, 14999), st.integers(0, 9999)).map(
    lambda p: (p[0] / 10, p[1] / 10)
)
outlines = st.lists(points, min_size=3, max_size=6, unique=True)
patterns, fields = st.sampled_from(BLADDER.classes), st.integers(0, 11)
regions = st.builds(Region, kind=st.sampled_from(["include", "exclude"]), polygon_um=outlines) | (
    st.builds(Region, kind=st.just("pattern"), polygon_um=outlines, pattern=patterns)
)
reviews = st.builds(
    lambda relabelled, rejected, **others: Review(
        relabelled=relabelled, rejected=rejected - relabelled.keys(), **others
    ),
    st.dictionaries(fields, patterns, max_size=4),
    st.sets(fields, max_size=2),
    regions=st.lists(regions, max_size=4),
    hot_spot_um=st.none() | points,
    buds_added_um=st.lists(points, max_size=3),
    buds_removed_um=st.sampled_from([[], [(700.0, 800.0)]]),
)


def exported(review, fields=FIELDS):
    hot_spot = summarise_slide(BLADDER, fields, review).hot_spot
    return to_geojson(apply_review(BLADDER, fields, review), hot_spot, PIXEL_UM)


def imported(content, organ=BLADDER, pixel_um=PIXEL_UM, layout=FIELDS.layout):
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    return from_geojson(content, organ, layout, pixel_um)


def box(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def annotation(name, *rings):
    properties = {"objectType": "annotation", "classification": name and {"name": name}}
    return {"geometry": {"type": "Polygon", "coordinates": rings}, "properties": properties}


def labels_under(*features):
    return apply_review(BLADDER, FIELDS, imported(features, pixel_um=1.0)).labels.tolist()


@given(reviews)
def test_corrections_come_back_unchanged(review):
    assert imported(exported(review)) == review


def test_the_export_holds_the_corrected_map_and_the_buds_that_count():
    review = Review(relabelled={0: "mild"}, buds_removed_um=[(700, 800)], buds_added_um=[(9, 9)])
    features = json.loads(exported(review))["features"]
    classes = [one["properties"].get("classification", {}).get("name") for one in features]
    assert classes[:2] == ["Nodular/trabecular", "Non-tumour"]
    buds_px = features[classes.index("Candidate bud")]["geometry"]["coordinates"]
    assert np.multiply(buds_px, PIXEL_UM).round().tolist() == [[600, 100], [900, 900]]


def test_a_tile_that_is_given_another_class_in_qupath_is_a_correction():
    document = json.loads(exported(Review(relabelled={2: "infiltrative"})))
    for index, name in {0: "Infiltrative", 1: "Ignore*", 2: "Non-tumour", 5: "Nodular"}.items():
        document["features"][index]["properties"]["classification"] = {"name": name}
    relabelled = {0: "infiltrative", 2: "non-tumour", 5: "mild"}
    assert imported(document) == Review(relabelled=relabelled, rejected={1})


def test_a_correction_from_another_grid_keeps_its_place():
    shifted = field_map(" 0112b\n222222", 3).layout
    assert imported(exported(Review(rejected={3})), layout=shifted).rejected == {2}
    (region,) = imported(exported(Review(rejected={0})), layout=shifted).regions
    assert (region.kind, region.polygon_um[2]) == ("exclude", (FIELD_UM, FIELD_UM))


@pytest.mark.parametrize("name", [None, "Tumor", "Region*", "Tissue"])
def test_only_what_lies_in_an_outline_and_in_none_of_its_holes_counts(name):
    holed = annotation(name, box(0, 0, 1000, 250), box(260, 10, 490, 240), box(760, 10, 990, 240))
    assert labels_under(holed) == [0, -1, 1, *[-1] * 9]


@pytest.mark.parametrize("name", ["Ignore*", "Necrosis", "Artefact", "Other*"])
def test_what_is_to_be_ignored_is_left_out(name):
    assert labels_under(annotation(name, box(0, 0, 500, 250)))[:4] == [-1, -1, 1, 1]


def test_a_focus_wins_over_the_region_around_it_and_counts_outside_the_tumour():
    focus = annotation("Tumor: Infiltrative", box(0, 0, 250, 250))
    around = annotation("Nodular", box(0, 0, 500, 250))
    tumour = annotation("Tumor", box(750, 0, 1000, 250))
    assert labels_under(focus, around, tumour)[:5] == [2, 1, -1, 1, -1]


def test_cells_and_the_tiles_of_a_result_set_no_region():
    cell = annotation("Tumor", box(0, 0, 9, 9))
    cell["properties"]["objectType"] = "cell"
    assert imported([cell]) == imported(exported(Review())) == Review()


def test_a_traced_outline_is_simplified():
    angles = np.linspace(0, 2 * np.pi, 20_000)
    circle = 500 + 400 * np.column_stack([np.cos(angles), np.sin(angles)])
    (region,) = imported([annotation(None, circle.tolist())], pixel_um=1.0).regions
    assert 20 < len(region.polygon_um) < 200


@pytest.mark.parametrize(
    ("features", "organ", "cause"),
    [
        ([annotation("Stroma", box(0, 0, 9, 9))], BLADDER, "“Stroma”"),
        ([annotation("Infiltrative", box(0, 0, 9, 9))], PROSTATE, "as a prostate pattern"),
        ([annotation("Tumor", box(90_000, 0, 99_000, 9))], BLADDER, "another slide"),
        ([annotation("Tumor", box(0, 0, 9, 9))] * 2001, BLADDER, "2,000"),
        (b'{"type": "Feat', BLADDER, "not valid GeoJSON"),
    ],
)
def test_what_is_ambiguous_or_does_not_fit_is_refused_with_its_cause(features, organ, cause):
    with pytest.raises(UnreadableError, match=cause):
        imported(features, organ)
