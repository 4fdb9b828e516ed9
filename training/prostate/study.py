"""Train both readers on every split, and collect what they say of rows they never saw."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from urolens.pipeline.arrays import Floats, Mask
from urolens.pipeline.prostate.grader import UM_PER_PX
from urolens.pipeline.prostate.novelty import Novelty, log_tissue_area
from urolens.pipeline.prostate.reader import at_reader_scale
from urolens.training.prostate.ensemble import FittedEnsemble, fit_ensemble
from urolens.training.prostate.novelty import fit_novelty
from urolens.training.prostate.readers import Readers
from urolens.training.prostate.splits import Split, group_folds, leave_labs_out

MIN_LEARNED_SHARE = 0.25
"""A reader that learned from fewer of the rows is too weak to calibrate the final one."""


@dataclass(frozen=True)
class Trial:
    """What learned from the training rows of one split, and what it says of the test rows."""

    split: Split
    reader: Path
    ensemble: FittedEnsemble
    novelty: Novelty
    reader_logits: Floats
    ensemble_probabilities: Floats
    unfamiliar: Mask


@dataclass(frozen=True)
class Study:
    """The final model, and the trials that calibrate and judge it."""

    final: Trial
    """Its test rows are those that nothing learned from. There may be none."""
    folds: list[Trial]
    """Within all labs but the first of `across_labs`."""
    across_labs: list[Trial]
    """Each lab left out, smallest first, and last the smallest alone. Empty for a single lab."""

    @property
    def calibrating(self) -> list[Trial]:
        """Users come from another lab, so opinions across labs go first where they are sound."""
        least_rows = MIN_LEARNED_SHARE * len(self.final.split.train)
        return [one for one in self.across_labs if len(one.split.train) >= least_rows] + self.folds


def run_study(readers: Readers) -> Study:
    rows, reserved, folds = readers.dataset.rows, readers.dataset.reserved, readers.recipe.folds
    usable = np.flatnonzero(~reserved)
    labs = leave_labs_out(rows, usable)[:folds]
    if labs and len(set(rows.sources[labs[0].train])) > 1:
        labs.append(Split(labs[0].test, labs[0].train))
    by_group = group_folds(rows, labs[0].train if labs else usable, folds, readers.seed)
    splits = [Split(usable, np.flatnonzero(reserved)), *by_group, *labs]
    tracked = readers.progress.track(splits, description="Training and testing")
    final, *trials = (_run_trial(readers, split) for split in tracked)
    return Study(final, trials[: len(by_group)], trials[len(by_group) :])


def _run_trial(readers: Readers, split: Split) -> Trial:
    rows, reader = readers.dataset.rows, readers.fit(split.train)
    ensemble = fit_ensemble(rows.take(split.train), readers.seed)
    novelty = fit_novelty(readers, reader, split.train)
    if not len(split.test):
        nothing = np.empty((0, len(rows.classes)))
        return Trial(split, reader, ensemble, novelty, nothing, nothing, np.empty(0, bool))
    images = [at_reader_scale(rgb, UM_PER_PX) for rgb in readers.dataset.images_of(split.test)]
    logits, embeddings = readers.read(reader, images)
    by_graph = ensemble.predict(rows.features[split.test])
    return Trial(
        split,
        reader,
        ensemble,
        novelty,
        logits,
        by_graph,
        novelty(embeddings, log_tissue_area(images)) > 1,
    )
