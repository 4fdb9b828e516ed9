"""An evaluation's tables in the terminal."""

from rich.console import Console
from rich.table import Table

from urolens.figures.scores import all_tables, provenance, text_rows
from urolens.pipeline.evaluation import Evaluation


def print_evaluation(evaluation: Evaluation) -> None:
    console = Console(markup=False, highlight=False)
    for table in all_tables(evaluation):
        drawn = Table(*table.columns)
        for row in text_rows(table):
            drawn.add_row(*row)
        console.print(table.title, style="bold")
        console.print(provenance(table), drawn, "")
