"""Turn a study into the model's evaluation file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pipeline.arrays import Floats, Ints, Mask
from pipeline.conformal import prediction_set
from pipeline.evaluation import Evaluation, Role, Scores, Table
from pipeline.metrics import Predictions, score
from pipeline.prostate.grader import GRAPH_ENSEMBLE, IMAGE_READER
from training.prostate.calibration import COVERAGE, calibrate
from training.prostate.data import Dataset
from training.prostate.ensemble import fit_ensemble
from training.prostate.graph_tables import paper_results
from training.prostate.rows import Rows
from training.prostate.splits import group_folds
from training.prostate.study import Study, Trial

FUSED = "Fused opinion"
PAPER_FOLDS = 5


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

    def scores(self, reader: str) -> Scores:
        rows = self.rows
        predictions = Predictions(
            rows.classes, rows.labels, self.opinions[reader], rows.groups.tolist()
        )
        title = f"{reader}: {self.title}"
        return score(predictions, title=title, method=self.method, role=self.role)


def settings_of(study: Study, rows: Rows, labelled_by: str) -> list[Setting]:
    """Each trial is judged under a fusion and a threshold that never saw its labels."""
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
    title = f"{_labs(rows, np.concatenate([one.split.test for one in folds]))}, split by slide"
    method = f"{len(folds)} folds by slide or patient, each calibrated without its own labels."
    settings = [setting(title, method, "development", folds)]
    for trial in study.across_labs:
        learned, tested = _labs(rows, trial.split.train), _labs(rows, trial.split.test)
        method = f"Trained on {learned}, and calibrated on labels from there alone."
        settings.append(setting(f"{learned} → {tested}", method, "development", [trial]))
    if len(study.final.split.test):
        method = "The final model on slides that no model learned from."
        settings.append(setting("reserved slides", method, "report", [study.final]))
    return settings


def evaluation_of(
    study: Study, dataset: Dataset, settings: Sequence[Setting], *, seed: int, command: str
) -> Evaluation:
    readers = (FUSED, IMAGE_READER, GRAPH_ENSEMBLE)
    scores = [setting.scores(reader) for reader in readers for setting in settings]
    paper_scores, paper_tables = _paper_results(study, dataset, seed)
    tables = [_uncertainty_table(settings), *paper_tables]
    return Evaluation(command=command, scores=scores + paper_scores, tables=tables)


def _judge(trial: Trial, calibrating: Sequence[Trial], rows: Rows) -> tuple[np.ndarray, ...]:
    fusion, threshold = calibrate(calibrating, rows, trial.split)
    fused = fusion(trial.reader_logits, trial.ensemble_probabilities)
    classes = np.arange(len(rows.classes))
    candidates = np.array([np.isin(classes, prediction_set(row, threshold)) for row in fused])
    by_image = fusion.reader_alone(trial.reader_logits)
    return fused, by_image, trial.ensemble_probabilities, candidates, trial.unfamiliar


def _uncertainty_table(settings: Sequence[Setting]) -> Table:
    table = Table(
        title="Knowing when not to answer",
        method=f"Conformal sets that aim to hold the label in {COVERAGE:.0%} of patches. Graded "
        "means a set of one class, on familiar tissue.",
        role="development",
        columns=[
            "Test",
            "Patches",
            "Coverage",
            "Unfamiliar",
            "Graded",
            "Errors, all",
            "Errors, graded",
        ],
        rows=[],
    )
    for one in settings:
        labels = one.rows.labels
        wrong = one.opinions[FUSED].argmax(axis=1) != labels
        graded = (one.candidates.sum(axis=1) == 1) & ~one.unfamiliar
        covered = one.candidates[np.arange(len(labels)), labels]
        shares = covered, one.unfamiliar, graded, wrong, wrong[graded]
        figures = [round(float(share.mean()), 3) if len(share) else None for share in shares]
        table.rows.append([one.title, len(labels), *figures])
    return table


def _paper_results(study: Study, dataset: Dataset, seed: int) -> tuple[list[Scores], list[Table]]:
    """The paper has five splits, which the ensemble, unlike the reader, can afford."""
    rows = dataset.rows
    splits = group_folds(rows, np.flatnonzero(~dataset.reserved), PAPER_FOLDS, seed)
    held_out = [
        fit_ensemble(rows.take(split.train), seed).predict(rows.features[split.test])
        for split in splits
    ]
    tested = rows.take(np.concatenate([split.test for split in splits]))
    folds = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
    return paper_results(tested, np.vstack(held_out), folds, study.final.ensemble)


def _labs(rows: Rows, which: Ints) -> str:
    names = [name[:1].upper() + name[1:] for name in np.unique(rows.sources[which]) if name]
    return " and ".join(names) or "Own data"
