import json

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    button,
    click_at,
    download,
    loaded_stage,
    open_case,
    select,
    settle,
    start_case,
)
from tests.reports.made_up import add_patch, add_slide
from tests.server import Server, wait_for
from tests.synthetic import write_sparse_slide
from urolens.cases.records import Case, Item

RING = [[0, 0], [2048, 0], [2048, 1024], [0, 1024]]
LEFT_HALF = json.dumps({"type": "Polygon", "coordinates": [RING]})


@pytest.fixture
def server(tmp_path):
    """One of its own, as these tests count all cases."""
    with Server(tmp_path) as running:
        yield running


def listed(page):
    return page.locator("[class*=st-key-row-] a")


def click(page, name):
    page.get_by_role("button", name=name).click()


def test_a_folder_of_patients_becomes_a_table_with_buds_and_corrections(
    page, server, tmp_path, keratin
):
    for name in ("P1/a", "P1/b", "P2/a", "P3/a"):
        (path := tmp_path / "study" / f"{name}.tiff").parent.mkdir(parents=True, exist_ok=True)
        write_sparse_slide(path, keratin, 0.5, (4096, 1024))
    (tmp_path / "study/P3/a.geojson").write_text(LEFT_HALF)
    start_case(page, server, "Bladder")
    select(page, "Cases", "A case for each sub-folder, named after it")
    page.wait_for_timeout(300)
    settle(page)
    page.locator(".ul-drop-zone input[webkitdirectory]").set_input_files(tmp_path / "study")
    expect(listed(page)).to_have_text(["P3", "P2", "P1"])
    wait_for(lambda: len(server.store.items_at("done")) == 4)

    page.get_by_role("textbox", name="Search").fill("p2")
    page.keyboard.press("Enter")
    expect(listed(page)).to_have_text(["P2"])
    listed(page).click()
    stage = loaded_stage(page)
    button(page, "Buds").click()
    click_at(stage, 0.52, 0.5)
    expect(page.get_by_text("Buds added: 1")).to_be_visible()

    page.go_back()
    expect(listed(page)).to_have_text(["P2"])
    page.get_by_role("textbox", name="Search").fill("")
    page.get_by_text("Corrected", exact=True).click()
    expect(listed(page)).to_have_text(["P3", "P2"])
    page.get_by_text("Corrected", exact=True).click()
    select(page, "Sort", "By alias")
    expect(listed(page)).to_have_text(["P1", "P2", "P3"])

    click(page, "Export a table")
    saved = download(page, page.get_by_role("button", name="Excel"))
    sheets = pd.read_excel(saved.path(), None)
    slides = sheets["Table"].fillna({"corrections": ""})
    assert slides["case"].tolist() == ["P1", "P1", "P2", "P3"]
    assert slides["corrections"].tolist() == ["", "", "Buds added: 1", "Regions included: 1"]
    assert (slides.corrected_hot_spot_buds - slides.model_hot_spot_buds)[:3].tolist() == [0, 0, 1]
    areas = [slides.filter(like=f"{who}_mm2_").iloc[3].sum() for who in ("model", "corrected")]
    assert areas[1] == pytest.approx(areas[0] / 2, rel=0.02)
    assert sheets["Columns"].dropna()["Column"].tolist() == slides.columns.tolist()

    page.get_by_text("A row a case").click()
    expect(page.get_by_text("Include the original file names")).to_be_hidden()
    settle(page)
    cases = pd.read_csv(download(page, page.get_by_role("button", name="CSV")).path())
    assert cases[["case", "images", "corrected"]].to_numpy().tolist() == [
        ["P1", 2, False],
        ["P2", 1, True],
        ["P3", 1, True],
    ]


def test_filters_page_and_empty_results(page, server):
    for number in range(14):
        add_patch(server.store, server.store.add(Case(alias=f"Trial {number}")))
    add_slide(server.store, server.store.add(Case(alias="Bladder")), "1112", "bladder")
    page.goto(f"{server.url}/cases")
    page.get_by_role("button", name="Page 2").click()
    expect(listed(page)).to_have_count(3)
    select(page, "Result", "Carcinoma")
    expect(page.get_by_text("14 of 15 cases", exact=True)).to_be_visible()
    expect(listed(page)).to_have_count(12)
    select(page, "Organ", "Bladder")
    expect(listed(page)).to_have_text(["Bladder"])
    page.get_by_role("textbox", name="Search").fill("<b>nobody</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No case meets this search")).to_be_visible()
    expect(page.get_by_role("button", name="Export a table")).to_be_disabled()


def test_corrections_go_to_qupath_and_back_and_tree_features_download(page, server, tmp_path):
    case = server.store.add(Case(alias="Biopsy"))
    item = add_slide(server.store, case, "0011222")
    open_case(page, server, case)

    def apply(text):
        (tmp_path / "drawn.geojson").write_text(text)
        page.get_by_label("Apply GeoJSON").set_input_files(tmp_path / "drawn.geojson")

    click(page, "QuPath")
    exported = download(page, page.get_by_role("button", name="Download GeoJSON"))
    assert exported.suggested_filename == "Image 1.geojson"
    document = json.loads(exported.path().read_text())
    apply("{")
    expect(page.get_by_text("not valid GeoJSON")).to_be_visible()
    document["features"][0]["properties"]["classification"] = {"name": "Gleason 5"}
    apply(json.dumps(document))
    expect(page.get_by_text("Fields relabelled: 1")).to_be_visible()
    assert server.store.get(Item, item.id).review.relabelled == {0: "G5"}

    page.keyboard.press("Escape")
    click(page, "Export")
    page.get_by_text("Tables", exact=True).click()
    page.get_by_text("A row a field").click()
    click(page, "Measure the trees")
    expect(page.get_by_role("button", name="Measure the trees")).to_be_enabled()
    wait_for(lambda: server.store.blobs(item.id, "trees"))
    settle(page)
    fields = pd.read_csv(download(page, page.get_by_role("button", name="CSV")).path())
    assert fields["corrected_label"].tolist() == ["G5", "benign", "G3", "G3", "G4", "G4", "G4"]
    assert (fields["case"] == "Biopsy").all()
    page.keyboard.press("Escape")
    button(page, "Undo").click()
    expect(page.get_by_text("Fields relabelled: 1")).to_be_hidden()
