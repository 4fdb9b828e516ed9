"""Pictures from a phone: their scale, their surround, and a crop."""

import pytest
from playwright.sync_api import expect

from tests import spoiling
from tests.browser.steps import button, drag, give_scale, loaded_stage, select, settle
from tests.server import wait_for
from tests.synthetic import draw_tissue, write_slide
from urolens.cases.records import Item
from urolens.pipeline.arrays import encode_png


def photograph(diameter):
    rgb = draw_tissue((800, 600), 0.9, stain="IHC")
    return encode_png(spoiling.through_eyepiece(rgb, diameter=diameter)[0])


def show(page, server, files):
    items = [server.finished(item) for item in server.upload(files, organ="bladder")]
    page.goto(f"{server.url}/case?case={items[0].case_id}")
    return items


def scale_of(server, item):
    return wait_for(lambda: server.store.get(Item, item.id).geometry).scale


def test_an_eyepieces_field_gives_each_picture_its_scale_and_can_be_saved(new_page, server):
    page = new_page()
    items = show(page, server, {"a.png": photograph(0.9), "b.png": photograph(1.1)})
    page.get_by_text("Eyepiece", exact=True).click()
    page.get_by_text("40×", exact=True).click()
    page.get_by_label("Field number").fill("21,6")
    page.keyboard.press("Enter")
    expect(page.get_by_text("A field of 540 µm")).to_be_visible()
    page.get_by_label("Save it as a microscope").fill("Room 4")
    button(page, "Analyse").click()
    for item, um_per_px in zip(items, (1, 540 / 660), strict=True):
        scale = scale_of(server, item)
        assert (scale.um_per_px, scale.origin) == (pytest.approx(um_per_px, rel=0.02), "assumed")

    page = new_page()
    (later,) = show(page, server, {"c.png": photograph(1.0)})
    select(page, "Microscope", "Room 4")
    expect(page.get_by_text("For this picture: 0.")).to_be_visible()
    button(page, "Analyse").click()
    assert scale_of(server, later).um_per_px == pytest.approx(0.9, rel=0.02)
    expect(page.get_by_text("The black surround was left out.")).to_be_visible()
    expect(page.locator(".ul-cam[data-pattern=masked]")).to_be_visible()

    button(page, "Correct the scale").click()
    select(page, "Microscope", "Room 4")
    button(page, "Forget it").click()
    expect(page.get_by_text("Saved microscope")).to_have_count(0)


def test_a_red_cell_gives_a_scale_and_a_crop_is_a_new_image(page, server):
    (item,) = show(page, server, {"a.png": encode_png(draw_tissue((800, 600), 0.5, stain="IHC"))})
    page.get_by_text("Red cell", exact=True).click()
    drag(loaded_stage(page), (0.5, 0.5), (0.5, 0.5 + 14 / 600))
    expect(page.get_by_text("7 µm over 1")).to_be_visible()
    button(page, "Analyse").click()
    scale = scale_of(server, item)
    assert (scale.um_per_px, scale.origin) == (pytest.approx(0.5, rel=0.15), "assumed")

    expect(page.locator(".ul-heat-map")).to_be_visible()
    settle(page)
    button(page, "Crop").click()
    drag(loaded_stage(page.get_by_role("dialog")), (0.5, 0.25), (0.99, 0.75))
    button(page, "Analyse the crop").click()
    expect(page.get_by_text("Image 2, a crop of Image 1")).to_be_visible()
    assert server.store.items(item.case_id)[1].crop_px == pytest.approx((400, 150, 800, 450), abs=6)


def test_a_resized_slides_own_scale_is_overruled_with_both_in_view(page, server, tmp_path, keratin):
    (item,) = show(page, server, {"a.tif": write_slide(tmp_path / "a", keratin, 0.4).read_bytes()})
    button(page, "Correct the scale").click()
    give_scale(page, "0,23")
    expect(page.get_by_text("The file gives 0.4 µm/px, and you state 0.23.")).to_be_visible()
    button(page, "Overrule the file").click()
    expect(page.get_by_text("Scale: 0.23 µm/px, entered")).to_be_visible()
    settle(page)
    button(page, "Correct the scale").click()
    button(page, "Use the file’s own 0.4 µm/px").click()
    expect(page.get_by_text("Scale: 0.4 µm/px, from the file")).to_be_visible()
    assert server.store.get(Item, item.id).geometry == item.geometry
