"""Train both readers on every split, and collect what they say of rows they never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.arrays import Floats, Ints
from pipeline.prostate.grader import UM_PER_PX
from pipeline.prostate.reader import at_reader_scale
from training.prostate.ensemble import FittedEnsemble, fit_ensemble
from training.prostate.readers import Reader, Readers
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

    reader: Reader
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
    """To save a run, the lab set apart is read by the folds' networks together."""
    dataset, recipe, seed = readers.dataset, readers.recipe, readers.seed
    rows, usable = dataset.rows, np.flatnonzero(~dataset.reserved)
    labs = set_lab_apart(rows, usable)

    def trial(reader: Reader, split: Split, ensemble: FittedEnsemble | None = None) -> Trial:
        ensemble = ensemble or fit_ensemble(rows.take(split.train), seed)
        images = [at_reader_scale(rgb, UM_PER_PX) for rgb in dataset.images_of(split.test)]
        logits, _ = readers.read(reader, images)
        return Trial(split, logits, ensemble.predict(rows.features[split.test]))

    folds, across_labs, together = [], [], []
    for number, split in enumerate(group_folds(rows, labs.train, recipe.folds, seed), start=1):
        reader = readers.fit(f"Fold {number}", split.train, recipe.trial_rounds)
        folds.append(trial(reader, split))
        together += reader
    if len(labs.test):
        alone = readers.fit("One lab", labs.test, recipe.trial_rounds)
        across_labs = [trial(together, labs), trial(alone, Split(labs.test, labs.train))]

    reader = readers.fit("Final reader", usable, recipe.final_rounds)
    ensemble = fit_ensemble(rows.take(usable), seed)
    last = Split(usable, np.flatnonzero(dataset.reserved))
    reserved = trial(reader, last, ensemble) if len(last.test) else None
    return Study(reader, ensemble, folds, across_labs, reserved)


def pool(trials: Sequence[Trial]) -> tuple[Ints, Floats, Floats]:
    """The test rows of several trials, with the reader's logits and the ensemble's opinion."""
    return (
        np.concatenate([trial.split.test for trial in trials]),
        np.vstack([trial.reader_logits for trial in trials]),
        np.vstack([trial.ensemble_probabilities for trial in trials]),
    )
