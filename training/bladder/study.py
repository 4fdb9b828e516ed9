"""The paper's comparison of methods on our data, and what happens with one slide left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from urolens.pipeline.arrays import Ints
from urolens.pipeline.bladder.grader import BladderGrader
from urolens.pipeline.bladder.settings import CLASSES
from urolens.pipeline.evaluation import Rates, Scores, Table
from urolens.pipeline.metrics import ACCURACY, Predictions, score
from urolens.pipeline.organs import BLADDER
from urolens.training.bladder.calibration import embed_patches, fit_settings, write_dceac
from urolens.training.bladder.data import Tile, labels_of
from urolens.training.bladder.evaluate import (
    ABSTENTION_COLUMNS,
    INFILTRATIVE,
    Row,
    abstention_figures,
)
from urolens.training.bladder.fields import Fields, make_fields
from urolens.training.bladder.fitting import fit
from urolens.training.bladder.published import AVERAGE_COLUMNS, PER_CLASS_COLUMNS
from urolens.training.bladder.recipes import DCEAC, METHODS, SHORT_PAPER, Method, Recipe
from urolens.training.bladder.rules import AREA_RULE, area_rule, fit_area_thresholds, shape_rule
from urolens.training.checkpoints import Checkpoints
from urolens.training.patches import Patch

MAX_LEFT_OUT = 3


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
            f"{len(self.report)} held-out patches, against {labelled_by}; means over the seeds. "
            "The four methods share the chromogen input and the shape loss. Clusters are named "
            "from measured shape, never matched to labels. The shape rule is the measurement that "
            "guides training, with no network."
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

    def leave_slides_out(self) -> list[Table]:
        """Train and calibrate again without each slide that held-out patches were cut from."""
        trained_on = frozenset().union(*(tile.groups for tile in self.tiles))
        shared = sorted(trained_on & {patch.example.group for patch in self.report})
        rows: list[Row] = []
        for number, group in enumerate(shared[:MAX_LEFT_OUT], 1):
            tiles = [tile for tile in self.tiles if group not in tile.groups]
            if not tiles:
                continue
            fields = make_fields(tiles, self.recipe, self.seed)
            network = fit(fields, self.recipe, DCEAC, self.seed, self.checkpoints)
            develop = [patch for patch in self.develop if patch.example.group != group]
            folder = self.checkpoints.folder / f"without slide {number}"
            model = write_dceac(folder, network, fit_settings(network, fields, develop, self.seed))
            patches = [patch for patch in self.report if patch.example.group == group]
            # A group's name may identify a patient, so a slide goes by its number and its stain.
            stain = next(tile.profile.chromogen for tile in self.tiles if group in tile.groups)
            figures = abstention_figures(BladderGrader(model), patches)
            rows.append([f"Slide {number} ({stain})", *figures])
        table = Table(
            title="One slide left out",
            method="The model is trained and calibrated without the slide, and scored on its "
            "held-out patches. Where too few labels remain, the set threshold is the fallback. The "
            "constants of stain separation and shape were chosen with every slide in view.",
            role="report",
            columns=["Left out", *ABSTENTION_COLUMNS],
            rows=rows,
        )
        return [table] if rows else []

    def _guesses(self) -> dict[str, list[Ints]]:
        """Each method's guesses for the `report` patches, by seed."""
        guesses: dict[str, list[Ints]] = {method.name: [] for method in METHODS}
        for seed in range(self.seed, self.seed + self.recipe.compared_seeds):
            fields = make_fields(self.tiles, self.recipe, seed)
            for method in METHODS:
                guesses[method.name].append(self._run(fields, self.recipe, method, seed))
        epochs = f"{SHORT_PAPER.pretraining_epochs}+{SHORT_PAPER.clustering_epochs} epochs"
        for name, recipe in {
            "DCEAC without the shape loss, one seed": replace(self.recipe, shape_weight=0),
            f"DCEAC on RGB as published, short schedule ({epochs}), one seed": SHORT_PAPER,
        }.items():
            fields = make_fields(self.tiles, recipe, self.seed)
            guesses[name] = [self._run(fields, recipe, DCEAC, self.seed)]
        guesses[AREA_RULE] = [area_rule(self.report)]
        if self.develop:
            low, high = fit_area_thresholds(self.develop)
            name = f"Area rule fitted to the develop labels ({low:.1%} and {high:.0%})"
            guesses[name] = [area_rule(self.report, (low, high))]
        return guesses | {"Shape rule": [shape_rule(self.report)]}

    def _run(self, fields: Sequence[Fields], recipe: Recipe, method: Method, seed: int) -> Ints:
        network = fit(fields, recipe, method, seed, self.checkpoints)
        return np.asarray(network.assign(embed_patches(network, self.report)).argmax(axis=1))

    def _score(self, guesses: Ints) -> Scores:
        groups = [patch.example.group for patch in self.report]
        certain = np.eye(len(CLASSES))[guesses]
        predictions = Predictions(CLASSES, labels_of(self.report), certain, groups)
        return score(predictions, title="", method="", role="report")


def _mean_rates(seeds: Sequence[Rates]) -> list[float | None]:
    names = ("sensitivity", "specificity", "f1", "accuracy", "hard_auc")
    return [_mean([getattr(rates, name) for rates in seeds]) for name in names]


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
