"""Each core judged by itself, from the map: what enters its score, and what needs review.

A model errs somewhere on any slide, so a speck must not set a score. Nor may it be hidden: what
would change a core's score without counting toward it is named, and shown first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Mask
from urolens.pipeline.fields import State
from urolens.pipeline.prostate.carcinoma import TIE_RATIO
from urolens.pipeline.prostate.gleason import PATTERN_NUMBERS, Score, gleason_score, severity
from urolens.pipeline.prostate.lengths import Lengths, measure_fragment
from urolens.pipeline.prostate.maps import FragmentMap, map_fragments
from urolens.pipeline.review import Core, Reviewed
from urolens.pipeline.support import MIN_SUPPORT_MM2

SURE_CARCINOMA = 0.85
"""A focus counts when MIN_SUPPORT_MM2 of it has this probability."""
SURE_PATTERN = 0.6
SUSPICIOUS_SURE_MM2, SUSPICIOUS_MM2 = 0.02, 0.2
"""A focus that does not count still keeps carcinoma open from this sure area, or this area."""
SUSPECT_CARCINOMA, SUSPECT_MM2 = 0.7, 0.01
"""What does not count needs review from this probability and area, or from MIN_SUPPORT_MM2."""
MOST_OUTCOMES = 200
"""A large tumour's score is watched in steps of several fields."""


@dataclass(frozen=True)
class Areas:
    """Tissue in mm², each (fields, classes): by its field, and by its class on the map."""

    mapped: Floats
    scored: Floats
    """The carcinoma that enters the score."""
    suspect: Floats
    """Of the rest, that which is probably carcinoma."""
    corrected: Floats
    """The carcinoma that the clinician labelled."""

    def __add__(self, other: "Areas") -> "Areas":
        return Areas(*(getattr(self, one.name) + getattr(other, one.name) for one in fields(self)))

    @cached_property
    def score(self) -> Score | None:
        return _score(self.scored.sum(axis=0))

    @cached_property
    def score_changing(self) -> Floats:
        """The uncounted carcinoma of each pattern that would change the score if it counted."""
        rest, totals = self.mapped - self.scored, self.scored.sum(axis=0)
        changes = np.array([_score(totals + more) != self.score for more in np.diag(rest.sum(0))])
        matters = (self.suspect.sum(axis=0) >= SUSPECT_MM2) | (rest[:, 1:].sum() >= MIN_SUPPORT_MM2)
        return np.asarray(rest * (changes & matters & (rest.sum(axis=0) >= SUSPECT_MM2)))


@dataclass(frozen=True)
class JudgedCore:
    core: Core
    areas: Areas
    lengths: Lengths
    carcinoma: float
    """The mean probability in its most suspicious MIN_SUPPORT_MM2."""
    is_suspicious: bool
    """It has a focus, whether or not that counts. Specks alone do not make it so."""


def judge_cores(reviewed: Reviewed, *, with_lengths: bool) -> list[JudgedCore]:
    """The clinician's cores, and then each fragment that is in none as a core by itself."""
    maps = {found.number: found for found in map_fragments(reviewed)}
    alone = [Core(site=f"Fragment {n}", fragments=[n]) for n in reviewed.loose_fragments]
    return [
        _judge(reviewed, core, [maps[number] for number in core.fragments], with_lengths)
        for core in reviewed.review.cores + alone
    ]


