"""Values and totals in a pathologist's words."""

from collections.abc import Iterator, Mapping

from urolens.cases.signout.entries import INADEQUATE, PRESENT, Values, pattern_of, score_of
from urolens.cases.signout.sums import Totals
from urolens.cases.signout.totals import SignOut
from urolens.pipeline.organs import BLADDER, PROSTATE, Organ
from urolens.pipeline.prostate.gleason import PATTERN_NUMBERS, describe, describe_range
from urolens.pipeline.summary import Summary

HOT_SPOT = "0.785 mm²"
WORDS = {
    "benign": "Benign prostatic tissue",
    "Atypical": "Atypical glands, not diagnostic of carcinoma",
    "Needs immunohistochemistry": "Diagnosis deferred for immunohistochemistry",
    "non-tumour": "No tumour identified",
    "mild": "Nodular/trabecular growth pattern",
    "infiltrative": "Infiltrative growth pattern",
    INADEQUATE: INADEQUATE,
}
MODEL_WORDS = WORDS | {
    "benign": "No carcinoma detected in the assessed area",
    "non-tumour": "No tumour detected in the assessed area",
}
"""The model knows no PIN, atypia or mimic, so it cannot call tissue benign."""


def headline(sign_out: SignOut, totals: Totals | None = None) -> str:
    """The case in one line, by default as it stands. `authorship` goes wherever this does."""
    if totals is None and (summary := _lone_patch(sign_out)):
        return summary.headline
    own_overall, tie = (None, "") if totals else (sign_out.own_overall, _highest_tie(sign_out))
    organ, totals = sign_out.organ, totals or sign_out.totals
    tumour = "carcinoma" if organ is PROSTATE else "tumour"
    out_of = many(totals.count, totals.unit)
    if totals.pattern:
        where = f" in {totals.positive} of {out_of}" if totals.count > 1 else ""
        opening = f"Possible {tumour}" if totals.is_tentative else tumour.capitalize()
        grade = _grade(organ, totals, tie, are_own_buds=totals.buds == sign_out.own_totals.buds)
        line = f"{opening}{where}: {grade}" if where or organ is PROSTATE else capitalised(grade)
        overall = (own_overall,) if own_overall else totals.overall
        if len(overall) == 1 and overall[0] != totals.highest:
            line += f"; overall {overall[0]}"
    elif totals.worst in organ.other_opinions:
        line = WORDS[totals.worst]
    elif totals.count:
        line = f"No {tumour} detected" + (
            f" in {out_of}" if totals.count > 1 or totals.unread else ""
        )
    else:
        return (
            INADEQUATE if totals.worst == INADEQUATE and not totals.unread else "No diagnosis yet"
        )
    return line + (f"; {totals.unread} without a diagnosis" if totals.unread else "")


def differing_headline(sign_out: SignOut) -> str:
    """The model's own line, where the clinician's diagnoses have made the case's another."""
    model = sign_out.unentered
    if not (sign_out.has_own_diagnosis and model.totals.worst):
        return ""
    is_alike = headline(sign_out, model.totals) == headline(sign_out, sign_out.totals)
    return "" if is_alike else headline(model)


def authorship(sign_out: SignOut) -> str:
    rows = sign_out.reported
    if sign_out.is_confirmed:
        return "Confirmed by the pathologist"
    if own := sum(bool(row.own.diagnosis) for row in rows):
        if own == len(rows):
            return "Draft: the pathologist’s diagnoses, with details to confirm"
        return f"Draft: the pathologist has diagnosed {own} of {len(rows)}"
    if not (sign_out.totals.worst or sign_out.needs_review):
        reasons = dict.fromkeys(in_sentence(row.why_no_opinion) for row in rows)
        return f"Model: {', '.join(reasons)}" if rows else "Not reported"
    corrected = " with corrections" * any(item.is_corrected for item in sign_out.items)
    return f"Model’s opinion{corrected}, not confirmed" + " (uncertain)" * sign_out.needs_review


def describe_values(values: Values, *, is_own: bool) -> str:
    """Sentences on whichever of a row's values are given."""
    phrases = [
        _diagnosis(values, WORDS if is_own else MODEL_WORDS),
        describe_percents(values.pattern_4_percent, values.pattern_5_percent),
        describe_cores(values.positive_cores, values.cores),
        _lengths(values.tumour_mm, values.tissue_mm, values.tumour_with_gaps_mm),
        describe_areas(values.nodular_mm2, values.infiltrative_mm2),
        _buds(values.buds, is_own=is_own),
    ]
    return " ".join(map(sentence, filter(None, phrases)))


def describe_findings(findings: Mapping[str, str]) -> str:
    """Of one row. What is absent is said once, for the case."""
    present = [in_sentence(name) for name, found in findings.items() if found == PRESENT]
    return sentence(f"{_listed(present)} present") if present else ""


