"""Off the happy path: another tab and back, a reload, a second window, a slow server.

The results are drawn by hand, so nothing here waits for a model or depends on what it says.
"""

import codecs
import csv
import re
import sys

import networkx as nx
import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    button,
    case_menu,
    choose_files,
    click_at,
    download,
    drag,
    lag,
    loaded_stage,
    open_case,
    open_tab,
    select,
    settle,
)
from tests.fieldmaps import FIELD_UM, field_map
from tests.reports.made_up import add_patch, add_slide
from tests.server import Server, wait_for
from urolens.cases.conclusions import record_conclusion
from urolens.cases.records import Case, Item, Meeting, Progress
from urolens.cases.views import views_of
from urolens.pages.casework.gallery import PER_PAGE
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.review import Review
from urolens.pipeline.scoring import summarise_slide

TURP = "Resection or TURP"
ATTEMPTS_PAST_DIALOG = 7
WITHOUT_JOBS = """
import sys, urolens, urolens.jobs.runner, streamlit.web.cli
urolens.jobs.runner.JobRunner.start = lambda self: None
streamlit.web.cli.main(["run", str(urolens.ROOT / "app.py"), *sys.argv[1:]])
"""
FILE_NAME = "Jane-Roe-4711.tiff"


@pytest.fixture
def store(server):
    return server.store


@pytest.fixture
def case(store):
    return store.add(Case(alias="Wandering"))


def own_views(store, case):
    return [view for view in views_of(store, store.get(Case, case.id)) if not view.suggested]


def save_view(page, store, case):
    before = len(own_views(store, case))
    page.get_by_role("button", name="Save view").click()
    button(page, "Save").click()
    return wait_for(lambda: own_views(store, case)[before:])[0]


def test_the_evidence_keeps_its_settings_across_tabs_and_saves_them(page, server, store, case):
    add_patch(store, case)
    open_case(page, server, case)
    page.get_by_role("radio", name="Gleason pattern 5").check()
    page.get_by_role("checkbox", name="Glands").check()
    open_tab(page, "Nuclei graph")
    tally = page.get_by_text(re.compile(r"\d+ nuclei in \d+ clusters"))
    before = tally.inner_text()
    page.get_by_text("Between clusters", exact=True).and_(page.locator(":not(svg *)")).first.click()
    page.get_by_role("slider", name="Edge cut").press("End")
    expect(tally).not_to_have_text(before)

    open_tab(page, "Heat map")
    expect(page.get_by_role("radio", name="Gleason pattern 5")).to_be_checked()
    expect(page.get_by_role("checkbox", name="Glands")).to_be_checked()
    lag(page, 1000)
    page.get_by_role("slider", name="Opacity").fill("0.8")
    heat = save_view(page, store, case)
    assert (heat.cam_class, heat.opacity, heat.outlines) == ("G5", 0.8, ["Glands"])
    lag(page, 0)

    open_tab(page, "Nuclei graph")
    expect(page.get_by_role("slider", name="Edge cut")).to_have_value("50")
    expect(page.get_by_role("radio", name="Between clusters", exact=True)).to_be_checked()
    graph = nx.read_graphml(download(page, page.get_by_role("button", name="GraphML")).path())
    trees = save_view(page, store, case)
    assert (trees.trees, trees.cut_um, graph.graph["cut_um"]) == ("inter", 50, 50)

    page.goto(f"{server.url}/present?case={case.id}")
    loaded_stage(page.locator(".pane.current"))
    for _ in range(2):
        page.keyboard.press("Space")
    expect(page.locator(".pane.current .legend")).to_contain_text("Glands: 1")


def test_on_a_slow_server_a_quick_click_never_relabels_the_earlier_field(page, server, store, case):
    item = add_slide(store, case, "1111")
    open_case(page, server, case)
    stage, card = loaded_stage(page), page.locator(".field-card")
    click_at(stage, 0.125, 0.5)
    expect(button(card, "Benign")).to_be_enabled()
    lag(page, 1500)
    click_at(stage, 0.875, 0.5)
    button(card, "Benign").click()
    assert wait_for(lambda: store.get(Item, item.id).review.relabelled) == {3: "benign"}


