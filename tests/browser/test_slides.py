"""A slide in the browser: viewed, corrected and kept."""

import re

import pytest
import requests
from playwright.sync_api import expect

from tests.browser.steps import (
    REAL_SLIDES,
    button,
    choose_files,
    drag,
    loaded_stage,
    record_messages,
    settle,
    start_case,
)
from tests.fieldmaps import FIELD_UM
from tests.reports.made_up import add_slide
from tests.server import Server, wait_for
from tests.synthetic import draw_tissue, write_slide
from urolens.cases.records import Case, Item
from urolens.pipeline.arrays import encode_png

SIDE_UM = 7 * FIELD_UM
SQUARE = [(0.35, 0.3), (0.65, 0.3), (0.65, 0.7), (0.35, 0.7)]


def add_square_slide(server, **changes):
    """Bladder, with a result that is drawn by hand."""
    case, buds_um = server.store.add(Case(alias="Square")), [(800, 800), (850, 900)]
    drawing = "\n".join(["1112222"] * 3)
    return add_slide(server.store, case, drawing, "bladder", buds_um=buds_um, **changes)


def open_item(page, server, item):
    page.goto(f"{server.url}/case?case={item.case_id}")
    return loaded_stage(page)


def saved_views(server, item):
    return {view.caption: view for view in server.store.get(Case, item.case_id).views or []}


def upload_through_page(page, server, organ, path):
    start_case(page, server, organ.title())
    choose_files(page, path)
    page.wait_for_url(re.compile("case="))
    return server.store.items(server.store.newest(Case)[0].id)[0]


def test_real_slides_are_uploaded_corrected_and_whole_after_a_kill(new_page, real_data, tmp_path):
    page, kept = new_page(), []
    with Server(tmp_path) as server:
        for organ, name in REAL_SLIDES.items():
            item = upload_through_page(page, server, organ, real_data / name)
            loaded_stage(page)
            with page.expect_response(re.compile(r"/tiles/")) as finer:
                button(page, "Zoom in").click()
            assert finer.value.headers["content-type"] == "image/jpeg"

            original = server.finished(item.id).original
            expect(page.get_by_text("Look here first")).to_be_visible()
            page.keyboard.press("n")
            card = page.locator(".field-card")
            others = [one for one in item.organ.patterns if one.key != original.deciding[0].pattern]
            label = min(others, key=lambda one: original.areas_mm2[one.key])
            button(card, label.name).click()
            expect(button(card, label.name)).to_have_attribute("aria-pressed", "true")

            if original.cores:
                page.get_by_test_id("stForm").get_by_text("1", exact=True).click()
                page.get_by_role("textbox", name="Site").fill("Left apex")
                button(page, "Make a core").click()
                expect(page.get_by_role("cell", name="Left apex")).to_be_visible()

            item = server.store.get(Item, item.id)
            assert item.review.relabelled == {original.deciding[0].index: label.key}
            assert item.corrected.areas_mm2[label.key] > original.areas_mm2[label.key]
            assert item.original == original
            kept.append(item)

        page.close()
        server.kill()
        server.start()
        page = new_page()
        for item in kept:
            open_item(page, server, item)
            expect(page.locator(".ul-headline").first).to_have_text(item.corrected.headline)
            expect(page.get_by_text("Fields relabelled: 1")).to_be_visible()
            expect(page.locator(".legend")).not_to_contain_text("could not be loaded")
            assert server.store.get(Item, item.id) == item
        page.close()


def test_looking_never_reruns_the_script_and_the_view_survives_one(page, server):
    item = add_square_slide(server)
    sent, _ = record_messages(page)
    stage = open_item(page, server, item)
    settle(page)
    sent_on_opening = len(sent)

    button(page, "Zoom in").click()
    expect(page.locator(".scale-bar")).to_have_text("200 µm")
    page.get_by_label("Overlay", exact=True).select_option("Uncertainty")
    button(page, "Ruler").click()
    drag(stage, (0.4, 0.5), (0.6, 0.5))
    expect(page.locator(".pin", has_text="µm")).to_be_visible()
    assert len(sent) == sent_on_opening > 0

    def save_view(caption):
        button(stage.locator(".."), "Save view").click()
        page.keyboard.type(caption + "\n")
        return wait_for(lambda: saved_views(server, item).get(caption))

    before = save_view("no shortcut fires from n, o, p or f")
    button(page, "Exclude").click()
    drag(stage, *SQUARE)
    expect(page.get_by_text("Regions excluded: 1")).to_be_visible()
    after = save_view("after a rerun")
    assert after.box == pytest.approx(before.box, abs=1)
    assert after.box.height_um < 1000
    assert before.overlay == after.overlay == "uncertainty"
    expect(page.locator(".field-card")).to_be_hidden()

    button(page, "Remove region").click()
    expect(page.get_by_text("Regions excluded")).to_be_hidden()
    button(page, "Undo").click()
    page.get_by_text("Undo all corrections").click()
    button(page, "Undo them all").click()
    expect(page.get_by_text("Regions excluded")).to_be_hidden()
    assert server.store.get(Item, item.id).corrected is None


