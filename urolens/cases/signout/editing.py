"""Change a report. Each change is to one value, so that two windows can fill in the same table."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import ValidationError

from urolens.cases.records import Case, Item
from urolens.cases.signout.entries import (
    ABSENT,
    HISTOLOGICAL_TYPES,
    PRESENT,
    Entry,
    Values,
    diagnoses,
    rank,
)
from urolens.cases.signout.row import Row, RowKey
from urolens.cases.signout.rows import rows_of_image
from urolens.cases.store import Store
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import PROSTATE, Organ

DETAILS = ("site", "remark", "role")
GRADE = {"diagnosis", "histological_type", "pattern_4_percent", "pattern_5_percent"}
"""What may still hold for a core that has gained or lost a fragment, as no length does."""

Value = str | float | None


def enter(store: Store, row: RowKey, name: str, value: Value, before: Value) -> None:
    """Set one of a row's values, findings or details, or with None take it back.

    `before` is what the window showed as the clinician's.
    """
    with _editing(store, row) as (stored, entry):
        require_unchanged(stored.name, own_values(stored).get(name), before, value)
        if value is not None and value not in _choices(stored.organ).get(name, [value]):
            raise UroLensError(f"“{value}” is not among the choices for {stored.name}.")
        if name in stored.organ.findings:
            findings = entry.findings | {name: str(value or "")}
            entry.findings = {finding: found for finding, found in findings.items() if found}
        elif name in DETAILS:
            setattr(entry, name, value or Entry.model_fields[name].default)
        else:
            entry.values = Values.model_validate(entry.values.given | {name: value})


def own_values(row: Row) -> dict[str, str | float]:
    """All that `enter` has set, by name."""
    details = {"site": row.site, "remark": row.entry.remark, "role": row.entry.role}
    said = {name: text for name, text in (details | row.findings).items() if text}
    return said | row.entry.values.given


def confirm(store: Store, row: RowKey, seen: Mapping[str, Value]) -> None:
    """Make the proposed values the clinician's own, if they are still those that were `seen`."""
    with _editing(store, row) as (stored, entry):
        if not stored.proposed.given.items() <= seen.items():
            raise UroLensError(
                f"The values of {stored.name} have changed. Check them, and confirm again."
            )
        entry.values = stored.proposed.over(entry.values)
        entry.accepted = stored.proposed.only(stored.model.given).over(entry.accepted)
        entry.accepted_under = entry.accepted_under if stored.outdated else stored.basis


def settle_outdated(store: Store, row: RowKey, keep: bool) -> None:
    """`keep` the values that a correction has overtaken, or give way to the new proposals."""
    with _editing(store, row) as (stored, entry):
        entry.accepted = entry.accepted.only(entry.accepted.given.keys() - stored.outdated)
        if not keep:
            entry.values = entry.values.only(entry.values.given.keys() - stored.outdated)


def answer_finding(store: Store, row: RowKey, finding: str, is_absent: bool) -> None:
    """Unless it is present there: absent, or else not assessed."""
    with _editing(store, row) as (stored, entry):
        if finding in stored.organ.findings and entry.findings.get(finding) != PRESENT:
            others = {name: found for name, found in entry.findings.items() if name != finding}
            entry.findings = others | ({finding: ABSENT} if is_absent else {})
            if not is_absent and stored.item.findings.get(finding) == ABSENT:
                del stored.item.findings[finding]


def settle_earlier(store: Store, row: RowKey, fragments: tuple[int, ...], keep: bool) -> None:
    """Discard what was entered under another grouping, or `keep` it. The worse diagnosis wins."""
    with _editing(store, row) as (stored, entry):
        for old in (one for one in stored.earlier if one.fragments == fragments):
            stored.item.entries.remove(old)
            if not keep:
                continue
            present = {name: found for name, found in old.findings.items() if found == PRESENT}
            entry.findings = entry.findings | present
            entry.site, entry.remark = entry.site or old.site, entry.remark or old.remark
            if rank(stored.organ, old.values.diagnosis) > rank(stored.organ, stored.own.diagnosis):
                measured = entry.values.only(Values.model_fields.keys() - GRADE)
                entry.values = old.values.only(GRADE).over(measured)


def give_overall_score(store: Store, case_id: str, value: str | None, before: str | None) -> None:
    """None goes back to the one that the rows add up to."""
    if value not in (None, *PROSTATE.scores):
        raise UroLensError(f"“{value}” is not a Gleason score.")
    with store.editing(Case, case_id) as case:
        require_unchanged("The overall score", case.overall_score or None, before, value)
        case.overall_score = value or ""


def find_row(item: Item, key: RowKey) -> Row:
    for row in rows_of_image(item):
        if row.key == key:
            return row
    raise UroLensError(f"The cores of {item.title} have been regrouped, so that was not saved.")


def require_unchanged(what: str, stored: Value, before: Value, after: Value) -> None:
    if stored not in (before, after):
        raise UroLensError(f"{what} was changed in another window, and shows that value now.")


def _choices(organ: Organ) -> dict[str, tuple[Value, ...]]:
    listed = {"diagnosis": (*diagnoses(organ),), "histological_type": (*HISTOLOGICAL_TYPES,)}
    return {**listed, **dict.fromkeys(organ.findings, (PRESENT, ABSENT))}


@contextmanager
def _editing(store: Store, key: RowKey) -> Iterator[tuple[Row, Entry]]:
    """The row as it is stored now, and a copy of its entry, whose changes are saved."""
    with store.editing(Item, key.item_id) as item:
        row = find_row(item, key)
        entry = row.entry.model_copy(deep=True)
        try:
            yield row, entry
        except ValidationError as error:
            problem = error.errors()[0]
            raise UroLensError(
                f"“{problem['input']}” was not saved for {row.name}. {problem['msg']}."
            ) from None
        _save(item, row, entry)


def _save(item: Item, row: Row, entry: Entry) -> None:
    entry.accepted = entry.accepted.only(
        dict(entry.accepted.given.items() & entry.values.given.items())
    )
    entry.accepted_under = entry.accepted_under if entry.accepted.given else ""
    diagnosis = entry.values.diagnosis or ""
    is_new = diagnosis != (row.entry.values.diagnosis or "")
    if entry.fragments:
        entry.blind_diagnosis = diagnosis if is_new and item.held_back else entry.blind_diagnosis
    else:  # The image's own opinion and findings are kept once, where its page has them too.
        if is_new:
            item.give_opinion(diagnosis)
        item.findings, entry.findings, entry.blind_diagnosis = entry.findings, {}, ""
        entry.values = entry.values.model_copy(update={"diagnosis": None})
    key = entry.fragments, entry.fragment_count
    item.entries = [one for one in item.entries if (one.fragments, one.fragment_count) != key]
    item.entries += [] if entry.is_blank else [entry]
