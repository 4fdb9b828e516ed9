"""A prostate opinion on the screen: the call, and the reading of each gland."""

import re

from playwright.sync_api import expect

from tests.browser.steps import button, click_at, loaded_stage, open_case, select
from tests.reports.made_up import add_glands, add_patch, add_slide
from tests.server import wait_for
from urolens.cases.records import Case


def test_a_patch_opens_on_its_glands_and_each_gives_its_reading(page, server):
    case = server.store.add(Case(alias="Glands"))
    add_glands(server.store, add_patch(server.store, case))
    open_case(page, server, case)
    expect(page.locator(".ul-cam:visible")).to_have_attribute("data-pattern", "glands")
    click_at(page.locator(".ul-picture"), 0.7, 0.7)
    expect(page.locator("output")).to_have_text("This gland: Carcinoma (>99%): pattern 4")
    click_at(page.locator(".ul-picture"), 0.2, 0.2)
    expect(page.locator("output")).to_have_text("No gland was found here.")
    expect(page.locator(".ul-picture > img").first).to_have_css("filter", "grayscale(0.75)")
    page.get_by_role("button", name="Save view").click()
    button(page, "Save").click()
    assert wait_for(lambda: server.store.get(Case, case.id).views)[-1].overlay == "classes"


def test_a_click_reads_a_slides_gland_and_the_tour_reads_a_whole_field(page, server):
    case = server.store.add(Case(alias="Glands"))
    add_glands(server.store, add_slide(server.store, case, "0022"))
    open_case(page, server, case)
    expect(page.locator(".ul-headline")).to_contain_text("Carcinoma likely")
    stage, card = loaded_stage(page), page.locator(".field-card")
    click_at(stage, 3.7 / 4, 0.53)
    expect(card).to_contain_text(re.compile(r"This gland\s*Carcinoma \(\d+%\): pattern 4"))
    click_at(stage, 0.2 / 4, 0.53)
    expect(card).to_contain_text(re.compile(r"This spot\s*Benign"))
    expect(stage.locator(".tissue")).to_have_css("filter", "grayscale(0.6)")
    page.keyboard.press("n")
    expect(stage.locator(".tissue")).to_have_css("filter", "none")
    button(card, "Reject").click()
    expect(button(card, "Restore")).to_be_visible()
    expect(card).to_contain_text(re.compile(r"^This field\s*Carcinoma"))


def test_a_case_sorts_by_the_call(page, server):
    case = server.store.add(Case(alias="Triage"))
    for name, drawing in {"unlikely": "0000", "cannot tell": "0010", "likely": "0111"}.items():
        item = add_slide(server.store, case, drawing, original_name=name)
        assert item.original.carcinoma == name
    open_case(page, server, case)
    expect(page.locator(".ul-legend")).to_contain_text("Carcinoma likely, 3+3: 1")
    select(page, "Sort", "Likeliest carcinoma first")
    expect(page.locator(".ul-file")).to_have_text(["likely", "cannot tell", "unlikely"])
