"""Score the input checks with one stain network."""

from pathlib import Path

from urolens.pipeline.evaluation import Evaluation
from urolens.pipeline.models import Model
from urolens.training.refusals import evaluate_refusals

COMMAND = "urolens evaluate quality DATA"


def evaluate(model: Model, data: Path) -> Evaluation:
    return Evaluation(command=COMMAND, tables=[evaluate_refusals(data, model.folder)])
