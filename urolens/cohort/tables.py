"""Stored cases as one table. The dashboard, `urolens export` and the Python API all build it here.

An opinion that is held back stays out, and so do file names unless they are asked for.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

from urolens.batch import rows as results
from urolens.batch.rows import Row
from urolens.cases.records import NOT_ASSESSED, Case, Item
from urolens.cases.signout.sums import Totals
from urolens.cases.signout.totals import SignOut, sign_outs
from urolens.cases.signout.wording import authorship, headline
from urolens.cases.store import Store
from urolens.cohort.finding import is_corrected, needs_review
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import BLADDER, ORGANS, PROSTATE, Organ
from urolens.tables import ExplainedTable

RowKind = Literal["slide", "case", "field"]
Cases = Sequence[tuple[Case, list[Item]]]

OF_CASE = {
    "case": "The case's alias.",
    "case_id": "Its id, which stays when it is renamed.",
    "organ": "bladder or prostate.",
}
OF_IMAGE = OF_CASE | {
    "image": "The image's title in its case.",
    "file": "Its original name, which may identify a patient.",
}
SOURCES = {
    "model": "The model alone.",
    "corrected": "With the corrections made on the slide; the model's where there are none.",
}
REPORTED = {"reported": "Only what the pathologist has entered or confirmed in the report."}
TOTALS = {
    "diagnosis": "The most severe: a pattern, a Gleason score, or the pathologist's word.",
    "positive": "How many hold tumour.",
    "out_of": "How many have a diagnosis.",
    "unit": "What those two count: core, site, slide or image.",
    "without_diagnosis": "Rows of the report that have none, and are in no total.",
}
OWN_TOTALS = {
    PROSTATE: {
        "only_possible": "The model cannot tell whether any of this tumour is carcinoma.",
        "grade_group": "Of the highest score in a core.",
        "overall_score": "The Gleason score of all tumour; two where it lies between them.",
        "pattern_4_percent": "Of all tumour.",
        "pattern_5_percent": "Of all tumour.",
        "tumour_mm": "The length of carcinoma in all cores, without gaps.",
        "longest_tumour_mm": "The same, in the core with the most.",
        "tissue_mm": "The length of all cores.",
    },
    BLADDER: {
        "nodular_mm2": "The area of the nodular/trabecular pattern.",
        "infiltrative_mm2": "The area of the infiltrative pattern.",
        "hot_spot_buds": "In the hottest 0.785 mm² of any slide.",
    },
}


def cohort_table(
    store: Store,
    case_ids: Sequence[str],
    rows: RowKind,
    *,
    organ_key: str = "",
    file_names: bool = False,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> ExplainedTable:
    """With `organ_key`, only that organ's part of each case."""
    cases = [
        (case, [item for item in items if organ_key in ("", item.organ_key)])
        for case, items in store.cases_with_items(case_ids)
    ]
    if rows == "slide":
        table = _by_slide(cases)
    elif rows == "case":
        table = _by_case(cases)
    elif rows == "field":
        table = _by_field(store, cases, on_progress)
    else:
        raise UroLensError("A row is a slide, a case or a field.")
    meanings = {key: text for key, text in table.meanings.items() if file_names or key != "file"}
    return ExplainedTable(meanings, table.rows)


def _by_slide(cases: Cases) -> ExplainedTable:
    organs = _organs_in(cases)
    values = _joined(map(results.opinion_meanings, organs))
    values |= _joined(map(results.measure_meanings, organs))
    values |= {"reason": values.pop("reason"), "opinion": values.pop("opinion")}
    findings = [name for organ in organs for name in organ.findings]
    meanings = OF_IMAGE | {
        "kind": "patch or slide.",
        "stage": "done, or why there is no result: queued, waiting, running, stopped or held back.",
        "corrections": "What was corrected on the slide.",
        "own_opinion": "The pathologist's opinion on the whole image.",
        "blind_opinion": "The one given before the model's was shown.",
        **_side_by_side(values, SOURCES),
        **{_column(name): f"{name}, as entered for the whole image." for name in findings},
        "specimen": "The kind of specimen, which sets the rules of scoring.",
        "um_per_px": "The image's scale.",
        "scale_origin": "file, entered, measured or assumed. Lengths and areas rest on it.",
        "model": "The model that read the image.",
        "rules": "The version of the rules that scored it.",
    }
    return ExplainedTable(meanings, [_slide(case, one) for case, items in cases for one in items])


