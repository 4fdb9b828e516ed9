"""The model's summary, as the values that it proposes for a row of the report."""

from collections.abc import Sequence

from urolens.cases.records import Item
from urolens.cases.signout.entries import Values, score_of
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.gleason import PATTERN_NUMBERS
from urolens.pipeline.summary import CoreScore, Summary

LEAST_GAP_MM = 0.5
"""A length with gaps is proposed where it is longer by this much."""


def propose_for_image(item: Item, summary: Summary) -> Values:
    if summary.core_scores:
        return propose_for_cores(
            [core for core in summary.core_scores if core.in_totals], summary.label
        )
    if item.organ is PROSTATE and summary.label == "benign":
        return Values(diagnosis=None if summary.carcinoma == "cannot tell" else "benign")
    if item.organ is PROSTATE or not item.is_slide:
        return Values(diagnosis=summary.label)
    return Values(
        diagnosis=summary.label,
        nodular_mm2=round(summary.areas_mm2.get("mild", 0), 2),
        infiltrative_mm2=round(summary.areas_mm2.get("infiltrative", 0), 2),
        buds=summary.hot_spot.count if summary.hot_spot else 0,
    )


def propose_for_cores(cores: Sequence[CoreScore], label: str) -> Values:
    positive = [core for core in cores if score_of(core.label)]
    tissue_mm = max(round(sum(core.tissue_mm for core in cores), 1), 0.1)
    whole = Values(tissue_mm=tissue_mm, cores=len(cores) if len(cores) > 1 else None)
    if not positive:  # Tissue with a focus to review is not proposed as benign.
        is_cleared = label and not any(core.needs_review for core in cores)
        return Values(diagnosis=label if is_cleared else None).over(whole)
    tumour_mm = max(round(sum(core.tumour_mm for core in positive), 1), 0.1)
    with_gaps_mm = round(sum(core.tumour_with_gaps_mm for core in positive), 1)
    areas_mm2 = {
        key: sum(core.scored_mm2.get(key, 0) for core in positive) for key in PATTERN_NUMBERS
    }
    tumour = Values(
        diagnosis=label,
        tumour_mm=tumour_mm,
        tumour_with_gaps_mm=with_gaps_mm if with_gaps_mm - tumour_mm >= LEAST_GAP_MM else None,
        positive_cores=len(positive) if len(cores) > 1 else None,
    )
    return tumour.over(_percents(label, areas_mm2)).over(whole)


def _percents(label: str, areas_mm2: dict[str, float]) -> Values:
    """No pattern of the score is rounded away."""
    score, total_mm2 = score_of(label), sum(areas_mm2.get(key, 0) for key in PATTERN_NUMBERS)
    if not score or not total_mm2 or score.primary == score.secondary:
        return Values()
    four, five = (round(100 * areas_mm2.get(key, 0) / total_mm2) for key in ("G4", "G5"))
    if 5 not in score:
        return Values(pattern_4_percent=max(four, 1))
    five = max(five, 1)
    return Values(pattern_4_percent=min(four, 100 - five), pattern_5_percent=five)
