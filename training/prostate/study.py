"""Fit a head on every split, and collect what each says of rows that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from urolens.pipeline.arrays import Floats, Ints
from urolens.pipeline.evaluation import Role
from urolens.pipeline.prostate.head import LinearHead
from urolens.training.options import TrainingOptions
from urolens.training.prostate.data import Dataset
from urolens.training.prostate.head import calibrate, fit_head
from urolens.training.prostate.recipes import Recipe
from urolens.training.prostate.rows import Rows, Split, group_folds, leave_labs_out
from urolens.training.prostate.views import Views

MAX_LABS_LEFT_OUT = 8
MIN_LEARNED_SHARE = 0.25
"""A head that learned from fewer of the rows is too weak to calibrate the final one."""


@dataclass(frozen=True)
class Trial:
    split: Split
    head: LinearHead
    """Fitted on the training rows, and calibrated without the labels of the test rows."""


@dataclass(frozen=True)
class Test:
    """One way of testing: a lab left out, the folds together, or reserved slides."""

    title: str
    method: str
    role: Role
    trials: list[Trial]

    @cached_property
    def indices(self) -> Ints:
        return np.concatenate([trial.split.test for trial in self.trials])

    def probabilities(self, means: Floats, added: Floats | None = None) -> Floats:
        """Of its own rows, from the means of all rows and any logits `added` to the heads'."""
        parts = []
        for trial in self.trials:
            logits = trial.head.logits(means[trial.split.test])
            logits = logits if added is None else logits + added[trial.split.test]
            parts.append(trial.head.probabilities(logits))
        return np.vstack(parts)


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    views: Views
    final: Trial
    left_out: list[Test]
    """Each lab, smallest first. Empty for a single lab."""
    folds: Test
    reserved: list[Test]

    @property
    def deciding(self) -> list[Test]:
        """The tests by which choices are made."""
        return self.left_out or [self.folds]

    def rows_of(self, test: Test) -> Rows:
        return self.dataset.rows.take(test.indices)


def run_study(dataset: Dataset, views: Views, recipe: Recipe, options: TrainingOptions) -> Study:
    rows, usable, means = dataset.rows, np.flatnonzero(~dataset.reserved), views.means
    labs = leave_labs_out(rows, usable)[:MAX_LABS_LEFT_OUT]
    splits = [
        Split(usable, np.flatnonzero(dataset.reserved)),
        *labs,
        *group_folds(rows, usable, recipe.folds, options.seed),
    ]
    plain = [Trial(one, fit_head(views, rows, one.train, penalty=recipe.penalty)) for one in splits]
    sound = [one for one in plain[1:] if len(one.split.train) >= MIN_LEARNED_SHARE * len(usable)]
    final, *trials = (Trial(one.split, _calibrated(one, sound, means, rows)) for one in plain)

    left_out = [
        Test(
            f"{_labs(rows, one.split.test)} left out",
            f"Fitted and calibrated on the labels of {_labs(rows, one.split.train)}.",
            "development",
            [one],
        )
        for one in trials[: len(labs)]
    ]
    unit, units = ("slide", "slide or patient") if dataset.is_grouped else ("file", "file")
    folds = Test(
        f"{'All labs' if labs else _labs(rows, usable)}, split by {unit}",
        f"{len(trials) - len(labs)} folds by {units}, each calibrated without its own labels.",
        "development",
        trials[len(labs) :],
    )
    reserved = _reserved_tests(dataset, final, options.report_role)
    return Study(dataset, views, final, left_out, folds, reserved)


def _calibrated(trial: Trial, others: Sequence[Trial], means: Floats, rows: Rows) -> LinearHead:
    """On opinions across labs and across slides alike: a user's lab may resemble one of ours."""
    unjudged = [np.setdiff1d(other.split.test, trial.split.test) for other in others]
    logits = [other.head.logits(means[own]) for other, own in zip(others, unjudged, strict=True)]
    if not logits:
        return trial.head
    return calibrate(trial.head, np.vstack(logits), rows.take(np.concatenate(unjudged)))


def _reserved_tests(dataset: Dataset, final: Trial, report_role: Role) -> list[Test]:
    reported = np.flatnonzero(dataset.reported)
    spared = np.flatnonzero(dataset.reserved & ~dataset.reported)
    kinds: list[tuple[str, str, Role, Ints]] = [
        ("{}, report split", "patients that it never learned from.", report_role, reported),
        ("{}, benign slides", "slides that it never learned from.", "development", spared),
    ]
    return [
        Test(
            title.format(_labs(dataset.rows, which)),
            f"The final model, on {method}",
            role,
            [Trial(Split(final.split.train, which), final.head)],
        )
        for title, method, role, which in kinds
        if len(which)
    ]


def _labs(rows: Rows, which: Ints) -> str:
    """A short name is taken for initials."""
    names = [name for name in np.unique(rows.sources[which]).tolist() if name]
    written = [one.upper() if len(one) < 6 else one[:1].upper() + one[1:] for one in names]
    return ", ".join(written) or "Own data"
