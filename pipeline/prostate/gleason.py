"""The ISUP 2019 rules that turn the areas of Gleason patterns into a needle biopsy's score."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

PATTERN_NUMBERS = {"G3": 3, "G4": 4, "G5": 5}
MIN_LOWER_SHARE = 0.05


class Score(NamedTuple):
    """A Gleason score."""

    primary: int
    secondary: int

    def __str__(self) -> str:
        return f"{self.primary}+{self.secondary}"

    @property
    def grade_group(self) -> int:
        if sum(self) == 7:
            return 2 if self.primary == 3 else 3
        return {6: 1, 8: 4, 9: 5, 10: 5}[sum(self)]


def gleason_score(areas_mm2: Mapping[str, float]) -> Score | None:
    """The commonest pattern plus the highest remaining one; None without tumour.

    A higher pattern counts at any amount, a lower one from 5% of the tumour. A tie for the
    commonest goes to the higher pattern.
    """
    areas = {
        number: areas_mm2[key] for key, number in PATTERN_NUMBERS.items() if areas_mm2.get(key)
    }
    if not areas:
        return None
    primary = max(areas, key=lambda number: (areas[number], number))
    least_mm2 = MIN_LOWER_SHARE * sum(areas.values())
    others = [n for n, area in areas.items() if n > primary or (n < primary and area >= least_mm2)]
    return Score(primary, max(others, default=primary))


def severity(score: Score | None) -> tuple[int, ...]:
    """A sort key: benign first, then by grade group, sum and primary pattern."""
    return (score.grade_group, sum(score), score.primary) if score else (0,)


def describe(score: Score | None) -> str:
    if score is None:
        return "No carcinoma detected in the assessed area"
    return f"Gleason {score} = {sum(score)}, grade group {score.grade_group}"


def describe_range(scores: Sequence[Score]) -> str:
    """From the lowest to the highest."""
    lowest, highest = min(scores, key=severity), max(scores, key=severity)
    if lowest == highest:
        return describe(lowest)
    groups = f"{lowest.grade_group} to {highest.grade_group}"
    return f"Gleason {lowest} to {highest}, grade group {groups}"
