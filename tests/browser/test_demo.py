from playwright.sync_api import expect

from tests.server import Server
from tests.website import serving


def test_one_click_builds_a_meeting_that_needs_no_network(page, real_data, tmp_path):
    with serving(real_data) as mirror:
        server = Server(tmp_path, environment={"UROLENS_DEMO_MIRROR": mirror}).start()
        try:
            page.goto(server.url)
            page.get_by_role("button", name="Fetch the demo").click()
            page.get_by_role("button", name="Present the demo").wait_for()
        finally:
            server.kill()
    with server:
        page.goto(server.url)
        expect(page.locator(".ul-result .ul-status")).to_have_count(13)
        page.get_by_role("link", name="Labelled: Chronic inflammation").click()
        expect(page.get_by_text("Labelled “Chronic inflammation” by an AI model")).to_be_visible()
        expect(page.locator(".ul-scale-bar")).to_contain_text("assumed scale")
        page.go_back()
        page.get_by_role("button", name="Present the demo").click()
        expect(page.locator(".notes").first).to_contain_text("Labelled “Gleason 4+3”")
