"""Full DCEAC training on a study's fields. It needs the `train` extra, and a process of its own."""

from collections.abc import Callable
from pathlib import Path

from rich.progress import Progress, TaskID

from urolens.pipeline.bladder.objects import UM_PER_PX
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.models import Model
from urolens.training.bladder.train import train
from urolens.training.options import TrainingOptions

Report = Callable[[str, float], None]


class _ReportedProgress(Progress):
    def __init__(self, report: Report) -> None:
        super().__init__(disable=True)
        self._report = report

    def advance(self, task_id: TaskID, advance: float = 1) -> None:
        super().advance(task_id, advance)
        task = self.tasks[self.task_ids.index(task_id)]
        stage = "Pre-training" if len(self.tasks) == 1 else "Training the clusters"
        self._report(f"{stage}: epoch {task.completed:g} of {task.total:g}", task.percentage / 100)


def train_dceac(
    tiles: Path, out: Path, name: str, version: int, recipe: str, report: Report
) -> Model:
    """`tiles` holds a picture of each field, at the model's scale."""
    report("Preparing the fields for training", 0)
    examples = [Example(path, UM_PER_PX, group=path.stem) for path in sorted(tiles.iterdir())]
    command = "Cluster your slides, in the dashboard"
    options = TrainingOptions(name, str(version), recipe=recipe, command=command)
    train(examples, out, options, _ReportedProgress(report))
    return Model.open(out)
