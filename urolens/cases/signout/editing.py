"""Change a report. Each change is to one value, so that two windows can fill in the same table."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from urolens.cases.records import Item
from urolens.cases.signout.entries import (
    ABSENT,
    HISTOLOGICAL_TYPES,
    PRESENT,
    Entry,
    Values,
    diagnoses,
)
from urolens.cases.signout.rows import Row, rows_of_image
from urolens.cases.store import Store
from urolens.pipeline.errors import UroLensError

REGROUPED = "The cores of this slide have changed in another window. Nothing was saved."
Value = str | float | None


def enter(
    store: Store, item_id: str, fragments: Sequence[int], name: str, value: Value, before: Value
) -> None:
    """Set one of a row's values, findings or details, or with None take it back.

    `before` is what the window showed as the clinician's.
    """
    with _editing(store, item_id, fragments) as (row, entry):
        stored = own_value(row, name)
        if stored not in (before, value):
            raise UroLensError(
                f"{row.name} was changed in another window, and shows that value now."
            )
        if name in row.organ.findings:
            entry.findings = {
                k: v for k, v in (entry.findings | {name: str(value or "")}).items() if v
            }
        elif name in Values.model_fields:
            entry.values = Values.model_validate(entry.values.given | {name: value})
        else:
            setattr(entry, name, value or (None if name == "role" else ""))


def own_value(row: Row, name: str) -> Value:
    details = {"site": row.site, "remark": row.entry.remark, "role": row.entry.role}
    said = {key: text for key, text in (details | row.findings).items() if text}
    return (said | row.entry.values.given).get(name)


def confirm(
    store: Store, item_id: str, fragments: Sequence[int], seen: Mapping[str, Value]
) -> None:
    """Make the proposed values the clinician's own, if they are still those that were `seen`."""
    with _editing(store, item_id, fragments) as (row, entry):
        if not row.proposed.given.items() <= seen.items():
            raise UroLensError(
                f"The values of {row.name} have changed. Check them, and confirm again."
            )
        entry.values = row.proposed.over(entry.values)


def answer_finding(store: Store, rows: Sequence[Row], finding: str, *, is_absent: bool) -> None:
    """For all of `rows` in which it is not present: absent, or else not assessed."""
    for shown in rows:
        with _editing(store, shown.item.id, shown.entry.fragments) as (row, entry):
            if entry.findings.get(finding) != PRESENT:
                others = {name: found for name, found in entry.findings.items() if name != finding}
                entry.findings = others | ({finding: ABSENT} if is_absent else {})
                if not is_absent and row.item.findings.get(finding) == ABSENT:
                    del row.item.findings[finding]


def settle_earlier(
    store: Store, item_id: str, fragments: Sequence[int], earlier: Sequence[int], *, keep: bool
) -> None:
    """Discard what was entered under another grouping, or `keep` it to fill this row's gaps."""
    with _editing(store, item_id, fragments) as (row, entry):
        for old in (one for one in row.earlier if one.fragments == tuple(earlier)):
            row.item.entries.remove(old)
            if keep:
                present = {name: found for name, found in old.findings.items() if found == PRESENT}
                entry.findings = old.findings | entry.findings | present
                entry.values = entry.values.over(old.values)
                entry.site, entry.remark = entry.site or old.site, entry.remark or old.remark


def check_entry(item: Item, entry: Entry) -> None:
    """Raises ValueError for a word that no report holds."""
    values = entry.values
    if values.diagnosis not in (None, *diagnoses(item.organ)) or values.histological_type not in (
        None,
        *HISTOLOGICAL_TYPES,
    ):
        raise ValueError(values)


@contextmanager
def _editing(store: Store, item_id: str, fragments: Sequence[int]) -> Iterator[tuple[Row, Entry]]:
    """The row as it is stored now, and a copy of its entry, whose changes are saved."""
    with store.editing(Item, item_id) as item:
        row = next((r for r in rows_of_image(item) if r.entry.fragments == tuple(fragments)), None)
        if row is None:
            raise UroLensError(REGROUPED)
        entry = row.entry.model_copy(deep=True)
        try:
            yield row, entry
            check_entry(item, entry)
        except ValueError:
            raise UroLensError(
                f"That value is out of range, so {row.name} keeps its last."
            ) from None
        _save(item, row, entry)


def _save(item: Item, row: Row, entry: Entry) -> None:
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
