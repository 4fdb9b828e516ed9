"""What adapting gained: errors before and after on cases left out, and a verdict in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from urolens.pipeline.adaptation import FOLDS, Labelled
from urolens.pipeline.arrays import Floats, Mask
from urolens.pipeline.evaluation import Table, Verdict
from urolens.pipeline.metrics import BOOTSTRAP_ROUNDS, MIN_GROUPS_FOR_INTERVAL
from urolens.pipeline.organs import PROSTATE, Organ
from urolens.pipeline.summary import Summary

MIN_LABELS = 20
MIN_OF_EACH = 5
"""With tumour and without. On one kind alone, a model that always says so would be perfect."""

ANY_ERROR = "Differs from the label"
UNCERTAIN = "Marked as uncertain"
METHOD = (
    f"Each label is scored by a model that was adapted without its case, in up to {FOLDS} folds. "
    "The 95% intervals, in brackets, come from resampling whole cases."
)
BLIND = (
    "These labels were given before the model’s opinion was shown, on tissue that it had no part "
    "in choosing."
)
BIASED = (
    "Labels given after seeing the model’s opinion lean towards it, and fields that were corrected "
    "are harder than most, so these figures are biased."
)


class Change(NamedTuple):
    """One kind of error, counted among the labels that could show it."""

    among: int
    before: int
    after: int
    intervals: Floats | None
    """(3, 2) for the share before, the share after, and their difference."""

    @property
    def is_rise(self) -> bool:
        """Beyond chance."""
        return self.intervals is not None and bool(self.intervals[2, 0] > 0)

    @property
    def is_fall(self) -> bool:
        return self.intervals is not None and bool(self.intervals[2, 1] < 0)

    def __str__(self) -> str:
        return f"{self.before:,} of {self.among:,} before, and {self.after:,} after"

    def cells(self) -> list[str]:
        """Such as "12: 24% (13 to 36)" before and after, and "−10 points (−18 to −2)"."""
        texts = [f"{count:,}: {count / self.among:.0%}" for count in (self.before, self.after)]
        points = round(100 * (self.after - self.before) / self.among)
        texts.append(f"{points:+} points" if points else "0 points")
        if self.intervals is not None:
            ranges = np.round(100 * self.intervals).astype(int).tolist()
            texts = [f"{text} ({a} to {b})" for text, (a, b) in zip(texts, ranges, strict=True)]
        return [text.replace("-", "−") for text in texts]


@dataclass(frozen=True)
class Gain:
    verdict: Verdict
    in_words: str
    tables: list[Table]


@dataclass(frozen=True)
class _Trial:
    """Labels, beside the opinions of the model before and after."""

    organ: Organ
    allowed: Mask
    groups: Sequence[str]
    before: Sequence[Summary]
    after: Sequence[Summary]

    @property
    def tumour(self) -> str:
        return "carcinoma" if self.organ is PROSTATE else "tumour"

    @property
    def missed(self) -> str:
        return f"{self.tumour.capitalize()} missed"

    def changes(self) -> dict[str, Change]:
        """By name. Those that no label could show are left out."""
        both = self.before, self.after
        calls = np.array([[called(self.organ, one) for one in opinions] for opinions in both])
        every, is_benign = np.ones(len(self.groups), bool), self.allowed[:, 0]
        is_wrong = ~self.allowed[np.arange(len(self.groups)), calls]
        names_pattern = ~is_benign & (self.allowed.sum(axis=1) == 1)
        is_open = np.array([[one.status != "graded" for one in opinions] for opinions in both])
        kinds = {
            ANY_ERROR: (every, is_wrong),
            self.missed: (~is_benign, calls == 0),
            f"{self.organ.patterns[0].name} called {self.tumour}": (is_benign, calls > 0),
            "Another pattern named": (names_pattern, is_wrong & (calls > 0)),
            UNCERTAIN: (every, is_open),
        }
        groups = np.asarray(self.groups)
        return {
            name: _change(errors[:, among], groups[among])
            for name, (among, errors) in kinds.items()
            if among.any()
        }

    def table(self, title: str, note: str) -> Table:
        cases = len(set(self.groups))
        return Table(
            title=f"{title}: {len(self.groups):,} from {cases:,} case{'s' * (cases > 1)}",
            method=f"{METHOD} {note}",
            role="given",
            columns=["Measure", "Labels", "Before", "After", "Change"],
            rows=[[name, one.among, *one.cells()] for name, one in self.changes().items()],
        )


def measure_gain(
    organ: Organ, labelled: Sequence[Labelled], before: Sequence[Summary], after: Sequence[Summary]
) -> Gain:
    """`after` is from `cross_validate`, or empty. Blind labels decide, if there are enough."""
    allowed, groups = np.array([one.allowed for one in labelled]), [one.group for one in labelled]
    if not after:
        return Gain("too few", _too_few(organ, allowed, groups), [])
    every = _Trial(organ, allowed, groups, before, after)
    rows = [row for row, one in enumerate(labelled) if one.allowed_blind is not None]
    blind = _Trial(
        organ,
        np.array([labelled[row].allowed_blind for row in rows]),
        [groups[row] for row in rows],
        [before[row] for row in rows],
        [after[row] for row in rows],
    )
    tables = [blind.table("Blind labels", BLIND)] if rows else []
    if np.array_equal(blind.allowed, allowed):
        return Gain(*_judge(every, "labels"), tables)
    if rows and not labels_lacking(organ, blind.allowed, blind.groups):
        return Gain(*_judge(blind, "blind labels"), [*tables, every.table("All labels", BIASED)])
    verdict, in_words = _judge(every, "labels")
    if verdict != "too few":
        in_words += " Too few labels were blind to judge by them alone, so this is biased."
    return Gain(verdict, in_words, [every.table("All labels", BIASED), *tables])


def compare_probabilities(
    organ: Organ,
    labelled: Sequence[Labelled],
    before: Floats,
    after: Floats,
    *,
    title: str,
    note: str,
) -> Table:
    """The same table for a method that gives only (n, classes) probabilities, and no doubts."""

    def opinions(rows: Floats) -> list[Summary]:
        by_class = (dict(zip(organ.classes, row, strict=True)) for row in rows.tolist())
        return [Summary(status="graded", headline="", probabilities=one) for one in by_class]

    allowed, groups = np.array([one.allowed for one in labelled]), [one.group for one in labelled]
    table = _Trial(organ, allowed, groups, opinions(before), opinions(after)).table(title, note)
    table.rows = [row for row in table.rows if row[0] != UNCERTAIN]
    return table


def called(organ: Organ, opinion: Summary) -> int:
    """The class that an opinion leads with. For prostate, carcinoma or not comes first."""
    probabilities = np.array(list(opinion.probabilities.values()))
    if organ is PROSTATE and probabilities[0] <= 0.5:
        return 1 + int(probabilities[1:].argmax())
    return int(probabilities.argmax())


def labels_lacking(organ: Organ, allowed: Mask, groups: Sequence[str]) -> str:
    """What it takes to tell whether adapting helps, such as "10 cases (not 4)", if anything."""
    benign = int(allowed[:, 0].sum())
    needs = {
        "labels": (MIN_LABELS, len(allowed)),
        "cases": (MIN_GROUPS_FOR_INTERVAL, len(set(groups))),
        "labels with tumour": (MIN_OF_EACH, len(allowed) - benign),
        "labels with no tumour": (MIN_OF_EACH, benign),
    }
    unmet = (f"{least} {what} (not {n})" for what, (least, n) in needs.items() if n < least)
    return ", ".join(unmet)


def _too_few(organ: Organ, allowed: Mask, groups: Sequence[str]) -> str:
    lacking = labels_lacking(organ, allowed, groups)
    return lacking and f"There are too few labels to tell whether it is better. It takes {lacking}."


def _judge(trial: _Trial, labels: str) -> tuple[Verdict, str]:
    if too_few := _too_few(trial.organ, trial.allowed, trial.groups):
        return "too few", too_few
    changes = trial.changes()
    errors, missed = changes[ANY_ERROR], changes[trial.missed]
    counts = f"On cases left out, it differed from the {labels} in {errors}."
    if missed.is_rise:
        counts += f" It misses more {trial.tumour}: {missed}."
    if errors.is_rise or (missed.is_rise and errors.after >= errors.before):
        return "worse", f"It got worse. {counts}"
    if errors.after >= errors.before:
        return "no gain", f"Nothing was gained. {counts}"
    if missed.is_rise:
        return "mixed", f"It makes fewer errors, but graver ones. {counts}"
    if errors.is_fall:
        return "better", f"It got better. {counts}"
    return "unclear", f"It made fewer errors, but that may be chance. {counts}"


def _change(errors: Mask, groups: np.ndarray) -> Change:
    """`errors` is (2, n): before and after. Both are resampled together, a group at a time."""
    names, group_of_row = np.unique(groups, return_inverse=True)
    rows = *errors, np.ones(len(groups))
    sums = np.array([np.bincount(group_of_row, row) for row in rows])
    intervals = None
    if (count := len(names)) >= MIN_GROUPS_FOR_INTERVAL:
        draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, BOOTSTRAP_ROUNDS)
        before, after, among = sums @ draws.T
        shares = np.array([before, after, after - before]) / among
        intervals = np.percentile(shares, [2.5, 97.5], axis=1).T
    return Change(len(groups), int(sums[0].sum()), int(sums[1].sum()), intervals)
