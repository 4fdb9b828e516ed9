"""A case's report as static/report draws it. Nothing of a held-back opinion is in it."""

from collections.abc import Iterator, Sequence
from typing import Any

from urolens.cases.records import Case
from urolens.cases.results import load_layout
from urolens.cases.signout import text, wording
from urolens.cases.signout.editing import own_values
from urolens.cases.signout.entries import HISTOLOGICAL_TYPES, PRESENT
from urolens.cases.signout.row import Row
from urolens.cases.signout.rows import cores_of
from urolens.cases.signout.totals import SignOut, sign_outs
from urolens.cases.store import Store
from urolens.pipeline.fields import Layout
from urolens.pipeline.organs import Organ
from urolens.pipeline.prostate.gleason import describe_range
from urolens.server.urls import api_url

Json = dict[str, Any]
Button = tuple[str, str, Json]
"""Its label, and the name and details of the edit that it makes to its row."""

MOST_ROWS = 300
"""More than any biopsy has. A batch of patches may have thousands, and is read in its gallery."""
HEADINGS = {
    "diagnosis": "Diagnosis",
    "histological_type": "Type",
    "pattern_4_percent": "Pattern 4 (%)",
    "pattern_5_percent": "Pattern 5 (%)",
    "positive_cores": "Positive cores",
    "cores": "Cores",
    "tumour_mm": "Tumour (mm)",
    "tumour_with_gaps_mm": "With gaps (mm)",
    "tissue_mm": "Tissue (mm)",
    "nodular_mm2": "Nodular/trabecular (mm²)",
    "infiltrative_mm2": "Infiltrative (mm²)",
    "buds": f"Buds in {wording.HOT_SPOT}",
}


def describe_form(store: Store, case_id: str) -> Json:
    case, items = store.get(Case, case_id), store.items(case_id)
    reports = sign_outs(case, items)
    return {
        "headings": HEADINGS,
        "reports": [_describe_report(store, report) for report in reports],
        "text": text.plain_text(reports),
        "is_draft": not all(report.is_confirmed for report in reports),
        "is_busy": any(item.is_busy for item in items),
    }


def _describe_report(store: Store, report: SignOut) -> Json:
    rows = report.rows[:MOST_ROWS]
    parted = {row.item.id: row.item for row in rows if row.entry.fragments}
    layouts = {item_id: load_layout(store, item) for item_id, item in parted.items()}
    asked = {name for row in rows for name in row.asked}
    if "histological_type" in asked and any(row.item.is_slide for row in rows):
        asked.add("pattern_4_percent")  # Else the columns would move as a score is chosen.
    if all(row.core and not row.values.cores for row in rows):
        asked.discard("cores")
    return {
        "case_id": report.case.id,
        "organ": report.organ.key,
        "specimen": text.specimen(report),
        "headline": wording.headline(report),
        "authorship": wording.authorship(report),
        "is_confirmed": report.is_confirmed,
        "colour": report.colour,
        "model_headline": wording.differing_headline(report),
        "columns": [name for name in HEADINGS if name in asked],
        "rows": [
            _describe_row(row, above, layouts.get(row.item.id))
            for above, row in zip([None, *rows], rows, strict=False)
        ],
        "rows_left_out": len(report.rows) - len(rows),
        "totals": text.total_lines(report, "[{}]"),
        "remarks": list(text.remarks(report)),
        "overall": _describe_overall(report),
        "findings": list(_describe_findings(report)),
    }


def _describe_row(row: Row, above: Row | None, layout: Layout | None) -> Json:
    item, model = row.item, row.differences.given
    if row.differences.diagnosis:
        model["diagnosis"] = wording.short_name(row.organ, row.model.diagnosis, is_own=False)
    elif row.why_no_opinion:
        model["diagnosis"] = wording.in_sentence(row.why_no_opinion)
    elif row.doubt:
        model["diagnosis"] = row.doubt
    is_drawn = item.geometry and item.stage == "done"
    return {
        "key": row.key,
        "name": row.name,
        "place": row.place,
        "file": item.original_name,
        "thumbnail": api_url(f"items/{item.id}/thumbnail.jpg") if is_drawn else "",
        "size": item.geometry and item.geometry.extent[2:],
        "box": layout and _box_um(layout, row.entry.fragments),
        "asked": row.asked,
        "own": own_values(row),
        "proposed": row.proposed.given,
        "model": model,
        "choices": {
            "diagnosis": _named(row.organ, row.possible_diagnoses),
            "histological_type": list(HISTOLOGICAL_TYPES.items()),
        },
        "findings": row.organ.findings,
        "role": row.role,
        "is_confirmed": row.is_confirmed,
        "problems": row.contradictions,
        "notes": list(_notes(row, above)),
        "questions": list(_questions(row)),
        "regroupings": list(_regroupings(row, above)),
    }


def _named(organ: Organ, diagnoses: Sequence[str]) -> list[tuple[str, str]]:
    return [(key, wording.short_name(organ, key, is_own=True)) for key in diagnoses]


def _notes(row: Row, above: Row | None) -> Iterator[str]:
    item = row.item
    if row.entry.fragments and item.own_opinion and not (above and above.item.id == item.id):
        opinion = row.organ.opinion_name(item.own_opinion)
        yield f"For all of {item.title} you recorded {opinion}. Its cores count in place of that."
    if (blind := row.entry.blind_diagnosis) not in ("", row.own.diagnosis):
        yield f"Before the model’s opinion was shown: {row.organ.opinion_name(blind)}."


def _questions(row: Row) -> Iterator[tuple[str, list[Button]]]:
    for entry in row.earlier:
        answers = {"Use it here": True, "Discard": False}
        yield (
            text.earlier_text(row, entry),
            _answers("settle_earlier", answers, fragments=entry.fragments),
        )
    if row.outdated:
        answers = {"Keep mine": True, "Propose the new ones": False}
        yield text.OUTDATED, _answers("settle_outdated", answers)


def _answers(edit: str, keeps: dict[str, bool], **details: object) -> list[Button]:
    return [(label, edit, {"keep": keep, **details}) for label, keep in keeps.items()]


def _regroupings(row: Row, above: Row | None) -> Iterator[Button]:
    if row.entry.fragments and above and above.item.id == row.item.id:
        yield "Join to the core above", "join", {"above": above.key}
    if row.core and len(row.core.fragments) > 1:
        yield "Split into its fragments", "split", {}
    if row.entry.fragments:
        yield "One row for the whole slide", "report_by", {"is_by_core": False}
    elif len(cores_of(row.item)) > 1:
        yield "A row for each core", "report_by", {"is_by_core": True}


def _box_um(layout: Layout, fragments: Sequence[int]) -> list[float] | None:
    cells = layout.cells[[number in fragments for number in layout.fragments.tolist()]]
    if not len(cells):
        return None
    first, past = cells.min(axis=0), cells.max(axis=0) + 1
    return [*(first * layout.field_um).tolist(), *((past - first) * layout.field_um).tolist()]


def _describe_overall(report: SignOut) -> Json | None:
    totals = report.totals
    if not totals.highest or len(report.reported) < 2:
        return None
    return {
        "own": report.case.overall_score or None,
        "calculated": describe_range(totals.overall) if totals.overall else "",
        "choices": _named(report.organ, report.organ.scores),
    }


def _describe_findings(report: SignOut) -> Iterator[Json]:
    for finding, answer in text.finding_answers(report).items():
        yield {
            "name": finding,
            "answer": answer,
            "is_present": answer.startswith(PRESENT),
            "rows": [row.key for row in text.rows_to_assess(report, finding)],
        }
