import numpy as np
import pytest

from tests.cases.working import PRESET, finish, upload
from tests.inputs.test_variants import write_ome
from tests.synthetic import write_slide
from urolens.cases.images import open_item
from urolens.cases.intake import Order
from urolens.cases.microscopes import Microscope, field_width_um
from urolens.cases.parts import add_crop
from urolens.cases.records import Item, Scale
from urolens.cases.transfer.packing import pack_case
from urolens.cases.transfer.unpacking import import_case
from urolens.pipeline.arrays import encode_png


def pixels(space, item):
    with open_item(space.store, item) as slide:
        return slide.whole(slide.um_per_px)


def finish_case(space, item):
    finish(space, item)
    return [finish(space, one) for one in space.store.items(item.case_id)]


def through_case_file(space, item, path, **options):
    path.write_bytes(b"".join(pack_case(space.store, item.case_id, **options)))
    return space.store.items(import_case(space.store, path).id)


@pytest.fixture
def scenes(tmp_path, keratin):
    return write_ome(tmp_path / "a.ome.tif", ("A", keratin, 0.5), ("B", keratin[::-1], 0.4))


@pytest.mark.parametrize("is_linked", [False, True])
def test_each_scene_is_an_image_that_outlives_the_others(space, scenes, keratin, is_linked):
    if is_linked:
        (item,) = space.link_in([scenes], Order(organ="bladder", held_back=True))
    else:
        (item,) = upload(space, {scenes.name: scenes.read_bytes()}, held_back=True)
    first, second = finish_case(space, item)
    assert [one.title for one in (first, second)] == ["Image 1, scene 1", "Image 1, scene 2"]
    assert [one.geometry.scale.um_per_px for one in (first, second)] == [0.5, 0.4]
    assert all(one.original.has_opinion and one.held_back for one in (first, second))
    space.delete(Item, first.id)
    assert (pixels(space, second) == keratin[::-1]).all()


@pytest.mark.parametrize("originals", [False, True])
def test_scenes_and_crops_travel_in_a_case_file(space, scenes, keratin, tmp_path, originals):
    _, second = finish_case(space, *upload(space, {scenes.name: scenes.read_bytes()}))
    finish(space, add_crop(space.store, second, (100, 50, 400, 300)))
    copies = through_case_file(space, second, tmp_path / "case.zip", originals=originals)
    for copy, rgb in zip(
        copies, [keratin, keratin[::-1], keratin[::-1][50:300, 100:400]], strict=True
    ):
        assert np.array_equal(pixels(space, copy), rgb)


def test_a_crop_of_a_crop_keeps_its_place_and_its_scale(space, keratin):
    (item,) = upload(space, {"a.png": encode_png(keratin)}, fallback_scale=PRESET)
    crop = finish(space, add_crop(space.store, item, (100, 50, 9999, 500)))
    inner = finish(space, add_crop(space.store, crop, (10, 20, 300, 320)))
    assert inner.original.has_opinion
    assert inner.geometry.scale == PRESET
    assert np.array_equal(pixels(space, inner), keratin[70:370, 110:400])
    assert space.store.get(Item, item.id) == item


def test_a_label_tables_scale_that_contradicts_the_file_is_a_question(space, keratin, tmp_path):
    tiff = write_slide(tmp_path / "a.tif", keratin, 0.25).read_bytes()
    files = {"a.tif": tiff, "b.tif": tiff, "labels.csv": b"file,label,mpp\na,mild,0.5\nb,mild,0.5"}
    items = upload(space, files, labelled=True)
    for item, (origin, um_per_px) in zip(items, {"file": 0.25, "stated": 0.5}.items(), strict=True):
        assert item.has_scale_conflict
        assert "gives 0.25 µm/px, but 0.5" in item.original.reasons[0]
        with space.store.editing(Item, item.id) as stored:
            stored.prefer_scale = origin
        space.analyse_again(item.id)
        assert finish(space, item).geometry.scale.um_per_px == um_per_px


def test_a_slides_own_scale_can_be_overruled_and_restored(space, keratin, tmp_path):
    tiff = write_slide(tmp_path / "a.tif", keratin, 0.25).read_bytes()
    (item,) = upload(space, {"a.tif": tiff}, fallback_scale=PRESET)
    own = item.geometry.scale
    assert own == Scale(um_per_px=0.25, origin="file")
    space.analyse_again(item.id, scale=PRESET)
    geometry = finish(space, item).geometry
    assert (geometry.scale, geometry.file_um_per_px) == (PRESET, 0.25)
    space.analyse_again(item.id, scale=own)
    assert finish(space, item).geometry == item.geometry


def test_a_microscope_fits_only_the_pictures_that_it_can_know():
    camera = Microscope(scale=Scale(um_per_px=0.2, origin="measured"), size_px=(4000, 3000))
    assert camera.scale_of((3000, 4000), None) == camera.scale
    assert camera.scale_of((1600, 1200), None) is None
    assert camera.scale_of((1600, 1200), None, "cropped") == camera.scale
    assert camera.scale_of((1600, 1200), None, "resized") == Scale(um_per_px=0.5, origin="assumed")
    phone = camera.model_copy(update={"field_um": field_width_um(22, 20)})
    assert phone.scale_of((4000, 3000), 2200) == Scale(um_per_px=0.5, origin="assumed")