def test_quick_corrections_all_count_and_are_undone_one_at_a_time(page, server, store, case):
    side_um = 3 * FIELD_UM
    item = add_slide(store, case, "222", "bladder", buds_um=[(side_um / 2, FIELD_UM / 2)])
    open_case(page, server, case)
    stage = loaded_stage(page)

    def corrections():
        return store.get(Item, item.id).review.describe()

    label = page.locator(".hot-spot")
    button(page, "Buds").click()
    lag(page, 1000)
    for x in (0.5, 0.4, 0.6):
        click_at(stage, x, 0.5)
    expect(label).to_have_text("Candidate buds: 2")
    wait_for(lambda: corrections() == ["Buds added: 2", "Buds removed: 1"])
    lag(page, 0)

    button(page, "Pattern").click()
    drag(stage, (0.45, 0.4), (0.55, 0.4), (0.55, 0.6), (0.45, 0.6))
    button(page.locator(".pattern-card"), "Nodular/trabecular").click()
    expect(page.locator(".pin", has_text="Drawn as Nodular/trabecular")).to_be_visible()
    assert store.get(Item, item.id).corrected.areas_mm2["mild"] > 0

    page.reload()
    button(page, "Undo").click()
    page.keyboard.press("Control+z")
    wait_for(lambda: corrections() == ["Buds added: 1", "Buds removed: 1"])
    for _ in range(2):
        page.keyboard.press("Control+z")
    expect(button(page, "Undo")).to_be_disabled()
    assert store.get(Item, item.id) == item


def test_images_added_to_a_case_share_its_specimen(page, server, store, case):
    add_slide(store, case, review=Review(specimen=TURP))
    open_case(page, server, case)
    case_menu(page, "Add images")
    page.locator(".ul-drop-zone").wait_for()
    expect(page.get_by_role("combobox", name="Specimen")).to_have_value(TURP)
    choose_files(page, {"name": "b.png", "mimeType": "image/png", "buffer": b""})
    assert wait_for(lambda: store.items(case.id)[1:])[0].review.specimen == TURP
    (item_id,) = server.upload({"c.png": b""}, organ="prostate", case_id=case.id)
    assert store.get(Item, item_id).review.specimen == TURP


def test_namesakes_from_two_folders_are_told_apart(page, server):
    names = ["patientA/1.jpg", "patientB/1.jpg"]
    first, _ = map(server.finished, server.upload(dict.fromkeys(names, b""), organ="prostate"))
    open_case(page, server, server.store.get(Case, first.case_id))
    expect(page.locator(".ul-file")).to_have_text(names)
    page.get_by_role("button", name="Results table").click()
    page.get_by_text("Include the original file names").click()
    page.wait_for_timeout(300)
    settle(page)
    table = (
        download(page, page.get_by_role("button", name="Download CSV"))
        .path()
        .read_text("utf-8-sig")
    )
    assert [row["file"] for row in csv.DictReader(table.splitlines())] == names


def test_a_correction_and_a_doubt_show_wherever_the_result_does(page, server, store, case):
    corrected, doubtful = add_slide(store, case, "1111"), add_slide(store, case, "11111 3")
    open_case(page, server, case, corrected)
    page.get_by_test_id("stForm").get_by_text("1", exact=True).click()
    page.get_by_role("textbox", name="Site").fill("Left apex")
    button(page, "Make a core").click()
    expect(page.get_by_role("cell", name="Left apex")).to_be_visible()
    expect(page.locator(".ul-opinion header")).to_contain_text("Model’s opinion")

    click_at(loaded_stage(page), 0.125, 0.5)
    button(page.locator(".field-card"), "Gleason pattern 5").click()
    expect(page.locator(".ul-opinion header").first).to_contain_text("With your corrections")
    page.get_by_role("link", name="All 2 images").click()
    expect(page.locator(f".st-key-tile-{corrected.id}")).to_contain_text("With your corrections")
    expect(page.locator(f".st-key-tile-{doubtful.id}")).not_to_contain_text("corrections")
    doubt = f"Image 2: {doubtful.original.reasons[0]}"
    expect(page.locator(".ul-case-result")).to_contain_text(doubt)
    page.get_by_role("link", name="Cases").click()
    expect(page.locator(f".st-key-row-{case.id}")).to_contain_text("with corrections")


def test_a_batch_is_read_blind_and_revealed_afterwards(page, server, store, case):
    first, second, unread = (add_patch(store, case, "G5", held_back=True) for _ in range(3))
    open_case(page, server, case, first)
    page.get_by_text("Findings", exact=True).click()
    select(page, "Perineural invasion", "Present")
    page.get_by_role("textbox", name="Notes").fill("Crushed")
    lag(page, 700)
    select(page, "Your opinion", "Gleason pattern 3")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".st-key-item-toolbar")).to_contain_text(second.title)
    lag(page, 0)
    settle(page)
    select(page, "Your opinion", "Benign")
    page.get_by_role("link", name="Previous").click()
    expect(page.get_by_role("combobox", name="Your opinion")).to_have_value("Gleason pattern 3")
    expect(page.get_by_role("combobox", name="Perineural invasion")).to_have_value("Present")
    expect(page.get_by_role("textbox", name="Notes")).to_have_value("Crushed")

    page.get_by_role("link", name="All 3 images").click()
    button(page, "Show the model’s opinion on those read").click()
    expect(page.locator(f".st-key-tile-{second.id}")).to_contain_text("Gleason pattern 5")
    expect(page.locator(f".st-key-tile-{unread.id}")).to_contain_text("Awaits your reading")
    page.locator(f".st-key-tile-{first.id} a").click()
    select(page, "Your opinion", "Gleason pattern 5")
    wait_for(lambda: store.get(Item, first.id).own_opinion == "G5")
    expect(page.get_by_text("Before the model’s was shown: Gleason pattern 3")).to_be_visible()


