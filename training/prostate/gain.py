"""What a new lab gains from a few labels of its own."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Floats
from urolens.pipeline.evaluation import Table
from urolens.pipeline.prostate.fitting import refit
from urolens.pipeline.prostate.head import LinearHead
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.study import Study

LABEL_COUNTS = (20, 50, 100)
MIN_GROUPS = 6
TESTED_SHARE = 0.25


def gain_table(study: Study, *, rounds: int, seed: int) -> Table | None:
    table = Table(
        title="What labels from a new lab gain",
        method="A lab is left out of training, and a quarter of its patients are set aside, "
        f"{rounds} times. Random patches of the rest are labelled benign or carcinoma, and the "
        "head is adapted. Figures are the share of errors on the patients set aside, at a "
        "probability of one half. A lab needs both classes, and named patients.",
        role="development",
        columns=["Lab", "Labels", "Errors before", "Errors after"],
        rows=[],
    )
    rng, by_count = np.random.default_rng(seed), {count: list[Floats]() for count in LABEL_COUNTS}
    for test in study.left_out:
        rows, means = study.rows_of(test), study.views.means[test.indices]
        if len(set(rows.groups)) < MIN_GROUPS or len(set(rows.labels > 0)) < 2:
            continue
        draws = [list(_errors(test.trials[0].head, means, rows, rng)) for _ in range(rounds)]
        for count, errors in zip(LABEL_COUNTS, np.mean(draws, axis=0), strict=True):
            table.rows.append([test.title.removesuffix(" left out"), count, *errors.round(3)])
            by_count[count].append(errors)
    if not table.rows:
        return None
    table.rows += [["Mean", n, *np.mean(errors, axis=0).round(3)] for n, errors in by_count.items()]
    return table


def _errors(head: LinearHead, means: Floats, rows: Rows, rng: Generator) -> Iterator[list[float]]:
    """For each count of labels: before and after."""
    names, groups = np.unique(rows.groups, return_inverse=True)
    is_tested = np.isin(groups, rng.permutation(len(names))[: round(TESTED_SHARE * len(names))])
    pool, is_cancer = rng.permutation(np.flatnonzero(~is_tested)), rows.labels > 0
    allowed = np.column_stack([~is_cancer, *[is_cancer] * 3])

    def error(head: LinearHead) -> float:
        return float(np.mean((head.logits(means[is_tested])[:, 0] < 0) != is_cancer[is_tested]))

    for given in (pool[:count] for count in LABEL_COUNTS):
        yield [error(head), error(refit(head, means[given], allowed[given], groups[given]))]
