"""The report as text for a lab system. All that the clinician has not confirmed is in brackets."""

from collections.abc import Iterator, Sequence

from urolens.cases.records import NOT_ASSESSED
from urolens.cases.signout.entries import (
    ABSENT,
    INADEQUATE,
    PRESENT,
    Entry,
    pattern_of,
)
from urolens.cases.signout.row import Row, place_of
from urolens.cases.signout.rows import is_by_core
from urolens.cases.signout.sums import Part
from urolens.cases.signout.totals import SignOut
from urolens.cases.signout.wording import (
    authorship,
    describe_findings,
    describe_totals,
    describe_values,
    in_sentence,
    sentence,
    short_name,
)
from urolens.pipeline.organs import BLADDER, NEEDLE_BIOPSY
from urolens.pipeline.prostate.gleason import describe

NOT_IDENTIFIED = "Not identified"
COEXISTENT = "High-grade PIN"
"""The one finding that is sought in tissue without carcinoma too."""
OUTDATED = "A correction or a new scale has changed values that were confirmed before it."
PLAIN = str.maketrans({"µ": "u", "’": "'", "²": "2"})
"""Many a lab system takes ASCII alone. What the clinician typed is their affair."""


def plain_text(sign_outs: Sequence[SignOut]) -> str:
    """Of one case."""
    paragraphs = [paragraph for sign_out in sign_outs for paragraph in _paragraphs(sign_out)]
    if sign_outs and (comment := sign_outs[0].case.comment.strip()):
        paragraphs.append(f"COMMENT\n{comment}")
    differences = [line for sign_out in sign_outs for line in second_opinion(sign_out)]
    if any(row.model.diagnosis for sign_out in sign_outs for row in sign_out.reported):
        origin = "A UroLens model (research use only, not for diagnosis) gave a second opinion."
        paragraphs.append(" ".join([origin, *differences]))
    return "\n\n".join(paragraphs).translate(PLAIN) + "\n"


def specimen(sign_out: SignOut) -> str:
    if sign_out.organ is BLADDER:
        return "Bladder, cytokeratin stain"
    # A slide is scored as a needle biopsy unless told otherwise. Of a patch nothing is assumed.
    stated = (item.review.specimen or NEEDLE_BIOPSY * item.is_slide for item in sign_out.items)
    kinds = dict.fromkeys(filter(None, stated))
    names = ("needle biopsy" if kind == NEEDLE_BIOPSY else in_sentence(kind) for kind in kinds)
    return ", ".join(filter(None, [sign_out.organ.name, " and ".join(names)]))


def row_name(row: Row) -> str:
    return row.name + " (another level)" * (row.role == "repeat")


def row_text(row: Row) -> str:
    """First what is the clinician's, and then in brackets what is not."""
    proposed = describe_values(
        row.proposed.model_copy(update={"histological_type": None}), is_own=False
    )
    doubt = row.doubt and f", {row.doubt}"
    parts = [
        "" if row.values.diagnosis else f"[No diagnosis: {row.why_no_opinion.lower()}.]",
        describe_values(row.own, is_own=True),
        describe_findings(row.findings),
        row.entry.remark and sentence(row.entry.remark),
        proposed and f"[Model, not confirmed{doubt}: {proposed}]",
        *(f"[To check: {problem}]" for problem in row_problems(row)),
        *(f"[{earlier_text(row, entry)}]" for entry in row.earlier),
    ]
    return " ".join(filter(None, parts))


def row_problems(row: Row) -> list[str]:
    return row.contradictions + [OUTDATED] * bool(row.outdated)


def earlier_text(row: Row, entry: Entry) -> str:
    said = [
        describe_values(entry.values, is_own=True),
        describe_findings(entry.findings),
        entry.remark,
    ]
    name = entry.site or place_of(row.item, entry)
    opening = f"Entered for {name} when the cores were grouped otherwise."
    return " ".join(filter(None, [opening, *said]))


def summary_lines(sign_out: SignOut) -> dict[str, str]:
    """By label. One row has no totals to add to it."""
    return (total_lines(sign_out) if len(sign_out.reported) > 1 else {}) | finding_lines(sign_out)


