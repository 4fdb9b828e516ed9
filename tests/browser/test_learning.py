"""Teach by keys, adapt, use the model, send it on, and find similar tissue."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import button, download, lag, open_case, open_tab, select, start_case
from tests.learning.lab import SCALE, patch
from tests.server import Server, wait_for
from tests.synthetic import write_sparse_slide
from urolens.cases.adaptations import Adaptation
from urolens.cases.records import Case, Item
from urolens.pipeline.organs import BLADDER

ORDER = {"organ": "bladder", "fallback_scale": SCALE.model_dump()}


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as running:
        yield running


def add(server, content, opinion="", **order):
    item = server.finished(*server.upload({"image": content}, **ORDER, **order))
    with server.store.editing(Item, item.id) as item:
        item.give_opinion(opinion)
    return item


@pytest.fixture
def slide(server, tmp_path, keratin):
    path = write_sparse_slide(tmp_path / "slide.tiff", keratin, 0.5, (4096, 1024))
    return add(server, path.read_bytes(), alias="The slide")


def press(page, key):
    """Once the field can be seen."""
    expect(page.get_by_alt_text("The field to label")).not_to_have_js_property("naturalWidth", 0)
    page.keyboard.press(key)


def test_quick_keys_label_the_field_on_screen_and_outlast_a_reload(page, server, slide):
    def taught():
        return sorted(server.store.get(Item, slide.id).taught.values())

    page.goto(f"{server.url}/teach")
    status = page.locator(".hand [role=status]")
    expect(status).to_have_text("Field 1 of 16")
    lag(page, 400)
    for key in ("1", "2", "s", "3", "Backspace", "2"):
        press(page, key)
    page.keyboard.down("1")
    page.keyboard.down("1")  # Held down, it repeats.
    page.keyboard.up("1")
    wait_for(lambda: taught() == ["", "mild", "mild", "non-tumour", "non-tumour"])
    expect(status).to_have_text("Field 6 of 16")

    page.reload()
    expect(status).to_have_text("Field 1 of 11")
    for _ in range(11):
        press(page, "3")
    expect(status).to_have_text("You labelled 11 of these 11")
    page.keyboard.press("n")
    expect(page.get_by_text("no bladder field left to label")).to_be_visible()

    page.get_by_text("Labelled so far").click()
    expect(page.get_by_text("15 fields labelled here.")).to_be_visible()
    page.get_by_role("button", name="Take back").first.click()
    expect(page.get_by_text("14 fields labelled here.")).to_be_visible()
    assert server.store.get(Item, slide.id).summary == slide.summary


def test_a_model_is_adapted_with_the_tab_closed_and_then_used_and_sent(new_page, server, tmp_path):
    page = new_page()
    page.goto(f"{server.url}/adapt?organ=bladder")
    expect(button(page, "Adapt")).to_be_disabled()
    items = [add(server, patch(n), BLADDER.classes[n % 3], alias="*A* <b>") for n in range(4)]
    page.reload()
    expect(page.get_by_text("4 labels from 4 cases")).to_be_visible()
    page.get_by_role("textbox", name="Name of the model").fill("St *Mary*")
    button(page, "Adapt").click()
    wait_for(lambda: server.store.count(Adaptation))
    page.close()
    wait_for(lambda: not server.store.running(Adaptation))

    page = new_page()
    page.goto(f"{server.url}/adapt")
    expect(page.get_by_text("too few labels to tell whether it is better")).to_be_visible()
    expect(page.get_by_role("link", name="*A* <b>, Image 1").first).to_be_visible()
    expect(page.get_by_alt_text("Tissue").first).not_to_have_js_property("naturalWidth", 0)
    button(page, "Make it the default").click()
    undo = page.get_by_role("button", name="Undo: back to the shipped model")
    expect(undo).to_be_visible()
    other = new_page()
    start_case(other, server, "Bladder")
    expect(other.get_by_role("combobox", name="Model")).to_have_value(re.compile(r"St \*Mary\* 1"))

    assert server.store.get(Item, items[0].id).model == items[0].model
    button(page, "Score stored cases again").click()
    expect(page.get_by_text("4 images in 4 cases")).to_be_visible()
    button(page, "Score them again").click()
    wait_for(lambda: all("Mary" in server.store.get(Item, one.id).model.title for one in items))
    undo.click()
    expect(button(page, "Make it the default")).to_be_visible()

    file = tmp_path / "sent.urolens-model"
    download(page, page.get_by_role("link", name="Send to a colleague")).save_as(file)
    button(page, "Delete").click()
    button(page, "Delete the model").click()
    expect(page.get_by_role("link", name="Send to a colleague")).to_be_hidden()
    page.get_by_role("button", name="Import a model").click()
    page.locator("input[type=file]").set_input_files(server.log)
    expect(page.get_by_text("This is not the file of a model")).to_be_visible()
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("It was adapted elsewhere")).to_be_visible()

    open_case(page, server, server.store.get(Case, items[0].case_id))
    button(page, "Change the model").click()
    button(page, "Score again").click()
    expect(page.get_by_text("by St *Mary* 1")).to_be_visible()
    assert server.store.get(Item, items[0].id).model == items[0].model

    page.goto(f"{server.url}/performance")
    select(page, "Model", "Bladder: bladder-st-mary-1")
    expect(page.get_by_text("All labels: 4 from 4 cases")).to_be_visible()


def test_similar_tissue_leads_to_its_field_and_goes_with_its_case(page, server, slide):
    item = add(server, patch(0))
    case = server.store.get(Case, item.case_id)
    open_case(page, server, case)
    open_tab(page, "Similar tissue")
    expect(page.get_by_text("no other labelled bladder tissue")).to_be_visible()

    with server.store.editing(Item, slide.id) as stored:
        stored.taught = {5: "infiltrative"}
    add(server, patch(1), "mild", alias="The patch")
    page.reload()
    open_tab(page, "Similar tissue")
    tiles = page.locator("[class*=st-key-tile-similar]")
    expect(tiles).to_have_count(2)
    expect(tiles.filter(has_text="The slide")).to_contain_text("Infiltrative")
    tiles.get_by_role("link", name="The slide").click()
    expect(page.get_by_role("heading", name="The chosen field")).to_be_attached()
    page.go_back()
    expect(page.get_by_role("heading", name=case.alias)).to_be_visible()

    server.store.delete(Case, slide.case_id)
    page.reload()
    open_tab(page, "Similar tissue")
    expect(tiles).to_have_count(1)
