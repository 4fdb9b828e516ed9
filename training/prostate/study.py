"""Train both readers on every split, and collect what they say of rows they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.arrays import Floats, Ints
from training.prostate.ensemble import FittedEnsemble, fit_ensemble
from training.prostate.readers import Readers, Weights, average
from training.prostate.splits import Split, group_folds, set_lab_apart


@dataclass(frozen=True)
class Trial:
    """Both readers' opinions on the test rows of one split."""

    split: Split
    reader_logits: Floats
    ensemble_probabilities: Floats


@dataclass(frozen=True)
class Study:
    """The final readers, and the trials that calibrate and judge them."""

    reader: Weights
    ensemble: FittedEnsemble
    folds: list[Trial]
    across_labs: list[Trial]
    """From the other labs to the one set apart, and back. Empty for a single lab."""
    reserved: Trial | None
    """The final readers on the rows that nothing learned from."""

    @property
    def calibrating(self) -> list[Trial]:
        """Not the small lab's own reader: it is far weaker than the one being calibrated."""
        return self.folds + self.across_labs[:1]


def run_study(readers: Readers) -> Study:
    """No training is spent twice: the folds' average reads the lab set apart, then learns on."""
    rows, recipe, seed = readers.dataset.rows, readers.recipe, readers.seed
    usable = np.flatnonzero(~readers.dataset.reserved)
    labs = set_lab_apart(rows, usable)
    splits = group_folds(rows, labs.train, recipe.folds, seed)
    initial = readers.initial()

    def trial(reader: Weights, split: Split, ensemble: FittedEnsemble | None = None) -> Trial:
        ensemble = ensemble or fit_ensemble(rows.take(split.train), seed)
        logits, _ = readers.read(reader, split.test)
        return Trial(split, logits, ensemble.predict(rows.features[split.test]))

    by_fold = [
        readers.fit(f"Reader, fold {number}", initial, split.train, recipe.fold_rounds)
        for number, split in enumerate(splits, start=1)
    ]
    folds = [trial(reader, split) for reader, split in zip(by_fold, splits, strict=True)]
    soup = average(by_fold)
    across_labs = []
    if len(labs.test):
        alone = readers.fit("Reader, one lab", initial, labs.test, recipe.fold_rounds)
        across_labs = [trial(soup, labs), trial(alone, Split(labs.test, labs.train))]

    reader = readers.fit("Reader, final", soup, usable, recipe.final_rounds)
    ensemble = fit_ensemble(rows.take(usable), seed)
    last = Split(usable, np.flatnonzero(readers.dataset.reserved))
    reserved = trial(reader, last, ensemble) if len(last.test) else None
    return Study(reader, ensemble, folds, across_labs, reserved)


def pool(trials: Sequence[Trial]) -> tuple[Ints, Floats, Floats]:
    """The test rows of several trials, with the reader's logits and the ensemble's opinion."""
    return (
        np.concatenate([trial.split.test for trial in trials]),
        np.vstack([trial.reader_logits for trial in trials]),
        np.vstack([trial.ensemble_probabilities for trial in trials]),
    )
