"""Whether the paper's ensemble adds to the head on labs left out, and so joins the decision."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from urolens.pipeline.arrays import Floats, Ints
from urolens.pipeline.evaluation import Scores, Table
from urolens.pipeline.grader import stacked
from urolens.pipeline.prostate.grader import GRAPH_ENSEMBLE, ensemble_logits
from urolens.training.cache import digest, kept_arrays
from urolens.training.prostate.paper.ensemble import FittedEnsemble, fit_ensemble
from urolens.training.prostate.paper.tables import paper_results
from urolens.training.prostate.report import mean_over_tests, scores_of
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.study import Study, Test

TRIED_WEIGHT = 0.3
LEAST_GAIN = 0.02
"""In either question, with no loss in the other. Less is noise, and would double a slide's time."""


@dataclass(frozen=True)
class EnsembleTrial:
    fitted: FittedEnsemble
    weight: float
    scores: list[Scores]
    tables: list[Table]


def try_ensemble(study: Study, work: Path, *, seed: int, labels: str) -> EnsembleTrial | None:
    """None where the labels name too few classes for an ensemble."""
    rows = study.dataset.rows
    tests = [*study.deciding, study.folds]
    if any(len(set(_teaching(rows, t.split.train).labels)) < 2 for x in tests for t in x.trials):
        return None
    glands = stacked(study.views.plain, "glands")[:, None].repeat(rows.features.shape[1], axis=1)
    with_glands = replace(rows, features=np.concatenate([rows.features, glands], axis=2))
    votes, gland_votes = (_votes(one, study.deciding, work, seed) for one in (rows, with_glands))

    def figures(votes: Floats, weight: float) -> Floats:
        added, means = weight * ensemble_logits(study.final.head, votes), study.views.means
        return mean_over_tests(study, [one.probabilities(means, added) for one in study.deciding])

    tried = {
        "The head alone": figures(votes, 0),
        "With the ensemble": figures(votes, TRIED_WEIGHT),
        "With an ensemble that also reads gland measures": figures(gland_votes, TRIED_WEIGHT),
        "The ensemble alone": mean_over_tests(study, [votes[t.indices] for t in study.deciding]),
        "The ensemble alone, with gland measures": mean_over_tests(
            study, [gland_votes[one.indices] for one in study.deciding]
        ),
    }
    gains = (tried["With the ensemble"] - tried["The head alone"])[:2]
    joins = gains.max() >= LEAST_GAIN and gains.min() >= 0
    table = Table(
        title="Does the paper's ensemble add to the decision?",
        method=f"Means over: {'; '.join(one.title for one in study.deciding)}. Its "
        f"log-probabilities are added at a weight of {TRIED_WEIGHT}. It joins if one of the first "
        f"two figures rises by {LEAST_GAIN} and neither falls: here it "
        f"{'does' if joins else 'does not'}. The last also moves when an opinion only leans "
        "further toward carcinoma.",
        role="development",
        columns=["Opinion", "Cancer AUC", "κ between patterns", "κ over four classes"],
        rows=[[name, *own.round(3).tolist()] for name, own in tried.items()],
    )
    scores = [
        scores_of(one, study.rows_of(one), votes[one.indices], GRAPH_ENSEMBLE, labels)
        for one in study.deciding
    ]
    fitted = fit_ensemble(_teaching(rows, study.final.split.train), seed)
    own_scores, own_tables = _papers_own_tasks(study, fitted, work, seed)
    return EnsembleTrial(fitted, TRIED_WEIGHT * joins, scores + own_scores, [table, *own_tables])


def _papers_own_tasks(
    study: Study, fitted: FittedEnsemble, work: Path, seed: int
) -> tuple[list[Scores], list[Table]]:
    rows, folds = study.dataset.rows, study.folds
    sizes = [len(trial.split.test) for trial in folds.trials]
    votes = _votes(rows, [folds], work, seed)[folds.indices]
    return paper_results(study.rows_of(folds), votes, np.repeat(range(len(sizes)), sizes), fitted)


def _votes(rows: Rows, tests: list[Test], work: Path, seed: int) -> Floats:
    """(n, classes) for the rows of these tests, from ensembles that never saw them."""
    votes = np.zeros((len(rows.labels), len(rows.classes)))
    for split in (trial.split for test in tests for trial in test.trials):
        teaching, tested = _teaching(rows, split.train), rows.features[split.test]
        key = digest(teaching.features, teaching.labels, teaching.groups, tested, seed)
        votes[split.test] = kept_arrays(
            work / f"votes-{key}.npz", partial(_vote, teaching, tested, seed)
        )[0]
    return votes


def _vote(teaching: Rows, tested: Floats, seed: int) -> list[Floats]:
    return [fit_ensemble(teaching, seed).predict(tested)]


def _teaching(rows: Rows, train: Ints) -> Rows:
    return rows.take(train[rows.has_class[train]])
