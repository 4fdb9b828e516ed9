"""A meeting built from real cases, and presented."""

import re

from playwright.sync_api import expect

from tests.browser.steps import REAL_SLIDES, button, loaded_stage, record_messages, settle
from urolens.cases.records import Case, Meeting
from urolens.cases.views import views_of
from urolens.pages.meeting.agenda import PER_PAGE

PATIENT = "Jane-Roe-4711"
CAPTION = "<img src=x onerror=alert(1)> **浸潤** at the edge"
CONCLUSION = "Rebiopsy & <b>review</b> in six months"


def add_real_case(server, real_data, organ):
    files = {f"{PATIENT}.tiff": (real_data / REAL_SLIDES[organ]).read_bytes()}
    return server.finished(*server.upload(files, organ=organ, alias=f"Board {organ}"))


def test_a_meeting_of_both_organs_is_built_and_presented(new_page, server, real_data):
    bladder, prostate = (add_real_case(server, real_data, organ) for organ in REAL_SLIDES)
    page = new_page(1280, 720)
    _, received = record_messages(page)

    def views(item):
        return views_of(server.store, server.store.get(Case, item.case_id))

    page.goto(f"{server.url}/meetings")
    for alias in ("Board bladder", "Board prostate"):
        page.get_by_role("combobox").fill(alias)
        page.get_by_role("option", name=alias).click()
    page.keyboard.press("Escape")
    button(page, "Create meeting").click()
    page.locator(f".st-key-earlier-{prostate.case_id} button:visible").click()
    expect(page.locator("[class*=st-key-row-] a")).to_have_text(["Board prostate", "Board bladder"])
    settle(page)
    assert server.store.newest(Meeting)[0].case_ids == [prostate.case_id, bladder.case_id]

    overview, first_field, *others = views(prostate)
    page.locator(f".st-key-unfold-{prostate.case_id} button").click()
    page.get_by_label("Caption of view 2").fill(CAPTION)
    expect(page.locator(f".st-key-view-{first_field.id}")).not_to_contain_text("suggested")
    page.locator(f".st-key-remove-{others[0].id} button:visible").click()
    expect(page.locator(f".st-key-view-{others[0].id}")).to_be_hidden()
    page.get_by_text("Hold back the model’s opinion").click()
    button(page, re.compile("Present$")).click()

    pane = page.locator(".pane.current")
    loaded_stage(pane)
    expect(page.locator(".presenter")).to_contain_text("For research use")
    expect(pane.get_by_role("heading")).to_have_text("Board prostate")
    expect(pane).not_to_contain_text(re.compile("Gleason|Benign|[Cc]arcinoma"))
    page.keyboard.press("r")
    expect(pane).to_contain_text(overview.caption.removesuffix(" (uncertain)"))
    expect(pane.locator(".legend")).to_contain_text("Gleason pattern 4")

    page.keyboard.press("PageDown")
    expect(pane.locator(".caption")).to_have_text(CAPTION)
    for _ in others[1:]:
        page.keyboard.press("Space")
    expect(pane.locator(".legend")).to_contain_text("Between clusters")

    page.keyboard.press("s")
    expect(page.locator(".pane.pinned").get_by_role("heading")).to_have_text("Board prostate")
    expect(pane.get_by_role("heading")).to_have_text("Board bladder")
    expect(pane).to_contain_text("Opinion held back")
    loaded_stage(pane)
    with page.expect_response(re.compile(f"{bladder.id}/tiles/")):
        for _ in range(3):
            page.keyboard.press("+")

    page.keyboard.press("c")
    page.keyboard.type(CONCLUSION)
    button(page, "Done").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    (conclusion,) = server.store.get(Case, bladder.case_id).conclusions.values()
    assert conclusion.text == CONCLUSION
    assert not server.store.get(Case, prostate.case_id).conclusions

    button(page, "End presentation").click()
    expect(page.locator(".pane")).to_have_count(0)
    expect(page.get_by_text(CONCLUSION)).to_be_visible()
    assert b"Board bladder" in b"".join(received)
    assert PATIENT.encode() not in b"".join(received)


def test_a_long_meeting_is_paged_and_a_case_moves_across_pages(page, server):
    ids = [server.store.add(Case(alias=f"Long {number}")).id for number in range(PER_PAGE + 1)]
    meeting = server.store.add(Meeting(title="Long", case_ids=ids))
    page.goto(f"{server.url}/meetings?meeting={meeting.id}")
    aliases = page.locator("[class*=st-key-row-] a")
    page.get_by_role("button", name="Page 2").click()
    expect(aliases).to_have_text([f"Long {PER_PAGE}"])
    page.locator(f".st-key-earlier-{ids[-1]} button:visible").click()
    expect(aliases).to_have_text([f"Long {PER_PAGE - 1}"])
    page.locator(f".st-key-remove-{ids[-2]} button:visible").click()
    expect(aliases).to_have_count(PER_PAGE)