def total_lines(sign_out: SignOut, unconfirmed: str = "{} [not confirmed]") -> dict[str, str]:
    """By label, each put in `unconfirmed` unless the clinician's values alone give it."""
    organ, totals, rows = sign_out.organ, sign_out.totals, sign_out.reported
    own = describe_totals(organ, sign_out.own_totals, is_own=True)
    in_own_words = describe_totals(organ, totals, is_own=True)
    is_diagnosed = all(row.own.diagnosis for row in rows if row.values.diagnosis)
    lines = {
        label: own[label]
        if is_diagnosed and own.get(label) == in_own_words[label]
        else unconfirmed.format(text)
        for label, text in describe_totals(organ, totals, is_own=False).items()
    }
    if totals.highest and len(rows) > 1:
        sites = _names([row for row in rows if Part(row, row.values).worst == str(totals.highest)])
        score = describe(totals.highest)
        lines["Highest score"] = lines["Highest score"].replace(score, f"{score} ({sites})")
    if sign_out.own_overall and len(rows) > 1:
        lines["Overall score"] = describe(sign_out.own_overall)
    if totals.unread:
        lines["Without a diagnosis"] = _names([row for row in rows if not row.values.diagnosis])
    return lines


def finding_answers(sign_out: SignOut) -> dict[str, str]:
    """Of those that apply: no invasion is sought where there is no carcinoma."""
    return {
        finding: answer
        for finding in sign_out.organ.findings
        if (answer := _answer(sign_out, finding)) != NOT_ASSESSED
        or rows_to_assess(sign_out, finding)
    }


def _answer(sign_out: SignOut, finding: str) -> str:
    """For the case: present and where, not identified, or not assessed."""
    present = [row.name for row in sign_out.reported if row.findings.get(finding) == PRESENT]
    present += [
        item.title
        for item in sign_out.items
        if item.findings.get(finding) == PRESENT and is_by_core(item)
    ]
    if present:
        return f"Present ({', '.join(dict.fromkeys(present))})"
    sought = rows_to_assess(sign_out, finding)
    absent = [row for row in sought if row.findings.get(finding) == ABSENT]
    if absent and len(absent) < len(sought):
        return f"{NOT_IDENTIFIED} in {_names(absent)}; otherwise not assessed"
    return NOT_IDENTIFIED if absent else NOT_ASSESSED


def rows_to_assess(sign_out: SignOut, finding: str) -> list[Row]:
    rows = [row for row in sign_out.reported if row.values.diagnosis != INADEQUATE]
    return [r for r in rows if finding == COEXISTENT or pattern_of(r.organ, r.values.diagnosis)]


def second_opinion(sign_out: SignOut) -> list[str]:
    """Where the model's diagnosis is not the clinician's."""
    differing = [
        f"{row.name} ({short_name(row.organ, row.model.diagnosis, is_own=False)})"
        for row in sign_out.reported
        if row.differences.diagnosis
    ]
    return [f"It differed on: {'; '.join(differing)}."] if differing else []


def _paragraphs(sign_out: SignOut) -> Iterator[str]:
    draft = "" if sign_out.is_confirmed else f"\n[{authorship(sign_out)}]"
    yield specimen(sign_out).upper() + draft
    rows = sign_out.reported
    yield "\n".join(f"{n}. {row_name(row)}: {row_text(row)}" for n, row in enumerate(rows, 1))
    summary = [f"{label}: {text}" for label, text in summary_lines(sign_out).items()]
    if notes := [*summary, *remarks(sign_out)]:
        yield "\n".join(["SUMMARY", *notes])


def remarks(sign_out: SignOut) -> Iterator[str]:
    """How the measurements are to be read."""
    rows = sign_out.reported
    if any(row.values.tumour_mm for row in rows):
        yield "Tumour lengths leave out benign gaps."
    counted = [row for row in rows if row.values.buds and row.values.buds == row.model.buds]
    summary = counted[0].item.summary if counted else None
    if summary and (rule := summary.facts.get("A candidate bud")):
        yield f"Counted as a bud: {in_sentence(rule)}."
    sizes = {"tumour_mm", "tissue_mm", "nodular_mm2", "infiltrative_mm2", "buds"}
    if any(row.item.has_assumed_scale and sizes & row.values.given.keys() for row in rows):
        yield "Lengths and areas rest on an assumed scale."


def finding_lines(sign_out: SignOut) -> dict[str, str]:
    answers = finding_answers(sign_out)
    lines = {
        name: text for name, text in answers.items() if text not in (NOT_IDENTIFIED, NOT_ASSESSED)
    }
    for answer in (NOT_IDENTIFIED, NOT_ASSESSED):
        if names := [in_sentence(name) for name, text in answers.items() if text == answer]:
            lines[answer] = ", ".join(names)
    return lines


def _names(rows: Sequence[Row]) -> str:
    names = list(dict.fromkeys(row.name for row in rows))
    separator = "; " if any("," in name for name in names) else ", "
    return separator.join(names) if len(names) <= 6 else f"{len(names)} sites"
