"""The ways in which a study tests the model, each with its calibrated opinions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.conformal import prediction_set
from urolens.pipeline.evaluation import Role, Scores
from urolens.pipeline.fields import State
from urolens.pipeline.metrics import Predictions, score
from urolens.pipeline.prostate.grader import GRAPH_ENSEMBLE, IMAGE_READER
from urolens.training.prostate.calibration import calibrate
from urolens.training.prostate.data import Dataset
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.study import Study, Trial

FUSED = "Fused opinion"


@dataclass(frozen=True)
class Setting:
    """One way of testing: its rows, and each reader's (n, classes) probabilities."""

    title: str
    method: str
    role: Role
    rows: Rows
    opinions: dict[str, Floats]
    candidates: Mask
    """(n, classes) the conformal sets of the fused opinion."""
    unfamiliar: Mask

    @cached_property
    def states(self) -> Ints:
        settled = np.where(self.candidates.sum(axis=1) == 1, State.GRADED, State.UNCERTAIN)
        return np.where(self.unfamiliar, State.UNFAMILIAR, settled)

    def scores(self, reader: str) -> Scores:
        rows = self.rows
        predictions = Predictions(
            rows.classes, rows.labels, self.opinions[reader], rows.groups.tolist()
        )
        title = f"{reader}: {self.title}"
        return score(predictions, title=title, method=self.method, role=self.role)


def settings_of(study: Study, dataset: Dataset, labelled_by: str) -> list[Setting]:
    """Each trial is judged under a fusion and a threshold that never saw its labels."""
    rows = dataset.rows
    labels = f" Labels: {labelled_by}." if labelled_by else ""

    def setting(title: str, method: str, role: Role, trials: Sequence[Trial]) -> Setting:
        judged = (_judge(trial, study.calibrating, rows) for trial in trials)
        fused, by_image, by_graph, candidates, unfamiliar = map(
            np.concatenate, zip(*judged, strict=True)
        )
        tested = rows.take(np.concatenate([trial.split.test for trial in trials]))
        opinions = {FUSED: fused, IMAGE_READER: by_image, GRAPH_ENSEMBLE: by_graph}
        return Setting(title, method + labels, role, tested, opinions, candidates, unfamiliar)

    folds = study.folds
    unit, units = ("slide", "slide or patient") if dataset.is_grouped else ("file", "file")
    title = f"{_labs(rows, np.concatenate([one.split.test for one in folds]))}, split by {unit}"
    method = f"{len(folds)} folds by {units}, each calibrated without its own labels."
    settings = [setting(title, method, "development", folds)]
    for trial in study.across_labs:
        learned, tested = _labs(rows, trial.split.train), _labs(rows, trial.split.test)
        method = f"Trained on {learned}, and calibrated on labels from there alone."
        settings.append(setting(f"{learned} → {tested}", method, "development", [trial]))
    if len(study.final.split.test):
        method = "The final model on slides that no model learned from."
        settings.append(setting("reserved slides", method, "report", [study.final]))
    return settings


def _judge(trial: Trial, calibrating: Sequence[Trial], rows: Rows) -> tuple[np.ndarray, ...]:
    fusion, threshold = calibrate(calibrating, rows, trial.split)
    fused = fusion(trial.reader_logits, trial.ensemble_probabilities)
    classes = np.arange(len(rows.classes))
    candidates = np.array([np.isin(classes, prediction_set(row, threshold)) for row in fused])
    by_image = fusion.reader_alone(trial.reader_logits)
    return fused, by_image, trial.ensemble_probabilities, candidates, trial.unfamiliar


def _labs(rows: Rows, which: Ints) -> str:
    names = [name[:1].upper() + name[1:] for name in np.unique(rows.sources[which]) if name]
    return " and ".join(names) or "Own data"
