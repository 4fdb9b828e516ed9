"""A real server and a real Chromium. Every page is watched for leaks and exceptions."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server import Server

PATIENCE_MS = 90_000
OTHER_HOST = re.compile(r"^https?://(?!127\.0\.0\.1[:/])")
"""A function in its place would hold up every request while a test waits for the store."""
REPORT_EXCEPTIONS = """
new MutationObserver(() => {
  const shown = document.querySelector('[data-testid="stException"]');
  if (shown) window.reportException(shown.textContent);
}).observe(document, { childList: true, subtree: true });
"""

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as running:
        yield running


@pytest.fixture(scope="session")
def browser(playwright):
    """The system's Chromium, or else the one that `playwright install` brings."""
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    yield chromium
    chromium.close()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
        assert not running.has_loaded("onnxruntime"), "a page ran a network in the server"


@pytest.fixture
def new_page(browser):
    """Opens pages, each as another user. A request to another host is stopped, and fails."""
    contexts, faults = [], set()

    def stop(route):
        faults.add(f"request to {route.request.url}")
        route.abort()

    def watch_console(message):
        # The server's policy stops most such requests before they are made.
        if "Content Security Policy" in message.text:
            faults.add(message.text)

    def open_page(width=1440, height=900):
        context = browser.new_context(viewport={"width": width, "height": height})
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.route(OTHER_HOST, stop)
        context.expose_function("reportException", lambda text: faults.add(f"exception: {text}"))
        context.add_init_script(REPORT_EXCEPTIONS)
        context.on("console", watch_console)
        context.on("weberror", lambda error: faults.add(f"script error: {error.error}"))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()
