"""The page that opens a case's papers: the clinician's report, and what meetings concluded."""

from collections.abc import Callable, Iterator, Sequence

from urolens.cases.conclusions import conclusions_for
from urolens.cases.records import Case, Item, Meeting
from urolens.cases.signout import text, wording
from urolens.cases.signout.entries import PRESENT, Values
from urolens.cases.signout.row import Row
from urolens.cases.signout.totals import SignOut, sign_outs
from urolens.reports.outline import FrontPage, Grid, Line, Passage

BRACKETS = "Values in [brackets] are not confirmed: they rest on the model."
MOST_UNREAD_PATCHES = 12
MEASURES: dict[str, Callable[[Values], str]] = {
    "Of the tumour": lambda v: wording.describe_percents(v.pattern_4_percent, v.pattern_5_percent),
    "Cores": lambda v: wording.describe_cores(v.positive_cores, v.cores),
    "Tumour length": lambda v: _length(v),
    "Area": lambda v: wording.describe_areas(v.nodular_mm2, v.infiltrative_mm2),
    f"Buds in {wording.HOT_SPOT}": lambda v: "" if v.buds is None else wording.many(v.buds, "bud"),
}


def front_pages(case: Case, items: Sequence[Item], meeting: Meeting | None) -> list[FrontPage]:
    """One for each organ. The first holds what is said of the whole case."""
    reports = [] if case.is_lab_check else sign_outs(case, items)
    pages = list(map(_front_page, reports))
    said = [Passage.of("Comment", case.comment)] if case.comment.strip() else []
    said += [
        Passage.of(f"Conclusion: {conclusion.occasion}", conclusion.text)
        for conclusion in conclusions_for(case, meeting)
    ]
    if said:
        pages = pages or [FrontPage()]
        pages[0].cards += said
    return pages


def case_result(case: Case, items: Sequence[Item]) -> tuple[str, str]:
    """For a meeting's table: the result, and whose it is."""
    reports = [] if case.is_lab_check else sign_outs(case, items)
    results, authors = map(wording.headline, reports), map(wording.authorship, reports)
    return "\n".join(results) or "–", "\n".join(authors) or "–"


def _front_page(report: SignOut) -> FrontPage:
    model = wording.differing_headline(report)
    totals = text.total_lines(report, "[{}]") if len(report.reported) > 1 else {}
    if kind := _sole_type(report):
        totals = {"Type": kind} | totals
    titled = {"Totals": totals, "Findings": text.finding_lines(report)}
    return FrontPage(
        heading=f"{text.specimen(report)} · {wording.authorship(report)}",
        headline=wording.headline(report),
        second_opinion=model and f"The model’s opinion: {model}",
        table=_table(report),
        cards=[
            Passage(title=title, lines=[Line(label=name, text=one) for name, one in lines.items()])
            for title, lines in titled.items()
            if lines
        ],
    )


def _table(report: SignOut) -> Grid | None:
    """Without its empty columns. A batch that nobody has read has its list of images instead."""
    rows = report.reported
    is_batch = not any(row.item.is_slide or not row.entry.is_blank for row in rows)
    if not rows or (is_batch and len(rows) > MOST_UNREAD_PATCHES):
        return None
    cells = [dict(_cells(row)) for row in rows]
    columns = [name for name in cells[0] if any(row[name] for row in cells)]
    if _sole_type(report):
        columns.remove("Type")
    is_draft = any(row.proposed.given for row in rows)
    notes = [BRACKETS] * is_draft + ["GG: grade group."] * bool(report.totals.highest)
    return Grid(
        title="",
        columns=columns,
        rows=[[wording.capitalised(row[name]) or "–" for name in columns] for row in cells],
        note=" ".join([*notes, *text.remarks(report)]),
    )


def _sole_type(report: SignOut) -> str | None:
    """Where several cores have the same, it is said once."""
    kinds = {row.own.histological_type for row in report.reported if row.values.histological_type}
    return kinds.pop() if len(kinds) == 1 and len(report.reported) > 1 else None


def _cells(row: Row) -> Iterator[tuple[str, str]]:
    def diagnosis(values: Values) -> str:
        return wording.short_name(row.organ, values.diagnosis, is_own=bool(row.own.diagnosis))

    def marked(describe: Callable[[Values], str]) -> str:
        said = describe(row.values)
        return said if said == describe(row.own) else f"[{said}]"

    yield "Site", text.row_name(row)
    yield "Diagnosis", marked(diagnosis) or "None yet"
    yield "Type", row.own.histological_type or ""
    yield from ((name, marked(describe)) for name, describe in MEASURES.items())
    findings = [name for name, found in row.findings.items() if found == PRESENT]
    remarks = [row.entry.remark, *(f"To check: {problem}" for problem in text.row_problems(row))]
    remarks += [text.earlier_text(row, entry) for entry in row.earlier]
    yield "Findings", "; ".join(filter(None, findings + remarks))
    yield "Model", _of_model(row)


def _of_model(row: Row) -> str:
    """Its values, where the clinician's are others."""
    if not row.own.diagnosis or not row.model.diagnosis:
        return row.why_no_opinion or row.doubt
    if row.differences.diagnosis:
        return wording.short_name(row.organ, row.model.diagnosis, is_own=False)
    differing = [
        describe(row.model)
        for describe in MEASURES.values()
        if describe(row.differences.over(row.values)) != describe(row.values)
    ]
    return "; ".join(filter(None, differing)) or "Agrees"


def _length(values: Values) -> str:
    if values.tumour_mm is None:
        return ""
    gaps_mm = values.tumour_with_gaps_mm
    gaps = f"; {wording.millimetres(gaps_mm)} mm with gaps" if gaps_mm else ""
    return wording.describe_length(values.tumour_mm, values.tissue_mm).replace(" of ", "/") + gaps