def test_a_change_of_mind_leaves_a_lab_checks_scores(page, server, store):
    case = store.add(Case(alias="Check", is_lab_check=True))
    add_patch(store, case, "G4", blind_opinion="G3", own_opinion="G4")
    page.goto(f"{server.url}/lab_check?case={case.id}")
    expect(page.get_by_text("Where the model differs from your label: 1")).to_be_visible()
    expect(page.get_by_text("changed your opinion on 1 of them")).to_be_visible()


def test_sorting_starts_at_the_first_page_and_the_table_suits_excel(page, server, store, case):
    *_, worst = (add_patch(store, case, one) for one in ["benign"] * PER_PAGE + ["G5"])
    open_case(page, server, case)
    page.get_by_role("button", name="Page 2").click()
    expect(page.locator(".ul-file")).to_have_count(1)
    select(page, "Sort", "Most severe first")
    expect(page.locator(".ul-file")).to_have_count(PER_PAGE)
    expect(page.locator(f".st-key-tile-{worst.id}")).to_be_visible()
    page.get_by_role("button", name="Results table").click()
    table = download(page, page.get_by_role("button", name="Download CSV")).path().read_bytes()
    assert table.startswith(codecs.BOM_UTF8)


def test_two_windows_never_overwrite_each_others_conclusion(new_page, server, store, case):
    add_patch(store, case)
    meeting = store.add(Meeting(title="May", case_ids=[case.id]))
    room, desk = new_page(), new_page()
    room.goto(f"{server.url}/present?meeting={meeting.id}")
    desk.goto(f"{server.url}/meetings?meeting={meeting.id}")
    button(room, "Conclusion").click()
    desk.get_by_role("button", name="Add the conclusion").click()
    expect(desk.get_by_role("textbox", name="Conclusion")).to_be_visible()
    room.get_by_role("textbox", name="Conclusion").fill("Rebiopsy.\nIn six months.")
    expect(room.get_by_role("status")).to_have_text("Saved")
    room.reload()  # With no word of being done.

    desk.get_by_role("textbox", name="Conclusion").fill("Ask for levels.")
    expect(desk.locator(".conflict")).to_contain_text("Rebiopsy.")
    button(desk, "Keep both").click()
    expect(desk.locator(".saved-text .status")).to_have_text("Saved")
    button(desk, "Done").click()
    both = "Rebiopsy.\nIn six months.\nAsk for levels."
    assert desk.locator(".ul-conclusion p").last.inner_text() == both
    button(room, "Conclusion").click()
    expect(room.get_by_role("textbox", name="Conclusion")).to_have_value(both)


def test_text_that_cannot_be_saved_asks_before_it_is_left_and_is_retried(page, server, store, case):
    item = add_patch(store, case)
    open_case(page, server, case)
    page.get_by_role("textbox", name="Notes").click()
    page.route("**/notes", lambda route: route.abort())
    page.keyboard.type("Cautery")
    expect(page.locator(".saved-text .status")).to_contain_text("Not saved")
    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")
    assert asked.value.type == "beforeunload"
    asked.value.dismiss()
    page.unroute("**/notes")
    expect(page.locator(".saved-text .status")).to_have_text("Saved")
    assert store.get(Item, item.id).notes == "Cautery"


def test_hold_back_survives_a_reload_and_hides_an_earlier_conclusion(page, server, store, case):
    add_patch(store, case)
    earlier, meeting = (
        store.add(Meeting(title=one, case_ids=[case.id])) for one in ("May", "June")
    )
    record_conclusion(store, case.id, earlier.id, "High grade.")
    page.goto(f"{server.url}/meetings?meeting={meeting.id}")
    page.get_by_text("Hold back the model’s opinion").click()
    wait_for(lambda: store.get(Meeting, meeting.id).holds_back)
    page.reload()
    page.get_by_role("button", name="Export").click()
    expect(page.get_by_text("Exports show the model’s opinion")).to_be_visible()
    expect(page.locator("body")).not_to_contain_text("High grade.")
    page.keyboard.press("Escape")
    button(page, re.compile("Present$")).click()
    pane = page.locator(".pane.current")
    expect(pane).to_contain_text("Opinion held back")
    expect(pane).not_to_contain_text("High grade.")
    page.keyboard.press("r")
    page.reload()
    expect(pane).to_contain_text(re.compile(r"May, recorded .*High grade\."))