def test_the_hot_spot_is_dragged_and_the_correction_undone(page, server):
    item = add_square_slide(server)
    stage, hottest = open_item(page, server, item), item.original.hot_spot
    share_x, share_y = (um / SIDE_UM for um in hottest.centre_um)
    box = stage.bounding_box()
    aspect = box["height"] / box["width"]  # The square slide fills the stage's height.
    rim = 0.5 + (share_x - 0.5 + hottest.radius_um / SIDE_UM) * aspect
    drag(stage, (rim, share_y), (rim + 2 / box["width"], share_y))  # A click that slips.
    drag(stage, (rim, share_y), (rim + aspect * 180 / SIDE_UM, share_y))
    expect(page.get_by_text("Hot spot moved")).to_be_visible()

    moved = server.store.get(Item, item.id).corrected.hot_spot
    assert moved.centre_um == pytest.approx(
        (hottest.centre_um[0] + 180, hottest.centre_um[1]), abs=8
    )
    expect(page.locator(".hot-spot")).to_have_text(f"Candidate buds: {moved.count}")
    button(page, "Undo").click()  # One step, as the slip was none.
    expect(page.locator(".hot-spot")).to_have_text(f"Candidate buds: {hottest.count}")
    wait_for(lambda: server.store.get(Item, item.id) == item)


def test_a_held_back_opinion_never_reaches_the_browser(page, server):
    item = add_square_slide(server, held_back=True)
    _, received = record_messages(page)
    open_item(page, server, item)
    page.goto(f"{server.url}/present?case={item.case_id}")
    loaded_stage(page.locator(".pane.current"))
    expect(page.get_by_text("View 1 of 1")).to_be_visible()
    for telling in (item.original.headline, "/overlays/", "landmarks"):
        assert telling.encode() not in b"".join(received)

    page.keyboard.press("r")
    expect(page.locator(".pane.current")).to_contain_text(item.original.headline)


def test_a_scale_is_measured_along_a_photographs_bar(page, server):
    photograph = {"photo.png": encode_png(draw_tissue((600, 300), 0.5, stain="IHC"))}
    item = server.finished(*server.upload(photograph, organ="bladder"))
    page.goto(f"{server.url}/case?case={item.case_id}")
    page.get_by_text("Draw along its scale bar").click()
    drag(loaded_stage(page), (0.5, 0.25), (0.5, 0.75))  # Half of the picture's height.
    page.get_by_label("Length written on the bar").fill("75")
    page.keyboard.press("Enter")
    expect(page.get_by_text("75 µm over")).to_be_visible()
    button(page, "Analyse").click()

    scale = wait_for(lambda: server.store.get(Item, item.id).geometry).scale
    assert (scale.um_per_px, scale.origin) == (pytest.approx(0.5, rel=0.02), "measured")


def test_the_viewer_works_under_a_path_prefix_with_a_token(page, tmp_path):
    public_url, environment = "--public-url=http://127.0.0.1/lab/uro", {"UROLENS_TOKEN": "sesame"}
    with Server(tmp_path, public_url, prefix="/lab/uro", environment=environment) as server:
        page.goto(f"{server.url}/?token=sesame")
        page.goto(f"{server.url}/upload")
        file = tmp_path / "drawn.tiff"
        write_slide(file, draw_tissue((1800, 1800), 1.0, stain="IHC"), 1.0)
        with (
            page.expect_response(re.compile("/overlays/")) as overlay,
            page.expect_response(re.compile("/tiles/")) as tile,
        ):
            choose_files(page, file)
        loaded_stage(page)
        for response in (overlay.value, tile.value):
            assert response.url.startswith(f"{server.url}/api/")
            assert response.headers["content-type"].startswith("image/")
            assert requests.get(response.url).status_code == 401
        page.close()
