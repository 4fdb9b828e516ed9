"""Patches from the drop zone to their evidence, as a clinician meets them."""

import csv
import re
from urllib.parse import parse_qs, urlsplit

import networkx as nx
from playwright.sync_api import expect

from tests.browser.steps import (
    case_menu,
    choose_files,
    download,
    give_scale,
    open_tab,
    select,
    settle,
    start_case,
)
from tests.server import wait_for
from urolens.cases.records import Case, Item
from urolens.catalogue import open_model
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.organs import BLADDER, PROSTATE
from urolens.samples.synthetic import SAMPLES

MARKUP = "![x](/x.png) <b>b</b> **s** :red[r] :smile: $x$ a -> b www.example.test"


def picture(title, name="patch.png"):
    sample = next(sample for sample in SAMPLES if sample.title == title)
    return {"name": name, "mimeType": "image/png", "buffer": encode_png(sample.pixels())}


def stored_items(page, server):
    return server.store.items(parse_qs(urlsplit(page.url).query)["case"][0])


def analysed_items(page, server):
    """Once the scale has arrived: an item that still waits for it counts as finished too."""
    wait_for(lambda: not any(item.needs_scale for item in stored_items(page, server)))
    return [server.finished(item.id) for item in stored_items(page, server)]


def test_a_sample_is_one_click_from_home(page, server):
    page.goto(server.url)
    page.get_by_role("button", name="Large nests").click()
    expect(page.locator(".ul-provenance")).to_contain_text(open_model("bladder").card.learned_from)
    expect(page.locator(".ul-scale-bar")).to_have_text("50 µm")


def test_a_real_bladder_patch_shows_its_heat_map_and_neighbours(page, server, real_data):
    with (real_data / "keratin" / "labels.csv").open(encoding="utf-8") as table:
        row = next(row for row in csv.DictReader(table) if row["label"] == "mild")
    start_case(page, server, "Bladder")
    choose_files(page, real_data / "keratin" / row["file"])
    give_scale(page, row["um_per_px"])
    (item,) = analysed_items(page, server)
    expect(page.locator(".ul-headline")).to_have_text(item.original.headline)

    page.get_by_role("radio", name="Infiltrative").check()
    page.get_by_role("slider", name="Opacity").fill("0.8")
    expect(page.locator(".ul-cam:visible")).to_have_attribute("data-pattern", "infiltrative")
    expect(page.locator(".ul-cam:visible")).to_have_css("opacity", "0.8")
    page.get_by_role("button", name="Save view").click()
    page.get_by_role("button", name="Save", exact=True).click()
    saved = wait_for(lambda: server.store.get(Case, item.case_id).views)[-1]
    assert (saved.overlay, saved.cam_class, saved.opacity) == ("cam", "infiltrative", 0.8)

    open_tab(page, "t-SNE map")
    expect(page.locator(".ul-plot")).to_contain_text("This image")


def test_a_real_prostate_patch_shows_its_trees(page, server, real_data):
    start_case(page, server, "Bladder")
    choose_files(page, real_data / "gleason" / "zurich" / "G3" / "im100.jpg")
    give_scale(page, 0.23)
    page.get_by_role("button", name="Analyse as prostate").click()
    expect(page.locator(".ul-headline")).to_have_text([re.compile("carcinoma", re.IGNORECASE)])
    (item,) = stored_items(page, server)
    expect(page.locator(".ul-headline")).to_have_text([item.original.headline])

    open_tab(page, "Nuclei graph")
    tally = page.get_by_text(re.compile(r"\d+ nuclei in \d+ clusters"))
    before = tally.inner_text()
    plot = page.locator(".ul-plot")
    plot.locator(".scatterlayer .trace").last.locator(".point").nth(20).click(force=True)
    expect(page.get_by_text("Tree length (µm)")).to_be_visible()
    plot.get_by_label("Zoom in").click()
    zoomed = plot.evaluate("plot => plot.layout.xaxis.range")
    page.get_by_role("slider", name="Edge cut").press("End")
    expect(tally).not_to_have_text(before)
    graph = nx.read_graphml(download(page, page.get_by_role("button", name="GraphML")).path())
    assert plot.evaluate("plot => plot.layout.xaxis.range") == zoomed
    kinds = [kind for _, kind in graph.nodes(data="kind")]
    counts = kinds.count("nucleus"), kinds.count("cluster")
    expect(tally).to_have_text("{} nuclei in {} clusters.".format(*counts))

    open_tab(page, "Stages")
    expect(page.locator("figure").first).to_be_visible()
    open_tab(page, "Measures")
    expect(page.locator(".ul-spreads:visible")).to_have_count(5)
    open_tab(page, "Nuclei ensemble")
    expect(page.locator(".ul-votes").first.locator(".ul-vote")).to_have_count(5)
    part = "It is one part of" if item.original.readers else "It takes no part in"
    expect(page.get_by_text(f"{part} the model’s opinion")).to_be_visible()
    page.get_by_text("How well the ensemble does by itself").click()
    expect(page.locator(".ul-confusion")).to_be_visible()


