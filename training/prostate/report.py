"""The tables of a prostate study: the carcinoma call first, then the patterns."""

from collections.abc import Sequence

import numpy as np

from urolens.pipeline.arrays import Floats, Mask
from urolens.pipeline.evaluation import Scores, Table
from urolens.pipeline.metrics import Predictions, quadratic_kappa, roc_auc, score
from urolens.pipeline.opinion import give_opinion
from urolens.pipeline.prostate.grader import ProstateGrader
from urolens.pipeline.summary import Summary
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.study import Study, Test


def opinions_in(test: Test, study: Study, grader: ProstateGrader) -> list[Summary]:
    """As a clinician would get them, under each trial's head."""
    opinions = []
    for trial in test.trials:
        own = grader.with_head(vars(trial.head))
        readings = own.classify([study.views.plain[row] for row in trial.split.test])
        opinions += [give_opinion(own.organ, own, [one], np.ones(1)) for one in readings]
    return opinions


def calls_table(study: Study, opinions: dict[str, list[Summary]], labels: str) -> Table:
    table = Table(
        title="Carcinoma calls on tissue that the model had not seen",
        method="Missed: carcinoma called “unlikely”. Overcalled: benign tissue called “likely”. "
        f"Declined: “cannot tell”. The last column is a share of the calls that it made.{labels}",
        role="development",
        columns=["Tested on", "Cancers missed", "Benign patches overcalled", "Declined", "Wrong"],
        rows=[],
    )
    for test in [*study.deciding, *study.reserved]:
        is_cancer = study.rows_of(test).labels > 0
        calls = np.array([one.carcinoma for one in opinions[test.title]])
        missed, overcalled = calls[is_cancer] == "unlikely", calls[~is_cancer] == "likely"
        declined = calls == "cannot tell"
        wrong = (missed.sum() + overcalled.sum()) / max((~declined).sum(), 1)
        counts = (
            f"{one.sum()} of {len(one)}" if len(one) else None for one in (missed, overcalled)
        )
        table.rows.append([test.title, *counts, f"{declined.mean():.0%}", f"{wrong:.1%}"])
    return table


def carcinoma_table(study: Study) -> Table:
    views = study.views
    table = Table(
        title="Carcinoma or not",
        method="Cleared and found are at a probability of one half, with no patch declined. A "
        "distortion's cost is the AUC that it loses, on up to 300 patches a lab.",
        role="development",
        columns=["Tested on", "Patches", "Benign cleared", "Carcinoma found", "AUC"],
        rows=[],
    )
    table.columns += [f"AUC lost: {name.lower()}" for name in views.stressed]
    for test in [*study.deciding, *study.reserved]:
        is_cancer, benign = study.rows_of(test).labels > 0, test.probabilities(views.means)[:, 0]
        figures = [_mean(benign[~is_cancer] > 0.5), _mean(benign[is_cancer] <= 0.5)]
        figures.append(roc_auc(is_cancer, -benign))
        chosen = np.isin(test.indices, views.stressed_rows)
        for stressed in views.stressed.values():
            means = views.means.copy()
            means[views.stressed_rows] = stressed
            before, after = (
                roc_auc(is_cancer[chosen], -one[chosen])
                for one in (benign, test.probabilities(means)[:, 0])
            )
            figures.append(None if before is None or after is None else before - after)
        table.rows.append([test.title, len(benign), *map(rounded, figures)])
    return table


def status_table(study: Study, opinions: dict[str, list[Summary]]) -> Table:
    table = Table(
        title="Knowing when not to name a pattern",
        method="Graded means familiar tissue, a call on carcinoma, and then one pattern alone in "
        "its conformal set. A label without a pattern is met by any pattern.",
        role="development",
        columns=["Tested on", "Unfamiliar", "Graded", "Errors, all", "Errors, graded"],
        rows=[],
    )
    for test in [*study.deciding, *study.reserved]:
        rows, own = study.rows_of(test), opinions[test.title]
        guesses = [rows.classes.index(one.label) for one in own]
        wrong = ~rows.allowed[np.arange(len(own)), guesses]
        graded = np.array([one.status == "graded" for one in own])
        familiar = [t.head.is_familiar(study.views.means[t.split.test]) for t in test.trials]
        shares = ~np.concatenate(familiar), graded, wrong, wrong[graded]
        table.rows.append([test.title, *(rounded(_mean(share)) for share in shares)])
    return table


def scores_of(test: Test, rows: Rows, probabilities: Floats, method: str, labels: str) -> Scores:
    """By pattern where the labels name any, and otherwise carcinoma or not."""
    named = rows.has_class
    if (rows.labels[named] > 0).any():
        groups = rows.groups[named].tolist()
        predictions = Predictions(rows.classes, rows.labels[named], probabilities[named], groups)
    else:
        benign, is_cancer = probabilities[:, 0], (rows.labels > 0).astype(int)
        either = np.column_stack([benign, 1 - benign])
        predictions = Predictions(("benign", "carcinoma"), is_cancer, either, rows.groups.tolist())
    title = f"{method}: {test.title}"
    return score(predictions, title=title, method=test.method + labels, role=test.role)


def mean_over_tests(study: Study, probabilities: Sequence[Floats]) -> Floats:
    """Of the deciding tests, each where its labels allow it: the cancer AUC, κ between the
    patterns of carcinoma, and κ over all classes."""
    figures = []
    for test, own in zip(study.deciding, probabilities, strict=True):
        rows = study.rows_of(test)
        named, is_cancer, count = rows.has_class, rows.labels > 0, own.shape[1]
        patterned = named & is_cancer
        figures.append(
            [
                roc_auc(is_cancer, -own[:, 0]),
                quadratic_kappa(rows.labels[patterned], 1 + own[patterned, 1:].argmax(1), count),
                quadratic_kappa(rows.labels[named], own[named].argmax(axis=1), count),
            ]
        )
    return np.asarray(np.ma.masked_invalid(np.array(figures, float)).mean(axis=0).filled(0))


def rounded(figure: float | None) -> float | None:
    return None if figure is None else round(figure, 3)


def _mean(values: Floats | Mask) -> float | None:
    return float(values.mean()) if len(values) else None
