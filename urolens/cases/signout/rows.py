"""Which rows an image has in the report, and which entries belong to each."""

from collections.abc import Sequence
from functools import partial

from urolens.cases.records import NOT_ASSESSED, Item
from urolens.cases.signout.entries import (
    PRESENT,
    Entry,
    Values,
    diagnoses,
    rank,
)
from urolens.cases.signout.proposals import propose_for_cores, propose_for_image
from urolens.cases.signout.row import Row
from urolens.pipeline.summary import CoreScore


def rows_of(items: Sequence[Item]) -> list[Row]:
    """For images of one organ. Beside slides, a patch is a row only once something is entered."""
    has_slides = any(item.is_slide for item in items)
    return [
        row
        for item in items
        if not (has_slides and item.geometry and not item.is_slide and _whole(item).is_blank)
        for row in rows_of_image(item)
    ]


def rows_of_image(item: Item) -> list[Row]:
    cores, summary = cores_of(item), item.shown_summary
    apart = [entry for entry in item.entries if entry.fragments]
    count = sum(len(core.fragments) for core in cores)
    if not is_by_core(item):
        earlier = [entry for entry in apart if _needs_settling(entry, count)]
        model = propose_for_image(item, summary) if summary and summary.has_opinion else Values()
        return [Row(item, _whole(item), model, cores[0] if len(cores) == 1 else None, (*earlier,))]
    stored = {(entry.fragments, entry.fragment_count): entry for entry in apart}
    keys = [(tuple(core.fragments), count) for core in cores]
    entries = [stored.pop(key, Entry(fragments=key[0], fragment_count=count)) for key in keys]
    rows, left = [], [entry for entry in stored.values() if _needs_settling(entry, count)]
    for core, entry in zip(cores, entries, strict=True):
        # Each is shown once: at the first core that shares a fragment, or else at the last.
        earlier = [e for e in left if core is cores[-1] or {*e.fragments} & {*core.fragments}]
        left = [e for e in left if e not in earlier]
        model = propose_for_cores([core], core.label) if summary else Values()
        rows.append(Row(item, entry, model, core, (*earlier,)))
    return rows


def cores_of(item: Item) -> list[CoreScore]:
    """In the order of their fragments. Of a held-back slide, show no more than the grouping."""
    return sorted(item.summary.core_scores if item.summary else [], key=lambda c: c.fragments)


def is_by_core(item: Item) -> bool:
    """A slide of several cores has a row for each, unless it was reported as a whole."""
    if len(cores_of(item)) < 2 or item.reported_by == "slide":
        return False
    whole = _whole(item)
    has_cores = item.reported_by == "core" or any(entry.fragments for entry in item.entries)
    return has_cores or not (whole.values.given or whole.site or whole.remark or whole.role)


def _needs_settling(entry: Entry, fragment_count: int) -> bool:
    """A mere name waits unseen, in case its fragments are parted again."""
    is_said = entry.values.given or PRESENT in entry.findings.values() or entry.remark
    return bool(is_said or (entry.site and entry.fragment_count != fragment_count))


def _whole(item: Item) -> Entry:
    stored = next((entry for entry in item.entries if not entry.fragments), Entry())
    diagnosis = item.own_opinion if item.own_opinion in diagnoses(item.organ) else None
    values = stored.values.model_copy(update={"diagnosis": diagnosis})
    findings = {name: found for name, found in item.findings.items() if found != NOT_ASSESSED}
    own = {"values": values, "findings": findings, "blind_diagnosis": item.blind_opinion}
    return stored.model_copy(update=own)


def is_read(item: Item) -> bool:
    """The clinician has given a diagnosis for all of it that is reported."""
    rows = rows_of_image(item)
    return all(row.own.diagnosis or row.role == "omitted" for row in rows)


def own_diagnosis(item: Item) -> str:
    """The most severe that the clinician has given on it, or nothing."""
    given = [row.own.diagnosis for row in rows_of_image(item) if row.own.diagnosis]
    return max(given, key=partial(rank, item.organ), default=item.own_opinion)