def describe_totals(organ: Organ, totals: Totals, *, is_own: bool) -> dict[str, str]:
    """By label, those that are known."""
    if not totals.count:
        return {}
    lines = {f"Positive {totals.unit}s": f"{totals.positive} of {totals.count}"}
    if totals.pattern and organ is BLADDER:
        lines["Worst growth pattern"] = organ.pattern(totals.pattern).name
        lines["Area"] = describe_areas(totals.nodular_mm2, totals.infiltrative_mm2)
        lines["Budding"] = _buds(totals.buds, is_own=is_own)
    elif totals.pattern:
        if totals.highest:
            lines["Highest score"] = describe(totals.highest)
        if (number := PATTERN_NUMBERS.get(totals.pattern, 0)) > max(totals.highest or [0]):
            lines["Highest pattern"] = f"Gleason pattern {number}"
        lines["Overall score"] = describe_range(totals.overall) if totals.overall else ""
        shares = describe_percents(totals.pattern_4_percent, totals.pattern_5_percent)
        lines["Of all tumour"] = shares
        if totals.tumour_mm:
            lines["Tumour length"] = describe_length(totals.tumour_mm, totals.tissue_mm)
        if totals.longest_tumour_mm and totals.positive > 1:
            lines["Longest in one core"] = f"{millimetres(totals.longest_tumour_mm)} mm"
    return {label: text for label, text in lines.items() if text}


def short_name(organ: Organ, diagnosis: str | None, *, is_own: bool) -> str:
    """For a table's cell."""
    if score := score_of(diagnosis):
        return f"{score}, GG {score.grade_group}"
    is_clear = diagnosis == organ.classes[0] and not is_own
    return "none detected" if is_clear else organ.opinion_name(diagnosis or "")


def millimetres(length_mm: float) -> str:
    """To 0.1 mm, unless the clinician was more exact."""
    return f"{length_mm:.1f}" if length_mm == round(length_mm, 1) else f"{length_mm:g}"


def sentence(phrase: str) -> str:
    return capitalised(phrase) + "." * (not phrase.endswith((".", "?", "!")))


def capitalised(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def in_sentence(name: str) -> str:
    return name[0].lower() + name[1:]


def _lone_patch(sign_out: SignOut) -> Summary | None:
    """The model's own words say more of one patch than a count does."""
    rows = sign_out.rows
    is_models = len(rows) == 1 and not (rows[0].item.is_slide or rows[0].own.diagnosis)
    return rows[0].item.shown_summary if is_models else None


def _highest_tie(sign_out: SignOut) -> str:
    """Of the patches with the highest pattern: a tie, unless another is surely as high."""
    pattern = sign_out.totals.pattern
    ties = [row.tie for row in sign_out.reported if row.values.diagnosis == pattern]
    higher = [tie for tie in ties if tie and int(tie[-1]) > PATTERN_NUMBERS.get(pattern, 0)]
    return max(higher, key=lambda tie: tie[-1]) if higher else min(ties, default="")


def _grade(organ: Organ, totals: Totals, tie: str, *, are_own_buds: bool) -> str:
    if organ is BLADDER:
        noun = "bud" if are_own_buds else "candidate bud"
        buds = "" if totals.buds is None else f", {many(totals.buds, noun)} in {HOT_SPOT}"
        return WORDS[totals.pattern].lower() + buds
    if totals.pattern not in PATTERN_NUMBERS:
        return "not graded"
    highest = "highest " * (totals.positive > 1)
    number, score = PATTERN_NUMBERS[totals.pattern], totals.highest
    if not score:
        return f"{highest}Gleason {tie or f'pattern {number}'}"
    return f"{highest}{describe(score)}" + f"; pattern {number} elsewhere" * (number > max(score))


def _diagnosis(values: Values, words: Mapping[str, str]) -> str:
    if pattern := pattern_of(PROSTATE, values.diagnosis):
        grade = PROSTATE.pattern(pattern).name if pattern in PATTERN_NUMBERS else "not graded"
        grade = describe(values.score) if values.score else grade
        return f"{values.histological_type or 'Carcinoma'}, {grade}"
    return words.get(values.diagnosis or "", "")


def describe_percents(four: int | None, five: int | None) -> str:
    shares = {4: four, 5: five}
    return _listed([f"{share}% pattern {number}" for number, share in shares.items() if share])


def describe_cores(positive: int | None, count: int | None) -> str:
    if positive:
        return (
            f"{positive} of {count} cores positive"
            if count
            else f"{many(positive, 'core')} positive"
        )
    return many(count, "core") if count and count > 1 else ""


def _lengths(tumour_mm: float | None, tissue_mm: float | None, with_gaps_mm: float | None) -> str:
    def parts() -> Iterator[str]:
        if tumour_mm is not None:
            yield f"tumour length {describe_length(tumour_mm, tissue_mm)}"
        elif tissue_mm is not None:
            yield f"tissue length {millimetres(tissue_mm)} mm"
        if with_gaps_mm is not None:
            yield f"tumour spans {millimetres(with_gaps_mm)} mm with benign gaps"

    return "; ".join(parts())


def describe_length(tumour_mm: float, tissue_mm: float | None) -> str:
    if not tissue_mm:
        return f"{millimetres(tumour_mm)} mm"
    share = tumour_mm / tissue_mm
    percent = "<1%" if share < 0.01 else f"{share:.0%}"
    return f"{millimetres(tumour_mm)} of {millimetres(tissue_mm)} mm ({percent})"


def describe_areas(nodular_mm2: float | None, infiltrative_mm2: float | None) -> str:
    areas = {"nodular/trabecular": nodular_mm2, "infiltrative": infiltrative_mm2}
    return ", ".join(f"{name} {mm2:.2f} mm²" for name, mm2 in areas.items() if mm2 is not None)


def _buds(count: int | None, *, is_own: bool) -> str:
    noun = "tumour bud" if is_own else "candidate bud"
    return "" if count is None else f"{many(count, noun)} in a hot spot of {HOT_SPOT}"


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def many(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
