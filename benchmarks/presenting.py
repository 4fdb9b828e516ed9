"""A step in presenter mode: from the key until the next view is drawn, overlay and all."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.browser import STOPWATCH, open_page
from benchmarks.timing import Line
from tests.browser.steps import REAL_SLIDES
from tests.server import Server
from urolens.cases.records import Meeting

TALKING_MS = 3000
PRESENTER = "document.querySelector('[data-testid=stBidiComponentIsolated]')?.shadowRoot"
DRAWN = f"{PRESENTER}?.querySelector('.current .stage[aria-busy=false]')"


def presenting(data: Path, scratch: Path) -> Iterator[Line]:
    with Server(scratch) as server, open_page() as page:
        items = [
            server.finished(*server.upload({"slide.tiff": (data / name).read_bytes()}, organ=organ))
            for organ, name in REAL_SLIDES.items()
        ]
        meeting = server.store.add(Meeting(title="", case_ids=[item.case_id for item in items]))
        page.set_viewport_size({"width": 1920, "height": 1080})
        page.goto(f"{server.url}/present?meeting={meeting.id}")
        times_ms = list(_steps_ms(page))
    spread = (
        f"{statistics.median(times_ms):.0f} ms; slowest of {len(times_ms)}: {max(times_ms):.0f} ms"
    )
    yield Line(f"Presenter step at 1080p, after {TALKING_MS / 1000:g} s on a view", spread)


def _steps_ms(page: Page) -> Iterator[float]:
    page.wait_for_function(DRAWN)
    while page.get_by_role("button", name="Next view").is_enabled():
        page.wait_for_timeout(TALKING_MS)
        page.evaluate(STOPWATCH, ["keydown", DRAWN])
        page.keyboard.press("PageDown")
        yield float(page.evaluate("window.stopwatch"))
