"""The paper's comparison of methods on our data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from urolens.pipeline.arrays import Ints
from urolens.pipeline.evaluation import Rates, Scores, Table
from urolens.pipeline.metrics import ACCURACY, Predictions, score
from urolens.pipeline.organs import BLADDER
from urolens.training.bladder.calibration import embed_patches
from urolens.training.bladder.data import Tile, labels_of
from urolens.training.bladder.evaluate import INFILTRATIVE, Row
from urolens.training.bladder.fields import Fields, make_fields
from urolens.training.bladder.fitting import fit
from urolens.training.bladder.published import AVERAGE_COLUMNS, PER_CLASS_COLUMNS
from urolens.training.bladder.recipes import DCEAC, METHODS, SHORT_PAPER, Method, Recipe
from urolens.training.bladder.rules import AREA_RULE, area_rule, fit_area_thresholds, shape_rule
from urolens.training.checkpoints import Checkpoints
from urolens.training.patches import Patch

WITHOUT_SHAPE = "DCEAC without the shape loss"


@dataclass(frozen=True)
class Study:
    """Further training runs, each scored on the `report` patches."""

    tiles: Sequence[Tile]
    develop: Sequence[Patch]
    report: Sequence[Patch]
    recipe: Recipe
    seed: int
    checkpoints: Checkpoints

    def compare_methods(self, labelled_by: str) -> list[Table]:
        runs = {name: list(map(self._score, seeds)) for name, seeds in self._guesses().items()}
        method = (
            f"{len(self.report)} unseen patches, against {labelled_by}; means over the seeds. "
            "The four methods share the tumour-cell map and the shape loss. Clusters are named "
            "from measured shape, never matched to labels. The shape rule is the measurement that "
            "guides training, on the same map, with no clustering."
        )
        summary: list[Row] = []
        for name, seeds in runs.items():
            agreements = [one.overall[ACCURACY].value for one in seeds]
            by_seed = ", ".join(f"{value:.3f}" for value in agreements) if seeds[1:] else None
            recall = _mean([one.per_class[INFILTRATIVE].sensitivity for one in seeds])
            summary.append([name, _mean(agreements), recall, by_seed])
        per_class: list[Row] = [
            [pattern.name, name, *_mean_rates([one.per_class[index] for one in seeds])[:-1]]
            for index, pattern in enumerate(BLADDER.patterns)
            for name, seeds in runs.items()
        ]
        averages: list[Row] = [
            [average.title(), name, *_mean_rates([getattr(one, average) for one in seeds])]
            for average in ("micro", "macro")
            for name, seeds in runs.items()
        ]
        summary_columns = ["Method", "Agreement", "Infiltrative recall", "Agreement by seed"]
        return [
            Table(title=title, method=method, role="report", columns=columns, rows=rows)
            for title, columns, rows in (
                ("Methods compared", summary_columns, summary),
                ("Methods compared, per class", PER_CLASS_COLUMNS, per_class),
                ("Methods compared, averages", AVERAGE_COLUMNS, averages),
            )
        ]

    def _guesses(self) -> dict[str, list[Ints]]:
        """Each method's guesses for the `report` patches, by seed."""
        guesses: dict[str, list[Ints]] = defaultdict(list)
        for seed in range(self.seed, self.seed + self.recipe.compared_seeds):
            fields = make_fields(self.tiles, self.recipe, seed)
            for method in METHODS:
                guesses[method.name].append(self._run(fields, self.recipe, method, seed))
            plain = replace(self.recipe, shape_weight=0)
            guesses[WITHOUT_SHAPE].append(self._run(fields, plain, DCEAC, seed))
        epochs = f"{SHORT_PAPER.pretraining_epochs}+{SHORT_PAPER.clustering_epochs} epochs"
        name = f"DCEAC on RGB as published, short schedule ({epochs}), one seed"
        fields = make_fields(self.tiles, SHORT_PAPER, self.seed)
        guesses[name] = [self._run(fields, SHORT_PAPER, DCEAC, self.seed)]
        report, develop = ([Tile(one.rgb) for one in some] for some in (self.report, self.develop))
        guesses[AREA_RULE] = [area_rule(report)]
        if develop:
            low, high = fit_area_thresholds(develop, labels_of(self.develop))
            name = f"Area rule fitted to the develop labels ({low:.1%} and {high:.0%})"
            guesses[name] = [area_rule(report, (low, high))]
        return guesses | {"Shape rule": [shape_rule(report)]}

    def _run(self, fields: Sequence[Fields], recipe: Recipe, method: Method, seed: int) -> Ints:
        network = fit(fields, recipe, method, seed, self.checkpoints)
        return np.asarray(network.assign(embed_patches(network, self.report)).argmax(axis=1))

    def _score(self, guesses: Ints) -> Scores:
        groups = [patch.example.group for patch in self.report]
        certain = np.eye(len(BLADDER.classes))[guesses]
        predictions = Predictions(BLADDER.classes, labels_of(self.report), certain, groups)
        return score(predictions, title="", method="", role="report")


def _mean_rates(seeds: Sequence[Rates]) -> list[float | None]:
    names = ("sensitivity", "specificity", "f1", "accuracy", "hard_auc")
    return [_mean([getattr(rates, name) for rates in seeds]) for name in names]


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
