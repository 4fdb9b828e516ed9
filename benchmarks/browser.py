"""What a clinician waits for, in a real browser: the first page, a result, and a changed view."""

import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import REPEATS, Line
from tests.browser.steps import choose_files, give_scale, settle, start_case
from tests.server import Server
from urolens.pipeline.inputs.scale import UM_PER_INCH

PATIENCE_MS = 120_000
CHOOSING_A_FILE_MS = 2000
PATCHES = {
    "Bladder": ("keratin/patches", 0.5),
    "Prostate": ("gleason/zurich/G4", 0.23),
}
# From the user's next action until the frame after the one in which `drawn` first holds.
STOPWATCH = """([action, drawn]) => {
  const holds = new Function(`return ${drawn}`);
  window.stopwatch = new Promise((resolve) => addEventListener(action, ({ timeStamp }) => {
    const stop = () => resolve(performance.now() - timeStamp);
    const look = () => requestAnimationFrame(holds() ? stop : look);
    requestAnimationFrame(look);
  }, { once: true, capture: true }));
}"""
RESULT = "document.querySelector('.ul-headline') && document.querySelector('.ul-cam')?.complete"
CLUSTERS = "document.querySelector('.ul-plot')._fullData[0].x.length"


def browser(data: Path, scratch: Path) -> Iterator[Line]:
    with open_page() as page:
        first_pages_s = [_first_page_s(page, Server(scratch)) for _ in range(3)]
        yield _line("Command to first page", first_pages_s)
        for organ, (folder, um_per_px) in PATCHES.items():
            with Image.open(min((data / folder).iterdir())) as patch:
                patch.save(scratch / "first.png", dpi=(UM_PER_INCH / um_per_px,) * 2)
            times_s = [
                _first_drop_s(page, Server(scratch), organ, scratch / "first.png") for _ in range(3)
            ]
            yield _line(f"First {organ.lower()} patch after a start, to drawn result", times_s)
        with Server(scratch) as server:
            for organ, (folder, um_per_px) in PATCHES.items():
                patches = sorted((data / folder).iterdir())[: REPEATS + 1]
                times_s = list(_drops_s(page, server, organ, patches, um_per_px))
                yield _line(f"Dropped {organ.lower()} patch to drawn result", times_s)
            yield _line("Change of the heat map’s pattern", list(_overlay_changes_s(page)))
            yield _line("Change of the edge cut", list(_cut_changes_s(page)))


@contextmanager
def open_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = chromium.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(PATIENCE_MS)
        yield page
        chromium.close()


def _first_page_s(page: Page, server: Server) -> float:
    started = time.perf_counter()
    with server:
        page.goto(server.url, wait_until="commit")
        page.wait_for_function("document.querySelectorAll('.ul-thumbnail').length")
        elapsed_s = time.perf_counter() - started
        page.goto("about:blank")
    return elapsed_s


def _first_drop_s(page: Page, server: Server, organ: str, patch: Path) -> float:
    with server:
        start_case(page, server, organ)
        page.wait_for_timeout(CHOOSING_A_FILE_MS)
        _arm(page, "change", RESULT)
        choose_files(page, patch)
        elapsed_s = _stopwatch_s(page)
        page.goto("about:blank")
    return elapsed_s


def _drops_s(
    page: Page, server: Server, organ: str, patches: list[Path], um_per_px: float
) -> Iterator[float]:
    """The first patch answers the question of scale for the rest."""
    start_case(page, server, organ)
    choose_files(page, patches[0])
    page.get_by_text("later uploads").click()
    give_scale(page, um_per_px)
    page.wait_for_function(RESULT)
    for patch in patches[1:]:
        page.get_by_role("link", name="New case").click()
        page.locator(".ul-drop-zone").wait_for()
        _arm(page, "change", RESULT)
        choose_files(page, patch)
        yield _stopwatch_s(page)


def _overlay_changes_s(page: Page) -> Iterator[float]:
    for _ in range(REPEATS):
        choice = page.locator("[name=pattern]:not(:checked):not([value=''])").first
        pattern = choice.get_attribute("value")
        _arm(page, "click", f"!document.querySelector('[data-pattern={pattern}]').hidden")
        choice.click()
        yield _stopwatch_s(page)


def _cut_changes_s(page: Page) -> Iterator[float]:
    page.get_by_role("tab", name="Nuclei graph").click()
    page.locator(".ul-plot .point").first.wait_for(state="attached")
    for key in ["PageUp", "PageDown"] * 3:
        _arm(page, "keydown", f"{CLUSTERS} !== {page.evaluate(CLUSTERS)}")
        page.get_by_role("slider", name="Edge cut").press(key)
        yield _stopwatch_s(page)


def _arm(page: Page, action: str, drawn: str) -> None:
    page.wait_for_timeout(700)
    settle(page)
    page.evaluate(STOPWATCH, [action, drawn])


def _stopwatch_s(page: Page) -> float:
    return float(page.evaluate("window.stopwatch")) / 1000


def _line(work: str, times_s: list[float]) -> Line:
    return Line(work, f"{statistics.median(times_s):.2f} s")
