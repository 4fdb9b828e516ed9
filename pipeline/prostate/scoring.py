"""The summary of a prostate slide: the carcinoma call, then score, shares and length, by core."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add

import numpy as np

from urolens.pipeline.arrays import Floats
from urolens.pipeline.fields import DOUBTS, State
from urolens.pipeline.organs import NEEDLE_BIOPSY, PROSTATE
from urolens.pipeline.prostate.carcinoma import OPENINGS
from urolens.pipeline.prostate.cores import Areas, JudgedCore, judge_cores, other_scores
from urolens.pipeline.prostate.gleason import (
    PATTERN_NUMBERS,
    Score,
    describe,
    describe_range,
    gleason_score,
    severity,
)
from urolens.pipeline.prostate.lengths import Lengths
from urolens.pipeline.review import Reviewed
from urolens.pipeline.summary import CarcinomaCall, CoreScore, DecidingField, Summary, percent
from urolens.pipeline.support import (
    DECIDING_PER_KIND,
    DECIDING_TO_REVIEW,
    coverage_doubts,
    least_clear_fields,
    not_assessed,
)


def summarise_slide(reviewed: Reviewed) -> Summary:
    is_biopsy = reviewed.review.specimen in ("", NEEDLE_BIOPSY)
    cores = judge_cores(reviewed, with_lengths=is_biopsy)
    totalled = _totalled(cores)
    areas = reduce(add, (core.areas for core in totalled))
    score, scored_mm2 = areas.score, _by_class(areas.scored)
    others = other_scores(reviewed, areas)
    to_review = sum((core.areas.score_changing for core in cores), np.zeros_like(areas.mapped))
    highest = max((core.areas.score for core in cores), key=severity)

    reasons = coverage_doubts(reviewed)
    is_suspicious = any(core.is_suspicious for core in cores)
    call = _call(reviewed, areas, is_doubted=bool(reasons) or is_suspicious)
    reasons += _core_doubts(cores) + _pattern_doubts(reviewed, areas)
    if others:
        named = " or ".join(map(str, sorted(others, key=severity)))
        reasons.append(f"Where the model is unsure, its second choice would give {named}.")
    if score and highest and max(highest) > max(score):
        reasons.append(f"A repeated level scores {highest}, with a pattern that the totals lack.")
    if score:
        finding = describe_range([score, *others]) if is_biopsy else f"highest pattern {max(score)}"
    elif to_review.any():
        finding = "a focus needs review" if is_suspicious else "only specks, which need review"
    else:
        finding = "none detected in the assessed area"
    summary = Summary(
        status="uncertain" if reasons else "graded",
        label=str(score or "benign"),
        headline=f"{OPENINGS[call]}{'; if so,' if score and call != 'likely' else ':'} {finding}",
        carcinoma=call,
        carcinoma_probability=max(core.carcinoma for core in cores),
        pattern=f"G{max(score)}" if score else "benign",
        reasons=reasons,
        areas_mm2=_by_class(areas.mapped),
        not_assessed=not_assessed(reviewed),
        deciding=_deciding(reviewed, areas, to_review, others) or least_clear_fields(reviewed),
    )
    if others and is_biopsy:
        summary.facts["Likeliest score"] = describe(score)
    summary.facts |= _facts(summary, areas, totalled)
    if score:
        summary.numbers["pattern_4_share"] = scored_mm2["G4"] / sum(scored_mm2.values())
    if is_biopsy:
        _add_cores(summary, cores, totalled, areas)
    elif score:
        summary.label = summary.pattern
        summary.facts["Gleason score"] = "Not given: its rules are for untreated needle biopsies"
    return summary


def _totalled(cores: Sequence[JudgedCore]) -> list[JudgedCore]:
    """Repeated levels stay out, unless they alone show carcinoma and so stand for their site."""
    originals = [core for core in cores if not core.core.repeat] or list(cores)
    if any(core.areas.score for core in originals):
        return originals
    positive = {core.core.site: core for core in cores if core.areas.score}
    return [core for core in originals if core.core.site not in positive] + [*positive.values()]


def _call(reviewed: Reviewed, areas: Areas, *, is_doubted: bool) -> CarcinomaCall:
    if not areas.score:
        return "cannot tell" if is_doubted else "unlikely"
    in_doubt_mm2 = areas.scored[np.isin(reviewed.states, list(DOUBTS))].sum()
    is_familiar = in_doubt_mm2 <= areas.scored.sum() / 2 or areas.corrected.any()
    return "likely" if is_familiar else "cannot tell"


def _core_doubts(cores: Sequence[JudgedCore]) -> list[str]:
    """A line for each pattern, with the cores whose score it would change."""
    doubts = []
    for index, pattern in enumerate(PROSTATE.patterns):
        areas_mm2 = [(c.core.site, c.areas.score_changing[:, index].sum()) for c in cores]
        if sites := [site for site, area_mm2 in areas_mm2 if area_mm2]:
            named = ", ".join(sites) if len(sites) <= 3 else f"{len(sites)} cores"
            doubts.append(
                f"{pattern.name} in {sum(area for _, area in areas_mm2):.2f} mm² is too scattered "
                "or too doubtful to count, but would change the "
                f"{f'result of {named}' if len(cores) > 1 else 'result'}: review those fields."
            )
    return doubts


def _pattern_doubts(reviewed: Reviewed, areas: Areas) -> list[str]:
    deciding_mm2 = areas.scored if areas.score else areas.mapped
    unsure = reviewed.states != State.GRADED
    if (
        share := (deciding_mm2 - areas.corrected)[unsure].sum() / max(deciding_mm2.sum(), 1e-9)
    ) > 0.5:
        return [f"The model is unsure of the pattern in {share:.0%} of the deciding area."]
    if areas.score:
        worst = PROSTATE.classes.index(f"G{max(areas.score)}")
        if not ((~unsure & (reviewed.labels == worst)).any() or areas.corrected[:, worst].any()):
            name = PROSTATE.patterns[worst].name
            return [f"{name} enters the result, but the model is sure of none of its fields."]
    return []


def _deciding(
    reviewed: Reviewed,
    areas: Areas,
    to_review: Floats,
    others: Mapping[Score, Mapping[int, list[int]]],
) -> list[DecidingField]:
    """The surest fields of each pattern in the result, worst first, then what could change it."""
    found: dict[int, DecidingField] = {}

    def offer(fields: Sequence[int], index: int, why: str) -> None:
        pattern = PROSTATE.patterns[index]
        for field in fields:
            deciding = DecidingField(index=field, why=why.format(pattern.name), pattern=pattern.key)
            found.setdefault(field, deciding)

    review_count = DECIDING_PER_KIND if areas.score else DECIDING_TO_REVIEW
    kinds = (
        (areas.scored, "{}, in the result", DECIDING_PER_KIND),
        (to_review, "{}, would change the result", review_count),
    )
    for areas_mm2, why, count in kinds:
        for index in range(len(PROSTATE.patterns) - 1, 0, -1):
            weights = reviewed.probabilities[:, index] * np.sqrt(areas_mm2[:, index].clip(0))
            # A field that a neighbour's focus only brushes has little to show.
            fields = np.flatnonzero(areas_mm2[:, index] > areas_mm2[:, index].max() / 8)
            weights[np.isin(reviewed.states, list(DOUBTS))] -= 1  # Sure as it seems, it comes last.
            offer(fields[np.argsort(-weights[fields], kind="stable")][:count].tolist(), index, why)
    for index, tied in {
        i: f for by_pattern in others.values() for i, f in by_pattern.items()
    }.items():
        offer(
            tied[: DECIDING_PER_KIND // 2], index, "May be {}, which would change the grade group"
        )
    return list(found.values())


def _facts(summary: Summary, areas: Areas, totalled: Sequence[JudgedCore]) -> dict[str, str]:
    facts = {"Carcinoma, where most suspicious": percent(summary.carcinoma_probability or 0)}
    if areas.score:
        facts["Share of the tumour"] = _shares(_by_class(areas.scored))
    rest_mm2 = _by_class(areas.mapped - areas.scored)
    if left := [
        f"pattern {n}: {rest_mm2[k]:.2f} mm²"
        for k, n in PATTERN_NUMBERS.items()
        if rest_mm2[k] >= 0.005
    ]:
        facts["On the map, but too small or doubtful to count"] = ", ".join(left)
    if repeats := [core.core.site for core in totalled if core.core.repeat and core.areas.score]:
        facts["Counted, as no other level shows carcinoma"] = ", ".join(repeats)
    return facts


def _add_cores(
    summary: Summary, cores: Sequence[JudgedCore], totalled: Sequence[JudgedCore], areas: Areas
) -> None:
    total = Lengths(*np.sum([core.lengths for core in totalled], axis=0).tolist())
    summary.scored_mm2 = _by_class(areas.scored)
    summary.numbers |= {
        "tissue_mm": total.core_mm,
        "tumour_mm": total.tumour_mm,
        "tumour_with_gaps_mm": total.tumour_with_gaps_mm,
    }
    if areas.score:
        summary.numbers["grade_group"] = areas.score.grade_group
        highest = max((core.areas.score for core in cores), key=severity)
        summary.facts["Highest score in a core"] = describe(highest)
        without_gaps = _length(total.tumour_mm, total.core_mm)
        summary.facts["Tumour length, without gaps"] = without_gaps
        if (with_gaps := _length(total.tumour_with_gaps_mm, total.core_mm)) != without_gaps:
            summary.facts["Tumour length, with gaps"] = with_gaps
    summary.core_scores = [
        CoreScore(
            **judged.core.model_dump(),
            in_totals=any(judged is core for core in totalled),
            label=str(judged.areas.score or ("benign" if judged.areas.mapped.any() else "")),
            needs_review=bool(judged.areas.score_changing.any()),
            scored_mm2=_by_class(judged.areas.scored),
            tissue_mm=judged.lengths.core_mm,
            tumour_mm=judged.lengths.tumour_mm,
            tumour_with_gaps_mm=judged.lengths.tumour_with_gaps_mm,
        )
        for judged in cores
    ]
    summary.cores = [_row(core) for core in summary.core_scores]


def _row(core: CoreScore) -> dict[str, str]:
    score = gleason_score(core.scored_mm2)
    result = str(score or ("Benign" if core.label else "Not assessed"))
    if core.needs_review:
        result = f"{result}, to review" if score else "A focus to review"
    return {
        "Core": core.site + (" (repeat)" if core.repeat else ""),
        "Fragments": ", ".join(map(str, core.fragments)),
        "Gleason score": result,
        "Grade group": str(score.grade_group) if score else "–",
        "Share of the tumour": _shares(core.scored_mm2) or "–",
        "Tumour length": _length(core.tumour_mm, core.tissue_mm) if core.label else "–",
        "With gaps": f"{core.tumour_with_gaps_mm:.1f} mm" if score else "–",
    }


def _by_class(areas_mm2: Floats) -> dict[str, float]:
    return dict(zip(PROSTATE.classes, areas_mm2.sum(axis=0).round(6).tolist(), strict=True))


def _shares(areas_mm2: Mapping[str, float]) -> str:
    total_mm2 = sum(areas_mm2[key] for key in PATTERN_NUMBERS)
    return ", ".join(
        f"pattern {number}: {max(areas_mm2[key] / total_mm2, 0.01):.0%}"
        for key, number in PATTERN_NUMBERS.items()
        if areas_mm2[key]
    )


def _length(tumour_mm: float, core_mm: float) -> str:
    return f"{tumour_mm:.1f} of {core_mm:.1f} mm ({tumour_mm / core_mm if core_mm else 0:.0%})"
