"""Pages at their usual size and ten times it, in the processor time of server and browser."""

import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
from playwright.sync_api import Page

from benchmarks.browser import open_page
from benchmarks.cohort import fill
from benchmarks.timing import Line
from tests.browser.steps import settle
from tests.reports.made_up import add_patch, add_slide
from tests.server import Server
from urolens.cases.records import Case, Meeting
from urolens.cases.store import Store

REPEATS = 3


def pages(_data: Path, scratch: Path) -> Iterator[Line]:
    usual, large = (list(_timings(scratch / str(scale), scale)) for scale in (1, 10))
    for (_, usual_s), (work, large_s) in zip(usual, large, strict=True):
        beside, ratio = f"a tenth: {usual_s:.2f} s", f"{large_s / usual_s:.1f}× the time"
        yield Line(work, f"{large_s:.2f} s", beside, ratio)


def _timings(folder: Path, scale: int) -> Iterator[tuple[str, float]]:
    folder.mkdir()
    server = Server(folder)
    addresses = _stock(server.store, scale)
    with server, open_page() as page:
        for work, (address, drawn) in addresses.items():
            visit = partial(_visit, page, server.url + address, drawn)
            visit()
            yield work, statistics.median(_processor_seconds(visit) for _ in range(REPEATS))


def _stock(store: Store, scale: int) -> dict[str, tuple[str, str]]:
    """By the work's name: an address, and what is there once its page is drawn."""
    fill(store, 1000 * scale)
    batch, biopsy, *board = (store.add(Case(alias="Timed")) for _ in range(2 + 8 * scale))
    patch = add_patch(store, batch)
    with store.transaction():
        for number in range(1, 100 * scale):
            store.add(patch.model_copy(update={"id": f"{number:016x}"}))
    for case in [biopsy] * 2 * scale + board:
        add_slide(store, case, "\n".join(["0112"] * (6 if case is biopsy else 1)))
    meeting = store.add(Meeting(title="Timed", case_ids=[case.id for case in board]))
    return {
        f"Cases, of {1000 * scale:,}": ("/cases", ".ul-result"),
        f"Meetings, among {1000 * scale:,} cases": ("/meetings", ".ul-footer"),
        f"A gallery of {100 * scale:,} patches": (f"/case?case={batch.id}", ".ul-result"),
        f"One patch of {100 * scale:,}": (f"/case?case={batch.id}&item={patch.id}", ".ul-picture"),
        f"A report of {12 * scale} cores": (f"/case?case={biopsy.id}&show=Report", ".report tbody"),
        f"A meeting of {8 * scale} cases": (f"/meetings?meeting={meeting.id}", ".ul-footer"),
        f"Presenting {8 * scale} cases": (f"/present?meeting={meeting.id}", "[aria-busy=false]"),
    }


def _visit(page: Page, url: str, drawn: str) -> None:
    page.goto(url)
    page.locator(drawn).first.wait_for()
    settle(page)


def _processor_seconds(work: Callable[[], None]) -> float:
    """Of all the processes that this one has started."""

    def spent_s() -> dict[int, float]:
        spent = {}
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                spent[process.pid] = sum(process.cpu_times()[:2])
        return spent

    before = spent_s()
    work()
    return sum(seconds - before.get(pid, 0) for pid, seconds in spent_s().items())
