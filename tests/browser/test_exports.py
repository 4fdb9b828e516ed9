"""Exports as a clinician makes them, and the web page as a meeting room opens it."""

import requests
from playwright.sync_api import expect

from tests.browser.steps import download, select
from tests.reports.made_up import add_patch
from tests.reports.reading import members_of, text_of
from tests.server import wait_for
from urolens.cases.records import Case

ALIAS = '病例 "7" <b>'


def test_a_case_exports_in_one_click_and_its_web_page_works_offline(new_page, server, tmp_path):
    case = server.store.add(Case(alias=ALIAS))
    add_patch(server.store, case)
    page = new_page()
    page.goto(f"{server.url}/case?case={case.id}")
    page.get_by_role("button", name="Export").click()
    for label, suffix in (("PowerPoint", ".pptx"), ("PDF", ".pdf"), ("Web page", ".html")):
        file = download(page, page.get_by_role("button", name=label))
        assert file.suggested_filename == "病例 7 b" + suffix
        assert "Gleasonpattern4" in text_of(file.path().read_bytes(), suffix)
    file.save_as(tmp_path / "report.html")

    room = new_page()
    room.context.set_offline(True)
    room.goto((tmp_path / "report.html").as_uri())
    expect(room.get_by_role("heading", level=1)).to_have_text(ALIAS)
    nucleus = room.locator(".trees .scatterlayer .trace").last.locator(".point").first
    nucleus.evaluate("point => point.scrollIntoView({ block: 'center' })")  # Clear of the footer.
    nucleus.hover(force=True)
    expect(room.locator(".hovertext")).to_be_visible()
    span = "document.querySelector('.trees').layout.xaxis.range.reduce((low, high) => high - low)"
    before_um = room.evaluate(span)
    room.locator(".modebar-btn[data-title='Zoom in']").click()
    assert room.evaluate(span) < before_um


def test_a_case_file_downloads_and_imports(page, server, tmp_path):
    case = server.store.add(Case(alias="To a colleague"))
    add_patch(server.store, case, original_name="Jane-Roe.tiff")
    page.goto(f"{server.url}/case?case={case.id}")
    page.get_by_role("button", name="Export").click()
    file = download(page, page.get_by_role("link", name="Case file"))
    assert file.suggested_filename == "To a colleague.urolens"
    assert b"Jane-Roe" not in members_of(file.path().read_bytes())["case.json"]
    file.save_as(tmp_path / "case.urolens")

    page.get_by_text("With the original files").click()
    expect(page.get_by_text("may identify the patient")).to_be_visible()
    file = download(page, page.get_by_role("link", name="Case file"))
    assert file.suggested_filename == "To a colleague WITH ORIGINAL FILES.urolens"

    (tmp_path / "other.urolens").write_text("Something else")
    page.goto(f"{server.url}/cases")
    page.get_by_role("button", name="Import a case").click()
    page.locator("input[type=file]").set_input_files(tmp_path / "other.urolens")
    expect(page.get_by_text("not a UroLens case file")).to_be_visible()
    page.locator("input[type=file]").set_input_files(tmp_path / "case.urolens")
    expect(page.get_by_role("heading", name="To a colleague")).to_be_visible()
    arrived = server.store.newest(Case)[0]
    assert arrived.id != case.id
    assert arrived.id in page.url


def test_a_cancelled_download_leaves_no_scratch_file(server):
    case = server.store.add(Case(alias="Large"))
    with server.store.source_path(add_patch(server.store, case)).open("ab") as file:
        file.truncate(200 * 10**6)
    url = f"{server.url}/api/cases/{case.id}/file?originals=yes"
    with requests.get(url, stream=True) as response:
        assert response.raw.read(10**6).startswith(b"PK")
        assert any(server.store.incoming.iterdir())
    wait_for(lambda: not any(server.store.incoming.iterdir()), timeout_s=20)


def test_the_performance_page_exports_as_a_deck(page, server):
    page.goto(f"{server.url}/performance")
    select(page, "Model", "Bladder")
    page.get_by_role("tab", name="t-SNE map").wait_for()
    file = download(page, page.get_by_role("button", name="Export as a deck"))
    assert "Sensitivity" in text_of(file.path().read_bytes(), ".pptx")
    page.get_by_role("button", name="Download").first.click()
    file = download(page, page.get_by_role("button", name="CSV"))
    assert file.path().read_text("utf-8-sig").startswith("Measure,Value")
