import json

import pytest

from tests.cases.working import PRESET, finish, upload
from tests.synthetic import write_sparse_slide
from urolens.cases.geojson import apply_geojson, export_geojson
from urolens.cases.intake import Order
from urolens.cases.records import Item
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.review import Region

RING = [[0, 0], [1024, 0], [1024, 512], [0, 512]]
FIRST_QUARTER = json.dumps({"type": "Polygon", "coordinates": [RING]}).encode()


@pytest.fixture
def slide(tmp_path, keratin):
    write_sparse_slide(tmp_path / "slide.tiff", keratin, 0.5, (4096, 512))
    return (tmp_path / "slide.tiff").read_bytes()


def share_counted(item):
    return sum(item.summary.areas_mm2.values()) / sum(item.original.areas_mm2.values())


def test_a_slide_takes_the_geojson_of_its_name_or_the_only_one_beside_it(space, slide):
    slides = dict.fromkeys(["a.tiff", "b.tiff", "c/HE.tiff"], slide)
    regions = dict.fromkeys(["a.GeoJSON", "c/Image 1.geojson", "d/alone.geojson"], FIRST_QUARTER)
    *analysed, alone = upload(space, slides | regions)
    assert [one.original_name for one in analysed] == list(slides)
    assert list(map(share_counted, analysed)) == pytest.approx([0.25, 1, 0.25], abs=0.02)
    assert "no slide of its name" in alone.original.reasons[0]
    space.undo_correction(analysed[0].id)
    assert share_counted(space.store.get(Item, analysed[0].id)) == 1


def test_a_slide_in_the_slide_folder_takes_it_too(space, slide, tmp_path):
    (tmp_path / "slide.geojson").write_bytes(FIRST_QUARTER)
    (item,) = space.link_in([tmp_path / "slide.tiff"], Order(organ="bladder"))
    assert share_counted(finish(space, item)) == pytest.approx(0.25, abs=0.02)


def test_regions_wait_for_the_scale(space, tmp_path, keratin):
    wide = encode_png(keratin.repeat(8, axis=0).reshape(512, 4096, 3))
    (item,) = upload(space, {"a.png": wide, "a.geojson": FIRST_QUARTER})
    space.analyse_again(item.id, scale=PRESET)
    assert finish(space, item).review.regions[0].polygon_um[2] == (512, 256)


def test_bad_geojson_is_named_and_the_slide_need_not_be_sent_again(space, slide):
    (item,) = upload(space, {"a.tiff": slide, "a.geojson": b"{"})
    assert "not valid GeoJSON" in item.original.reasons[0]
    space.analyse_again(item.id)
    assert finish(space, item).original.has_opinion


def test_a_patch_says_that_it_was_graded_whole(space, keratin):
    files = {"a.png": encode_png(keratin), "a.geojson": FIRST_QUARTER}
    (item,) = upload(space, files, fallback_scale=PRESET)
    assert item.original.status == "uncertain"
    assert "GeoJSON was not applied" in item.original.reasons[-1]


def test_an_export_gives_the_same_result_when_it_is_dropped_or_applied(space, slide, tmp_path):
    first, second = upload(space, {"a.tiff": slide, "b.tiff": slide})
    with space.correcting(first.id) as review:
        review.relabelled, review.rejected = {0: "infiltrative"}, {7}
        review.buds_added_um, review.hot_spot_um = [(20.5, 30.25)], (400, 100)
        review.regions = [Region(kind="exclude", polygon_um=[(500, 0), (900, 0), (900, 400)])]
    exported = export_geojson(space.library, first.id)
    (file := tmp_path / "a.geojson").write_bytes(exported)
    apply_geojson(space, second.id, file)
    (third,) = upload(space, {"c.tiff": slide, "Image 1.geojson": exported})
    first, second = (space.store.get(Item, one.id) for one in (first, second))
    assert first.review == second.review == third.review
    assert first.corrected == second.corrected == third.corrected
    assert export_geojson(space.library, third.id) == exported
    file.write_text("[]")
    with pytest.raises(UroLensError, match="nothing was changed"):
        apply_geojson(space, first.id, file)
