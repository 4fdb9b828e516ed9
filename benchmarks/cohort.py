"""Finding and tabulating 1,000 and 10,000 cases, each of three cores. In processor time."""

import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.timing import REPEATS, Line
from tests.fieldmaps import field_map
from urolens.cases.records import Case, Geometry, Item, Scale
from urolens.cases.store import Store
from urolens.cohort.finding import Filter, find_cases
from urolens.cohort.tables import cohort_table
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.review import Review
from urolens.pipeline.scoring import summarise_slide

BIOPSIES = ["000000\n000000\n000000", "001111\n000000\n011220", "222211\n223300\n000000"]


def cohort(_data: Path, scratch: Path) -> Iterator[Line]:
    few, many = (_timings(scratch / str(count), count) for count in (1000, 10_000))
    for work, many_s in many.items():
        beside, ratio = f"a tenth: {few[work]:.3f} s", f"{many_s / few[work]:.1f}× the time"
        yield Line(f"10,000 cases: {work}", f"{many_s:.2f} s", beside, ratio)


def fill(store: Store, count: int) -> None:
    summaries = [summarise_slide(PROSTATE, field_map(one), Review()) for one in BIOPSIES]
    scale = Scale(um_per_px=0.5, origin="file")
    geometry = Geometry(kind="slide", size_px=(3000, 3500), scale=scale)
    with store.transaction():
        for number in range(count):
            case = store.add(Case(alias=f"Trial {number}"))
            item = Item(case_id=case.id, title="Image 1", source="a", organ_key=PROSTATE.key)
            item.stage, item.geometry = "done", geometry
            item.original = summaries[number % len(summaries)]
            store.add(item)


def _timings(folder: Path, count: int) -> dict[str, float]:
    store = Store(folder)
    fill(store, count)

    def page(wanted: Filter, order: str) -> float:
        def show() -> object:
            return list(store.cases_with_items(find_cases(store, wanted, order)[:12]))

        return statistics.median(_processor_seconds(show) for _ in range(REPEATS))

    first_s = _processor_seconds(lambda: find_cases(store, Filter()))
    everything = find_cases(store, Filter())
    return {
        "the first list after an upgrade": first_s,
        "a page, by alias": page(Filter(), "By alias"),
        "search, filter and sort": page(Filter("trial 1", result="Carcinoma"), "Most severe first"),
        "a row a slide, as CSV": _processor_seconds(
            lambda: cohort_table(store, everything, "slide").csv()
        ),
        "a row a case, as xlsx": _processor_seconds(
            lambda: cohort_table(store, everything, "case").xlsx()
        ),
    }


def _processor_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started