def test_a_batch_is_asked_its_scale_once_and_names_each_bad_file(page, server):
    good = picture("Large nests", "a.png")
    bad = {"empty.png": b"", "cut.png": good["buffer"][:5000], "letter.png": b"Dear colleague"}
    files = [good, picture("Strands and buds", "=b.png")]
    files += [{**good, "name": name, "buffer": content} for name, content in bad.items()]
    start_case(page, server, "Bladder")
    choose_files(page, files)
    expect(page.get_by_text("What is the scale of these")).to_be_visible()
    give_scale(page, 1)
    expect(page.locator(".ul-result .ul-status")).to_have_count(5)
    items = {item.original_name: item for item in stored_items(page, server)}
    for name in bad:
        tile = page.locator(f".st-key-tile-{items[name].id}")
        expect(tile).to_contain_text(items[name].original.reasons[0])

    worst = max(items.values(), key=lambda item: item.severity)
    select(page, "Sort", "Most severe first")
    expect(page.locator(".ul-file").first).to_have_text(worst.original_name)
    page.get_by_role("button", name="Results table").click()
    file = download(page, page.get_by_role("button", name="Download CSV"))
    table = file.path().read_text(encoding="utf-8-sig")
    assert [row["status"] for row in csv.DictReader(table.splitlines())].count("error") == 3
    assert ".png" not in table


def test_reading_first_gives_nothing_away_until_the_opinion_is_recorded(page, server):
    start_case(page, server, "Bladder", read_first=True)
    choose_files(page, [picture("Large nests"), picture("Strands and buds", "other.png")])
    give_scale(page, 1)
    expect(page.get_by_text("Awaits your reading: 2")).to_be_visible()
    gallery, item = page.url, analysed_items(page, server)[0]
    for url in (f"{server.url}/cases", gallery, f"{gallery}&item={item.id}"):
        page.goto(url)
        expect(page.locator(".ul-footer")).to_be_visible()
        shown = page.locator(f".st-key-row-{item.case_id}" if "cases" in url else "body")
        expect(shown).not_to_contain_text(item.original.headline)
        expect(shown.locator(".ul-cam, .ul-status")).to_have_count(0)

    select(page, "Your opinion", "Non-tumour")
    page.get_by_role("button", name="Show the model’s opinion").click()
    expect(page.locator(".ul-headline")).to_have_text(item.original.headline)
    page.get_by_role("textbox", name="Notes").fill("Cautery at the edge")
    page.get_by_role("link", name="Cases").click()
    wait_for(lambda: server.store.get(Item, item.id).notes == "Cautery at the edge")
    item = server.store.get(Item, item.id)
    assert (item.own_opinion, item.blind_opinion) == ("non-tumour", "non-tumour")


def test_an_alias_stays_text_until_its_case_is_deleted(page, server):
    start_case(page, server, "Bladder", alias=MARKUP)
    choose_files(page, {"name": "<i>a.png", "mimeType": "image/png", "buffer": b""})
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".st-key-item-toolbar")).to_contain_text("<i>a.png")
    (item,) = stored_items(page, server)
    page.get_by_role("link", name="Cases").click()
    link = page.locator(f".st-key-row-{item.case_id} a")
    assert link.inner_text().replace("\u2060", "") == MARKUP
    link.click()
    settle(page)
    case_menu(page, "Delete")
    warning = page.get_by_role("dialog").get_by_text("will be removed")
    assert MARKUP in warning.inner_text().replace("\u2060", "")
    expect(warning.locator("*")).to_have_count(0)
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Cases")
    assert not server.store.item_folder(item.id).exists()


def test_a_labs_patches_are_scored_and_its_errors_shown(page, server, tmp_path):
    nests = picture("Large nests")["buffer"]
    files = {"mild/a.png": nests, "non-tumour/b.png": nests, "mild/empty.png": b""}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    page.goto(f"{server.url}/lab_check")
    choose_files(page, picture("Large nests"))
    expect(page.locator(".ul-drop-zone [role=alert]")).to_contain_text("label")
    page.locator("input[webkitdirectory]").set_input_files(tmp_path)
    give_scale(page, 1)
    expect(page.get_by_text("Why some got no opinion")).to_be_visible()
    items = analysed_items(page, server)
    (called,) = {item.original.label for item in items if item.original.has_opinion}
    labels, classes = ("mild", "non-tumour"), BLADDER.classes
    counts = [str(int(row in labels and one == called)) for row in classes for one in classes]
    expect(page.locator(".ul-confusion td")).to_have_text(counts)
    expect(page.locator(".ul-cam")).to_have_count(sum(label != called for label in labels))


def test_performance_shows_each_models_own_figures(page, server):
    page.goto(f"{server.url}/performance")
    for organ in (BLADDER, PROSTATE):
        model = open_model(organ.key)
        select(page, "Model", organ.name)
        if calls := model.evaluation.calls:
            cells = [cell or "–" for row in calls.rows for cell in row]
            expect(page.locator(".st-key-calls td")).to_have_text(cells)
            open_tab(page, "With your labels")
            expect(page.get_by_test_id("stImage").locator("img")).to_be_visible()
            open_tab(page, "By class")
        counts = [f"{count:,}" for row in model.evaluation.scores[0].confusion for count in row]
        expect(page.locator(".ul-confusion td")).to_have_text(counts)
        open_tab(page, "Beside the paper")
        expect(page.get_by_text("As published, on other data")).to_be_visible()
        open_tab(page, "Model card")
        expect(page.get_by_text(model.card.terms).last).to_be_visible()
