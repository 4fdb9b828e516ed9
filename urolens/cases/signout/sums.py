"""How rows add up: counts, the highest and the overall score, lengths and areas."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from urolens.cases.signout.entries import (
    INADEQUATE,
    Values,
    pattern_of,
    pattern_percents,
    rank,
    score_of,
)
from urolens.cases.signout.row import Row
from urolens.cases.signout.rows import cores_of
from urolens.pipeline.organs import Organ
from urolens.pipeline.prostate.gleason import PATTERN_NUMBERS, Score, gleason_score, severity


class Part(NamedTuple):
    """A row, with the values that a total is to take from it."""

    row: Row
    values: Values

    @property
    def pattern(self) -> str:
        return pattern_of(self.row.organ, self.worst)

    @property
    def worst(self) -> str:
        """While a slide's one row is the model's, that of its worst core."""
        row, diagnosis = self.row, self.values.diagnosis or ""
        is_models = diagnosis and not (row.own.diagnosis or row.core)
        of_cores = [core.label for core in cores_of(row.item)] if is_models else []
        return max([diagnosis, *of_cores], key=partial(rank, row.organ))


@dataclass(frozen=True)
class Totals:
    """None is unknown: a sum is given only where every row that belongs in it has its value."""

    unit: str
    """What `count` and `positive` count: "core", or else "site", "slide" or "image"."""
    count: int
    """Of those with a diagnosis."""
    positive: int
    unread: int
    """Rows without a diagnosis."""
    worst: str
    """The most severe diagnosis, or empty."""
    pattern: str
    """The key of the highest tumour pattern; CARCINOMA where none is graded; or empty."""
    is_tentative: bool
    """All of that tumour is the model's, which cannot tell whether it is carcinoma."""
    highest: Score | None
    overall: tuple[Score, ...]
    """One score; the two ends of a range while percentages are missing; or none."""
    pattern_4_percent: int | None
    pattern_5_percent: int | None
    tumour_mm: float | None
    tissue_mm: float | None
    longest_tumour_mm: float | None
    """In one core."""
    nodular_mm2: float | None
    infiltrative_mm2: float | None
    buds: int | None
    """In the hottest spot."""


def add_up(organ: Organ, parts: Sequence[Part]) -> Totals:
    """A repeated level can raise the highest score, and adds nothing to counts and lengths."""
    read = [part for part in parts if part.values.diagnosis not in (None, INADEQUATE)]
    counted = _without_repeats(read)
    positive = [part.values for part in counted if part.pattern]
    unit, involved = _count(counted)
    overall, percents = _overall(positive)
    longest_mm = [v.tumour_mm if (v.positive_cores or 1) == 1 else None for v in positive]
    buds = [part.values.buds for part in read if part.values.buds is not None]
    return Totals(
        unit=unit,
        count=sum(count for _, count in involved),
        positive=sum(count for count, _ in involved),
        unread=sum(part.values.diagnosis is None for part in parts),
        worst=max((part.worst for part in parts), key=partial(rank, organ), default=""),
        pattern=max((part.pattern for part in read), key=partial(rank, organ), default=""),
        is_tentative=bool(positive) and all(p.row.is_tentative for p in read if p.pattern),
        highest=max((score_of(part.worst) for part in read), key=severity, default=None),
        overall=overall,
        pattern_4_percent=percents.get("G4"),
        pattern_5_percent=percents.get("G5"),
        tumour_mm=_sum(values.tumour_mm for values in positive),
        tissue_mm=_sum(part.values.tissue_mm for part in counted),
        longest_tumour_mm=_sum(longest_mm) and max(length or 0 for length in longest_mm),
        nodular_mm2=_sum(values.nodular_mm2 for values in positive),
        infiltrative_mm2=_sum(values.infiltrative_mm2 for values in positive),
        buds=max(buds, default=None),
    )


def _without_repeats(parts: Sequence[Part]) -> list[Part]:
    """A level that alone shows tumour takes the place of its core, so that none goes uncounted."""
    counted = [part for part in parts if part.row.role == "counted"]
    for level in (part for part in parts if part.row.role == "repeat" and part.pattern):
        row = level.row
        alike = [part for part in counted if row.site and _site(part) == _site(level)]
        alike = alike or [part for part in counted if part.row.item.id == row.item.id] or counted
        if not any(part.pattern for part in alike):
            counted = [part for part in counted if not alike or part is not alike[0]] + [level]
    return counted or list(parts)


def _count(parts: Sequence[Part]) -> tuple[str, list[tuple[int, int]]]:
    """The finest unit that all rows can be counted in, and pairs of positive and all."""
    cores = [_cores(part) for part in parts]
    if None not in cores:
        return "core", [pair for pair in cores if pair]
    if all(part.row.site for part in parts):
        positive = {_site(part) for part in parts if part.pattern}
        return "site", [(len(positive), len({_site(part) for part in parts}))]
    unit = "slide" if all(part.row.item.is_slide for part in parts) else "image"
    positive = {part.row.item.id for part in parts if part.pattern}
    return unit, [(len(positive), len({part.row.item.id for part in parts}))]


def _cores(part: Part) -> tuple[int, int] | None:
    count = part.values.cores or (1 if part.row.core else None)
    positive = (part.values.positive_cores if count != 1 else 1) if part.pattern else 0
    return None if count is None or positive is None else (positive, count)


def _site(part: Part) -> str:
    return part.row.site.casefold()


def _overall(positive: Sequence[Values]) -> tuple[tuple[Score, ...], dict[str, int]]:
    """The rules of a core's score, on all tumour, each core weighing as its tumour's length."""
    scores = [values.score for values in positive if values.score]
    if not scores or len(scores) < len(positive):
        return (), {}
    unanimous = (scores[0],) if len(set(scores)) == 1 else ()
    weights = [values.tumour_mm or 0 for values in positive] if len(positive) > 1 else [1.0]
    if not all(weights):
        return unanimous, {}
    ends = [
        {
            key: sum(weight * percents[key] for weight, percents in zip(weights, end, strict=True))
            for key in PATTERN_NUMBERS
        }
        for end in zip(*map(_mildest_and_worst, positive, scores), strict=True)
    ]
    found = sorted({score for end in ends if (score := gleason_score(end))}, key=severity)
    percents = {key: max(round(part / sum(weights)), part > 0) for key, part in ends[0].items()}
    return unanimous or tuple(found), {k: int(p) for k, p in percents.items() if ends[0] == ends[1]}


def _mildest_and_worst(values: Values, score: Score) -> list[dict[str, float]]:
    """The percentages of each pattern or, where none are given, the ends of their range."""
    if percents := pattern_percents(values):
        return [{key: max(percent, 0) for key, percent in percents.items()}] * 2
    higher = (1, 49) if score.secondary > score.primary else (51, 95)
    none = dict.fromkeys(PATTERN_NUMBERS, 0.0)
    return [none | {f"G{min(score)}": 100 - share, f"G{max(score)}": share} for share in higher]


def _sum(values: Iterable[float | None]) -> float | None:
    listed = list(values)
    return round(sum(filter(None, listed)), 2) if listed and None not in listed else None
