"""The summary of a prostate slide: score, grade group, shares and length, by core and overall."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from urolens.pipeline.arrays import Mask
from urolens.pipeline.organs import NEEDLE_BIOPSY
from urolens.pipeline.prostate.gleason import (
    PATTERN_NUMBERS,
    Score,
    describe,
    gleason_score,
    severity,
)
from urolens.pipeline.prostate.lengths import Lengths, measure_core
from urolens.pipeline.prostate.rivals import find_rivals
from urolens.pipeline.review import Core, Reviewed
from urolens.pipeline.summary import Summary
from urolens.pipeline.support import (
    deciding_fields,
    not_assessed,
    slide_doubts,
    supported_fields,
    tumour_foci,
)

FIRM_FOCUS = 0.85
"""At 0.75, about a third of synthetic benign biopsies showed a false focus."""


@dataclass(frozen=True)
class _ScoredCore:
    core: Core
    fields: Mask
    supported: Mask
    areas_mm2: dict[str, float]
    score: Score | None
    lengths: Lengths
    assessed: bool


def summarise_slide(reviewed: Reviewed) -> Summary:
    foci = tumour_foci(reviewed, firm_from=FIRM_FOCUS)
    cores = [_score_core(reviewed, core, foci) for core in cores_of(reviewed)]
    # If every core is marked as a repeat, they all count: a slide is never benign for want of one.
    originals = [core for core in cores if not core.core.repeat] or cores
    supported = np.any([core.supported for core in cores], axis=0)
    in_totals = np.any([core.fields for core in originals], axis=0)
    highest = max((core.score for core in cores), key=severity)
    scored_mm2 = reviewed.areas_mm2(supported & in_totals)
    if not gleason_score(scored_mm2):
        scored_mm2 = reviewed.areas_mm2(supported)  # Tumour that shows on a repeated level alone.
    score = gleason_score(scored_mm2)

    telling = _telling(reviewed, (reviewed.labels > 0) & ~supported, scored_mm2)
    reasons = slide_doubts(reviewed, supported, telling)
    deciding = deciding_fields(reviewed, supported, telling)
    rivals, close_calls = find_rivals(reviewed, supported & in_totals)
    if rivals:
        named = " or ".join(map(str, rivals))
        reasons.append(f"Where the model is unsure, its second choice would give {named}.")
        deciding += [one for one in close_calls if all(one.index != d.index for d in deciding)]
    if score and highest and max(highest) > max(score):
        reasons.append(f"A repeated level scores {highest}, with a pattern that the totals lack.")
    summary = Summary(
        status="uncertain" if reasons else "graded",
        label=str(score or "benign"),
        headline=describe(score),
        pattern=f"G{max(score)}" if score else "benign",
        reasons=reasons,
        areas_mm2=reviewed.areas_mm2(in_totals),
        facts={"Share of the tumour": _shares(scored_mm2)} if score else {},
        not_assessed=not_assessed(reviewed),
        deciding=deciding,
    )
    if reviewed.review.specimen in ("", NEEDLE_BIOPSY):
        lengths = Lengths(*np.sum([core.lengths for core in originals], axis=0))
        if score:
            summary.facts["Highest score in a core"] = describe(highest)
            summary.facts["Tumour length, without gaps"] = _length(lengths)
        summary.cores = [_row(core) for core in cores]
        summary.scored_mm2 = scored_mm2
    elif score:
        summary.label = summary.pattern
        summary.headline = f"Highest pattern: Gleason {max(score)}"
        summary.facts["Gleason score"] = "Not given: its rules are for untreated needle biopsies"
    return summary


def summarise_specimen(slides: Sequence[Summary]) -> str:
    if not all(slide.scored_mm2 for slide in slides):
        return "No overall score: its rules are for untreated needle biopsies"
    total_mm2 = {key: sum(slide.scored_mm2[key] for slide in slides) for key in PATTERN_NUMBERS}
    highest = max((gleason_score(slide.scored_mm2) for slide in slides), key=severity)
    overall = describe(gleason_score(total_mm2))
    return f"Overall {overall}; highest on one slide {highest}" if highest else overall


def cores_of(reviewed: Reviewed) -> list[Core]:
    """The clinician's cores, and each fragment that is in none as a core by itself."""
    alone = [Core(site=f"Fragment {n}", fragments=[n]) for n in reviewed.loose_fragments]
    return reviewed.review.cores + alone


def _score_core(reviewed: Reviewed, core: Core, foci: Mask) -> _ScoredCore:
    layout = reviewed.fields.layout
    fields = np.isin(layout.fragments, core.fragments) & ~reviewed.left_out
    supported = supported_fields(reviewed, foci & fields)
    areas_mm2 = reviewed.areas_mm2(supported)
    # A field of a doubtful pattern inside a focus is still tumour, so it adds to the length.
    lengths = measure_core(layout, fields, foci)
    score, assessed = gleason_score(areas_mm2), bool(reviewed.counted[fields].any())
    return _ScoredCore(core, fields, supported, areas_mm2, score, lengths, assessed)


def _telling(reviewed: Reviewed, stray: Mask, scored_mm2: Mapping[str, float]) -> Mask:
    """The stray fields of each pattern that, if they counted, would change the score."""
    now = severity(gleason_score(scored_mm2))
    changes = [
        severity(gleason_score({**scored_mm2, key: scored_mm2[key] + area_mm2})) != now
        for key, area_mm2 in reviewed.areas_mm2(stray).items()
    ]
    telling: Mask = stray & np.array(changes)[reviewed.labels]
    return telling


def _row(scored: _ScoredCore) -> dict[str, str]:
    core, score, assessed = scored.core, scored.score, scored.assessed
    return {
        "Core": core.site + (" (repeat)" if core.repeat else ""),
        "Fragments": ", ".join(map(str, core.fragments)),
        "Gleason score": str(score or ("Benign" if assessed else "Not assessed")),
        "Grade group": str(score.grade_group) if score else "–",
        "Share of the tumour": _shares(scored.areas_mm2) or "–",
        "Tumour length": _length(scored.lengths) if assessed else "–",
    }


def _shares(areas_mm2: Mapping[str, float]) -> str:
    total_mm2 = sum(areas_mm2[key] for key in PATTERN_NUMBERS)
    return ", ".join(
        f"pattern {number}: {max(areas_mm2[key] / total_mm2, 0.01):.0%}"
        for key, number in PATTERN_NUMBERS.items()
        if areas_mm2[key]
    )


def _length(lengths: Lengths) -> str:
    share = lengths.tumour_mm / lengths.core_mm if lengths.core_mm else 0
    return f"{lengths.tumour_mm:.1f} of {lengths.core_mm:.1f} mm ({share:.0%})"
