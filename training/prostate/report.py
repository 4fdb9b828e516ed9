"""Turn a study into the model's evaluation file."""

from collections.abc import Sequence

import numpy as np

from urolens.pipeline.evaluation import Evaluation, Scores, Table
from urolens.pipeline.fields import State
from urolens.pipeline.prostate.grader import GRAPH_ENSEMBLE, IMAGE_READER
from urolens.training.prostate.biopsies import biopsy_table
from urolens.training.prostate.calibration import COVERAGE
from urolens.training.prostate.data import Dataset
from urolens.training.prostate.ensemble import fit_ensemble
from urolens.training.prostate.graph_tables import paper_results
from urolens.training.prostate.settings import FUSED, Setting
from urolens.training.prostate.splits import group_folds
from urolens.training.prostate.study import Study

PAPER_FOLDS = 5


def evaluation_of(
    study: Study, dataset: Dataset, settings: Sequence[Setting], *, seed: int, command: str
) -> Evaluation:
    readers = (FUSED, IMAGE_READER, GRAPH_ENSEMBLE)
    scores = [setting.scores(reader) for reader in readers for setting in settings]
    paper_scores, paper_tables = _paper_results(study, dataset, seed)
    biopsies = (biopsy_table(one, seed) for one in settings[:2] if one.role == "development")
    tables = [_uncertainty_table(settings), *(one for one in biopsies if one.rows), *paper_tables]
    return Evaluation(command=command, scores=scores + paper_scores, tables=tables)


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
        graded = one.states == State.GRADED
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