def test_ending_a_cases_presentation_shows_no_file_name(page, server, store, case):
    add_patch(store, case, original_name=FILE_NAME)
    open_case(page, server, case)
    case_menu(page, "Present")
    for _ in range(2):
        button(page, "End presentation").click()
        expect(page.get_by_text("The presentation has ended")).to_be_visible()
        expect(page.locator("body")).not_to_contain_text(FILE_NAME)
        page.get_by_role("link", name="Present again").click()


def test_a_suggested_caption_follows_and_a_removed_view_comes_back(new_page, server, store, case):
    add_slide(store, case, "1111")
    views, viewer = new_page(), new_page()
    for page in (views, viewer):
        open_case(page, server, case)
    views.get_by_text("Saved views").click()
    expect(views.get_by_label("Caption of view 1")).to_have_value(re.compile(r"3\+3"))
    click_at(loaded_stage(viewer), 0.125, 0.5)
    button(viewer.locator(".field-card"), "Gleason pattern 5").click()
    expect(viewer.get_by_text("Fields relabelled: 1")).to_be_visible()

    last = views_of(store, store.get(Case, case.id))[-1]
    views.locator(f".st-key-remove-{last.id} button:visible").click()
    expect(views.get_by_label("Caption of view 1")).to_have_value(re.compile(r"3\+5"))
    views.get_by_text("1 removed view").click()
    button(views, "Bring back").click()
    expect(views.locator(f".st-key-view-{last.id}")).to_be_visible()
    assert not own_views(store, case)


def test_the_lists_follow_an_analysis_and_leave_a_dialog_open(new_page, tmp_path):
    with Server(tmp_path, command=[sys.executable, "-c", WITHOUT_JOBS]) as server:
        store, cases, agenda = server.store, new_page(), new_page()
        case = store.add(Case(alias="Busy"))
        meeting = store.add(Meeting(title="May", case_ids=[case.id]))
        begun = Progress(done=1, total=4)
        item = add_slide(store, case, "1111", stage="running", progress=begun, original=None)
        cases.goto(f"{server.url}/cases")
        agenda.goto(f"{server.url}/meetings?meeting={meeting.id}")
        row, entry = (page.locator(f".st-key-row-{case.id}") for page in (cases, agenda))
        expect(row).to_contain_text("Analysing: 25%")
        expect(entry).to_contain_text("1 not yet analysed")
        row.get_by_role("button", name="Edit").click()
        cases.get_by_role("menuitem", name="Rename").click()
        cases.get_by_role("textbox", name="Alias").fill("Half typed")
        with store.editing(Item, item.id) as stored:
            stored.stage, stored.progress = "done", Progress(done=4, total=4)
            stored.original = summarise_slide(PROSTATE, field_map("1111"), Review())
        expect(row).to_contain_text("3+3")
        expect(entry).not_to_contain_text("not yet analysed")
        expect(cases.get_by_role("textbox", name="Alias")).to_have_value("Half typed")
        for page in (cases, agenda):
            page.close()


def test_a_stopped_server_is_named_and_the_page_carries_on_afterwards(page, tmp_path):
    with Server(tmp_path) as server:
        case = server.store.add(Case(alias="Interrupted"))
        item = add_patch(server.store, case)
        open_case(page, server, case)
        page.get_by_role("textbox", name="Notes").click()
        failed = []
        page.on("requestfailed", lambda request: failed.append(request.url))
        server.kill()
        notice = page.get_by_text("UroLens has stopped")
        expect(notice).to_be_visible()
        # Streamlit opens its own dialog after a few attempts.
        while sum(url.endswith("/health") for url in failed) < ATTEMPTS_PAST_DIALOG:
            page.wait_for_timeout(200)
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.get_by_role("textbox", name="Notes").fill("Typed meanwhile")
        server.start()
        expect(notice).to_be_hidden()
        expect(page.locator(".saved-text .status")).to_have_text("Saved")
        assert server.store.get(Item, item.id).notes == "Typed meanwhile"
        page.close()


def test_on_a_phone_the_picture_is_wide_and_no_card_covers_it(new_page, server, store, case):
    patch, slide = add_patch(store, case), add_slide(store, case, "1111")
    page = new_page(390, 800)
    open_case(page, server, case, patch)
    assert page.locator(".ul-heat-map .ul-picture").bounding_box()["width"] > 320
    open_case(page, server, case, slide)
    stage, card = loaded_stage(page), page.locator(".field-card")
    click_at(stage, 0.375, 0.5)
    expect(button(card, "Benign")).to_be_enabled()
    above, below = stage.bounding_box(), card.bounding_box()
    assert above["height"] > 300
    assert below["y"] >= above["y"] + above["height"] - 1
