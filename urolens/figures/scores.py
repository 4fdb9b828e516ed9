"""An evaluation as plain tables: the same rows on the page, in files and on the command line."""

from collections.abc import Iterable
from typing import NamedTuple

from urolens.pipeline.evaluation import Evaluation, Rates, Role, Scores, Table
from urolens.pipeline.organs import ORGANS

Cell = str | int | float | None

ROLE_NAMES: dict[Role, str] = {
    "report": "Held-out figures: these data guided no choice",
    "development": "Development figures: these data guided our choices",
    "given": "Figures on the data that you gave",
    "published": "As published, on other data",
}
RATE_NAMES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "accuracy": "Accuracy, one against the rest",
    "auc": "AUC",
    "hard_auc": "AUC of hard labels",
}
MAP_TITLE = "t-SNE map of the embedding"
PATTERNS = {one.key: one for organ in ORGANS.values() for one in organ.patterns}


class ScoreTables(NamedTuple):
    overall: Table
    per_class: Table
    confusion: Table


def score_tables(scores: Scores) -> ScoreTables:
    """Numbers stay numbers; `cell_text` writes them for the eye."""

    def table(what: str, columns: Iterable[str], rows: Iterable[Iterable[Cell]]) -> Table:
        return Table(
            title=f"{scores.title}: {what}",
            method=scores.method,
            role=scores.role,
            columns=list(columns),
            rows=[list(row) for row in rows],
        )

    names = [class_name(key) for key in scores.classes]
    counts = [sum(row) for row in scores.confusion]
    by_class = zip(names, counts, scores.groups_per_class, scores.per_class, strict=True)
    per_class = [[name, count, groups, *_cells(rates)] for name, count, groups, rates in by_class]
    per_class.append(["Micro average", sum(counts), None, *_cells(scores.micro)])
    per_class.append(["Macro average", sum(counts), None, *_cells(scores.macro)])
    figures = scores.overall.items()
    return ScoreTables(
        table(
            "overall",
            ["Measure", "Value", "95% interval from", "95% interval to"],
            ([name, figure.value, *(figure.interval or (None, None))] for name, figure in figures),
        ),
        table("by class", ["Class", "Patches", "Groups", *RATE_NAMES.values()], per_class),
        table(
            "confusion matrix",
            ["Label", *(f"Predicted {name}" for name in names)],
            ([name, *row] for name, row in zip(names, scores.confusion, strict=True)),
        ),
    )


def all_tables(evaluation: Evaluation) -> list[Table]:
    """Every table to be read, the headline first."""
    scored = [table for scores in evaluation.scores for table in score_tables(scores)]
    return [*filter(None, [evaluation.calls, evaluation.gain]), *scored, *evaluation.tables]


def class_name(key: str) -> str:
    return PATTERNS[key].name if key in PATTERNS else key.capitalize()


def cell_text(cell: Cell) -> str:
    if cell is None:
        return "–"
    return f"{cell:.{3 if abs(cell) < 10 else 1}f}" if isinstance(cell, float) else str(cell)


def text_rows(table: Table) -> list[list[str]]:
    return [[cell_text(cell) for cell in row] for row in table.rows]


def provenance(result: Table | Scores) -> str:
    """The line that must go wherever the figures go."""
    return f"{ROLE_NAMES[result.role]}. {result.method}"


def _cells(rates: Rates) -> list[Cell]:
    return [getattr(rates, name) for name in RATE_NAMES]