def _slide(case: Case, item: Item) -> Row:
    organ, geometry = item.organ, item.geometry
    row = _of_image(case, item) | {
        "stage": "held back" if item.is_hidden and item.stage == "done" else item.stage,
        "own_opinion": item.own_opinion,
        "blind_opinion": item.blind_opinion,
        **{_column(name): item.findings.get(name, NOT_ASSESSED) for name in organ.findings},
        "specimen": item.review.specimen or next(iter(organ.specimens), ""),
        "model": item.model and item.model.title,
    }
    if geometry:
        scale = geometry.scale
        row |= {"kind": geometry.kind, "um_per_px": scale.um_per_px, "scale_origin": scale.origin}
    if item.original and item.shown_summary:
        row |= {"corrections": "; ".join(item.review.describe()), "rules": item.original.rules}
        for source, summary in zip(SOURCES, (item.original, item.shown_summary), strict=True):
            row |= _from(source, results.summary_values(organ, summary))
    return row


def _by_case(cases: Cases) -> ExplainedTable:
    totals = TOTALS | _joined(OWN_TOTALS[organ] for organ in _organs_in(cases))
    meanings = OF_CASE | {
        "added": "The day on which the case was made.",
        "images": "How many it has of this organ. A case of both organs has two rows.",
        "result": "The case as it stands: the pathologist's values, and else the model's.",
        "result_by": "Whose that result is.",
        "needs_review": "Part of it is doubtful or has no result, and nobody has diagnosed it.",
        "corrected": "A slide was corrected, or the report differs from the model.",
        **_side_by_side(totals, SOURCES | REPORTED),
        "conclusion": "That of its latest meeting.",
    }
    reports = (report for case, items in cases for report in sign_outs(case, items))
    return ExplainedTable(meanings, list(map(_case, reports)))


def _case(report: SignOut) -> Row:
    case = report.case
    conclusions = [one.text for one in case.conclusions.values() if one.text.strip()]
    has_edits = any(item.corrected for item in report.items)
    row: Row = {
        "case": case.alias,
        "case_id": case.id,
        "organ": report.organ.key,
        "added": case.created.astimezone().date().isoformat(),
        "images": len(report.items),
        "result": headline(report),
        "result_by": authorship(report),
        "needs_review": needs_review(report),
        "corrected": is_corrected(report),
        "conclusion": conclusions[-1] if conclusions else "",
        **_from("model", _totals(report.uncorrected_totals if has_edits else report.model_totals)),
        **_from("corrected", _totals(report.model_totals)),
        **_from("reported", _totals(report.own_totals) if report.has_own_diagnosis else {}),
    }
    return row | ({"reported_overall_score": str(score)} if (score := report.own_overall) else {})


def _totals(totals: Totals) -> Row:
    if not totals.count:
        return {"diagnosis": totals.worst, "without_diagnosis": totals.unread}
    return {
        **vars(totals),
        "diagnosis": totals.worst,
        "out_of": totals.count,
        "without_diagnosis": totals.unread,
        "only_possible": totals.is_tentative if totals.pattern in PROSTATE.classes else None,
        "grade_group": totals.highest and totals.highest.grade_group,
        "overall_score": " to ".join(map(str, totals.overall)),
        "hot_spot_buds": totals.buds,
    }


def _by_field(
    store: Store, cases: Cases, on_progress: Callable[[int, int], None]
) -> ExplainedTable:
    from urolens.batch.trees import MEANINGS
    from urolens.cases.library import Library
    from urolens.cohort.trees import labelled_features

    images = [(case, item) for case, items in cases for item in items if item.organ.has_trees]
    total = sum(item.progress.total or 1 for _, item in images)
    library, rows = Library(store), []
    for case, item in images:
        for row in labelled_features(library, item):
            rows.append(_of_image(case, item) | row)
            on_progress(len(rows), total)
    meanings = OF_IMAGE | {
        "model_label": "The field's or the patch's pattern, by the model alone.",
        "corrected_label": "With corrections, or the pathologist's own opinion on a patch. "
        "Blank for a field that was left out.",
        "reason": "Why an image has no features.",
    }
    return ExplainedTable(meanings | MEANINGS, rows)


def _of_image(case: Case, item: Item) -> Row:
    values = case.alias, case.id, item.organ_key, item.title, item.original_name
    return dict(zip(OF_IMAGE, values, strict=True))


def _organs_in(cases: Cases) -> list[Organ]:
    keys = {item.organ_key for _, items in cases for item in items}
    return [organ for key, organ in ORGANS.items() if key in keys or not keys]


def _joined(parts: Iterable[Mapping[str, str]]) -> dict[str, str]:
    return {key: text for part in parts for key, text in part.items()}


def _side_by_side(meanings: Mapping[str, str], sources: Mapping[str, str]) -> dict[str, str]:
    pairs = ((key, source) for key in meanings for source in sources)
    return {f"{source}_{key}": f"{meanings[key]} {sources[source]}" for key, source in pairs}


def _from(source: str, values: Row) -> Row:
    return {f"{source}_{key}": value for key, value in values.items()}


def _column(name: str) -> str:
    return name.lower().replace(" ", "_").replace("-", "_")
