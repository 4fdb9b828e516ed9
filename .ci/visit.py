"""Open a dashboard as a new user would: Home, then the sample slide, to its result and viewer."""

import shutil
import sys
from contextlib import suppress

import requests
from playwright.sync_api import expect, sync_playwright

from tests.server import wait_for


def is_up(url: str) -> bool:
    with suppress(requests.ConnectionError):
        return requests.get(url).ok
    return False


def visit(url: str) -> None:
    wait_for(lambda: is_up(url))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.goto(url)
        with page.expect_response(lambda response: "/tiles/" in response.url) as tile:
            page.get_by_role("button", name="Invasive front").click()
        assert tile.value.headers["content-type"] == "image/jpeg"
        expect(page.get_by_text("Look here first").first).to_be_visible(timeout=120_000)


if __name__ == "__main__":
    visit(sys.argv[1])
