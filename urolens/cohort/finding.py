"""Search, filter and sort the cases, by a short listing that is kept of each.

The database drops a listing whenever its case or an image of it changes, and it is made again here.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import NamedTuple

from pydantic import TypeAdapter

from urolens.cases.database import StorageError
from urolens.cases.records import Case, Item
from urolens.cases.signout.totals import SignOut, sign_outs
from urolens.cases.signout.wording import headline
from urolens.cases.store import Store
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.labels import folded
from urolens.pipeline.organs import BLADDER, ORGANS, PROSTATE

RELEASE = version("urolens")
NO_TUMOUR, CARCINOMA, DEFERRED, NO_RESULT = "No tumour", "Carcinoma", "Deferred", "No result"
POSSIBLE = "Possible carcinoma"
RESULTS = {
    PROSTATE.key: [
        CARCINOMA,
        *(f"Grade group {group}" for group in range(1, 6)),
        POSSIBLE,
        DEFERRED,
    ],
    BLADDER.key: [pattern.name for pattern in BLADDER.patterns[1:]],
}
"""What a case can be filtered on besides NO_TUMOUR and NO_RESULT, by organ."""


class Listing(NamedTuple):
    """All that a search needs of a case. It tells nothing of an opinion that is held back."""

    case_id: str
    alias_order: str
    """With its numbers padded, so that Case 2 comes before Case 10."""
    words: str
    organs: list[str]
    results: list[str]
    severity: list[int]
    needs_review: bool
    is_corrected: bool


LISTINGS = TypeAdapter(list[Listing])


@dataclass(frozen=True)
class Filter:
    """A case passes if it meets all that is given."""

    search: str = ""
    """Words that must all occur in its alias, result, sites, notes, conclusions or file names."""
    organ: str = ""
    result: str = ""
    needs_review: bool = False
    corrected: bool = False

    def __post_init__(self) -> None:
        if self.organ and self.organ not in ORGANS:
            raise UroLensError(f"The organs are: {', '.join(ORGANS)}.")
        if self.result and folded(self.result) not in map(folded, results_of("")):
            raise UroLensError(f"The results are: {', '.join(results_of(''))}.")


ORDERS: dict[str, Callable[[list[Listing]], list[Listing]]] = {
    "Newest first": lambda found: found[::-1],
    "Oldest first": list,
    "By alias": lambda found: sorted(found, key=lambda one: one.alias_order),
    "Most severe first": lambda found: sorted(found, key=lambda one: one.severity)[::-1],
    "Needs review first": lambda found: sorted(found, key=lambda one: one.needs_review)[::-1],
}


def results_of(organ_key: str) -> list[str]:
    """With no organ, those of all."""
    own = [name for key, names in RESULTS.items() if organ_key in ("", key) for name in names]
    return [*own, NO_TUMOUR, NO_RESULT]


def find_cases(store: Store, wanted: Filter, order: str = "Oldest first") -> list[str]:
    """Their ids."""
    words, result = folded(wanted.search).split(), folded(wanted.result)
    found = [
        one
        for one in _listings(store)
        if (one.needs_review or not wanted.needs_review)
        and (one.is_corrected or not wanted.corrected)
        and (not wanted.organ or wanted.organ in one.organs)
        and (not result or result in one.results)
        and all(word in one.words for word in words)
    ]
    return [one.case_id for one in ORDERS[order](found)]


def needs_review(report: SignOut) -> bool:
    """The model doubts something, or could give it no diagnosis, and nobody has given one."""
    return report.needs_review or any(
        not (row.values.diagnosis or row.item.is_busy or row.item.is_hidden)
        for row in report.reported
    )


def is_corrected(report: SignOut) -> bool:
    """On the map, or by a value in the report that is not the model's."""
    on_map = any(item.is_corrected for item in report.items)
    return on_map or any(row.differences.given for row in report.reported)


def _listings(store: Store) -> list[Listing]:
    """Oldest first."""
    kept = store.listings(RELEASE)
    revisions = {case_id: revision for case_id, revision, listing in kept if listing is None}
    made = {
        case.id: LISTINGS.dump_json([_listing(case, items)])[1:-1]
        for case, items in store.cases_with_items(list(revisions))
    }
    if made:
        with suppress(StorageError):  # On a full disk the list must show, to delete from it.
            store.keep_listings(RELEASE, [(key, revisions[key], one) for key, one in made.items()])
    texts = filter(None, (listing or made.get(case_id) for case_id, _, listing in kept))
    with store.reading():
        return LISTINGS.validate_json(b"[%b]" % b",".join(texts))


def _listing(case: Case, items: Sequence[Item]) -> Listing:
    reports = sign_outs(case, items)
    words = [case.id, case.alias, case.comment, *map(headline, reports)]
    words += [conclusion.text for conclusion in case.conclusions.values()]
    words += [row.site for report in reports for row in report.rows]
    words += [text for item in items for text in (item.original_name, item.notes)]
    results = [name for report in reports for name in _results(report)] or [NO_RESULT]
    return Listing(
        case_id=case.id,
        alias_order=re.sub(r"\d+", lambda number: number[0].zfill(12), folded(case.alias)),
        words=folded(" ".join(filter(None, words))),
        organs=[report.organ.key for report in reports],
        results=list(map(folded, results)),
        severity=list(max((report.severity for report in reports), default=(-1,))),
        needs_review=any(map(needs_review, reports)),
        is_corrected=any(map(is_corrected, reports)),
    )


def _results(report: SignOut) -> list[str]:
    totals = report.totals
    if totals.pattern and report.organ is BLADDER:
        return [BLADDER.pattern(totals.pattern).name]
    if totals.pattern and totals.is_tentative:
        return [POSSIBLE]
    if totals.pattern:
        groups = [f"Grade group {totals.highest.grade_group}"] if totals.highest else []
        return [CARCINOMA, *groups]
    if totals.worst in report.organ.other_opinions:
        return [DEFERRED]
    return [NO_TUMOUR if totals.count and not totals.unread else NO_RESULT]