def other_scores(reviewed: Reviewed, areas: Areas) -> dict[Score, dict[int, list[int]]]:
    """Give unsure fields a pattern that ties with theirs, closest call first, and watch the score.

    Returns the scores of other grade groups that come up: for each, the fields by that pattern.
    """
    patterns, totals = reviewed.probabilities[:, 1:], areas.scored.sum(axis=0)
    ratios = patterns / np.maximum(patterns.max(axis=1, keepdims=True), 1e-9)
    found: dict[Score, dict[int, list[int]]] = {}
    for index, ratio in enumerate(ratios.T, 1):
        movable = (areas.scored - areas.corrected) * (np.arange(len(totals)) != index)
        tied = (reviewed.states != State.GRADED) & (ratio >= TIE_RATIO) & movable.any(axis=1)
        closest = np.flatnonzero(tied)[np.argsort(-ratio[tied], kind="stable")]
        moved = -movable[closest].cumsum(axis=0)
        moved[:, index] = -moved.sum(axis=1)
        moved = moved[moved[:, index] >= MIN_SUPPORT_MM2][:: -(len(moved) // MOST_OUTCOMES + 1)]
        # Rounded, so that a pattern whose fields have all moved is gone.
        for outcome in (totals + moved[::-1]).round(6):
            if (score := _score(outcome)) and severity(score)[0] != severity(areas.score)[0]:
                found.setdefault(score, {}).setdefault(index, closest.tolist())
    return found


def _score(areas_mm2: Floats) -> Score | None:
    return gleason_score(dict(zip(PATTERN_NUMBERS, areas_mm2[1:].tolist(), strict=True)))


def _judge(
    reviewed: Reviewed, core: Core, maps: Sequence[FragmentMap], with_lengths: bool
) -> JudgedCore:
    foci, suspicious = zip(*map(_foci, maps), strict=True)
    field_count, class_count = reviewed.probabilities.shape

    def counted(arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([a[m.labels >= 0] for a, m in zip(arrays, maps, strict=True)])

    of_field, labels, px_mm2, carcinoma, corrected = (
        counted([getattr(found, name) for found in maps])
        for name in ("fields", "labels", "px_mm2", "carcinoma", "corrected")
    )

    def areas_mm2(chosen: Mask) -> Floats:
        bins = of_field[chosen].astype(np.intp) * class_count + labels[chosen]
        sums = np.bincount(bins, px_mm2[chosen], field_count * class_count)
        return np.asarray(sums, float).reshape(field_count, class_count)

    # Within the foci the commonest pattern counts, and any other of which enough is sure.
    in_foci = counted(foci)
    is_sure = in_foci & counted([found.patterns.max(axis=-1) >= SURE_PATTERN for found in maps])
    counts = areas_mm2(is_sure).sum(axis=0) >= MIN_SUPPORT_MM2
    counts[areas_mm2(in_foci).sum(axis=0).argmax()] = True
    scored = in_foci & (counts[labels] | corrected)
    suspect = ~scored & (carcinoma >= SUSPECT_CARCINOMA)
    areas = Areas(*map(areas_mm2, (labels >= 0, scored, suspect, scored & corrected)))

    # A doubtful pattern inside a focus is still carcinoma, so it adds to the length.
    lengths = [
        measure_fragment(found.tissue, found.kept, focus, found.um_per_px[0])
        for found, focus in zip(maps, foci, strict=True)
        if with_lengths
    ]
    total = Lengths(*np.reshape(lengths, (-1, 3)).sum(axis=0).tolist())
    return JudgedCore(core, areas, total, _most_suspicious(carcinoma, px_mm2), any(suspicious))


def _foci(found: FragmentMap) -> tuple[Mask, bool]:
    """Connected carcinoma of which enough is sure, and whatever the clinician labelled so; and
    whether any is more than a speck."""
    tumour = found.labels > 0
    count, labelled = cv2.connectedComponents(tumour.view(np.uint8))
    numbered = labelled.astype(np.intp)
    is_sure = found.carcinoma >= SURE_CARCINOMA
    sure_mm2 = np.bincount(numbered[is_sure], found.px_mm2[is_sure], count)
    whole_mm2 = np.bincount(numbered[tumour], found.px_mm2[tumour], count)
    return (
        tumour & ((sure_mm2 >= MIN_SUPPORT_MM2).take(numbered) | found.corrected),
        bool(sure_mm2.max() >= SUSPICIOUS_SURE_MM2 or whole_mm2.max() >= SUSPICIOUS_MM2),
    )


def _most_suspicious(carcinoma: Floats, px_mm2: Floats) -> float:
    if not len(carcinoma):
        return 0.0
    count = min(len(carcinoma), int(np.ceil(MIN_SUPPORT_MM2 / px_mm2.mean())))
    return float(np.partition(carcinoma, -count)[-count:].mean())
