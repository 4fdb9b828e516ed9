"""`urolens train`, `evaluate` and their helpers. They need the `train` extra, loaded on demand."""

import shlex
import sys
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from urolens.catalogue import load_grader, open_model
from urolens.cli.options import ModelFolder, Mpp, PreferScale
from urolens.cli.progress import progress_bars
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.evaluation import Evaluation
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.models import CARD_FILE, Model
from urolens.pipeline.organs import BLADDER, ORGANS, PROSTATE, Organ
from urolens.settings import Settings

Task = StrEnum("Task", [*ORGANS, "anatomy", "cells", "nuclei", "pen", "quality"])  # type: ignore[misc]
Paths = Annotated[
    list[Path],
    typer.Argument(help="Folders of slides or patches, class folders, or tables.", exists=True),
]


def train(
    task: Task,
    paths: Paths,
    out: Annotated[
        Path | None,
        typer.Option(help="The model folder. By default, one that the dashboard lists."),
    ] = None,
    name: Annotated[str, typer.Option(help="The model's name on its card.")] = "",
    version: Annotated[str, typer.Option()] = "1",
    recipe: Annotated[str, typer.Option(help="See docs/training.md.")] = "default",
    seed: int = 0,
    about: Annotated[
        Path | None, typer.Option(help="A TOML file of credit and terms.", exists=True)
    ] = None,
    mpp: Mpp = None,
    prefer_scale: PreferScale = None,
    replace: Annotated[bool, typer.Option(help="Overwrite a finished model.")] = False,
    encoder: Annotated[
        str, typer.Option(help="For prostate: an encoder from `urolens encoder add`.")
    ] = "",
    teacher: Annotated[
        Path | None, typer.Option(help="For anatomy: SHELL's ONNX file.", exists=True)
    ] = None,
) -> None:
    """Train a model into a folder. Run it again to carry on where it stopped."""
    from urolens.encoders.added import find_encoder
    from urolens.pipeline.inputs.datasets import find_examples
    from urolens.training.options import TrainingOptions, with_provenance

    name = name or f"own-{task}"
    out = out or Settings.from_environment().models_dir / Path(f"{name}-{version}").name
    if (out / CARD_FILE).exists() and not replace:
        raise UroLensError(f"{out} holds a finished model. Give a new --version, or --replace.")
    if encoder and task != PROSTATE.key:
        raise typer.BadParameter("only a prostate model takes an --encoder")
    added = find_encoder(encoder, Settings.from_environment().encoders_dir) if encoder else None
    options = TrainingOptions(
        name, version, seed, recipe, command=command_as_typed(), encoder=added
    )
    options = with_provenance(options, about) if about else options
    _require_training_libraries()
    if task in ORGANS:
        examples = find_examples(paths, ORGANS[task].classes, mpp, prefer_scale)
    match task:
        case "bladder":
            from urolens.training.bladder.train import train as train_bladder

            train_bladder(examples, out, options)
        case "prostate":
            from urolens.training.prostate.train import train as train_prostate

            train_prostate(examples, out, options)
        case "anatomy":
            from urolens.training.anatomy.train import train as train_anatomy

            if teacher is None:
                raise typer.BadParameter("anatomy needs a --teacher")
            train_anatomy(
                find_examples(paths, PROSTATE.classes, mpp, prefer_scale), teacher, out, options
            )
        case "cells":
            from urolens.training.cells.train import train as train_cells

            train_cells(_only(paths), out, options)
        case "nuclei":
            from urolens.training.nuclei.train import train as train_nuclei

            train_nuclei(_only(paths), out, options)
        case "pen":
            from urolens.training.pen.train import train as train_pen

            train_pen(_only(paths), out, options)
        case "quality":
            from urolens.training.quality.train import train as train_quality

            train_quality(_only(paths), out, options)
    model = Model.open(out)
    typer.echo(f"{model.title} is in {out}.\n{model.card.performance}")


def evaluate(
    task: Task,
    paths: Paths,
    model: ModelFolder = None,
    split: Annotated[str, typer.Option(help="Score only the rows of this split.")] = "",
    mpp: Mpp = None,
    prefer_scale: PreferScale = None,
    out: Annotated[Path | None, typer.Option(help="Also write the results as JSON.")] = None,
) -> None:
    """Score a model on labelled data."""
    from urolens.pipeline.inputs.datasets import find_examples

    _require_training_libraries()
    if task in ORGANS:
        found = find_examples(paths, ORGANS[task].classes, mpp, prefer_scale)
        examples = [one for one in found if one.label and split in ("", one.split)]
        evaluation = _evaluate_organ(ORGANS[task], examples, model)
    elif task == "anatomy":
        from urolens.training.anatomy.evaluate import dice_table

        outlined = find_examples(paths, PROSTATE.classes, mpp, prefer_scale)
        table = dice_table(open_model(task, model).encoders["anatomy"], outlined)
        evaluation = Evaluation(command=command_as_typed(), tables=[table])
    elif task == "cells":
        from urolens.training.cells.train import evaluate as evaluate_cells

        evaluation = evaluate_cells(open_model(task, model), _only(paths))
    elif task == "nuclei":
        from urolens.training.nuclei.evaluate import evaluate as evaluate_nuclei

        evaluation = evaluate_nuclei(open_model(task, model), _only(paths))
    elif task == "pen":
        from urolens.training.pen.evaluate import evaluate as evaluate_pen

        evaluation = evaluate_pen(open_model(task, model), _only(paths))
    else:
        from urolens.training.quality.evaluate import evaluate as evaluate_quality

        evaluation = evaluate_quality(open_model(task, model), _only(paths))
    print_evaluation(evaluation)
    if out:
        out.write_text(evaluation.model_dump_json(indent=2), encoding="utf-8")


def cut_panda(
    panda: Annotated[Path, typer.Argument(help="As Kaggle has it.", exists=True, file_okay=False)],
    out: Annotated[Path, typer.Argument(help="For the patches and labels.csv.", file_okay=False)],
) -> None:
    """Cut the PANDA slides along their masks into labelled patches."""
    _require_training_libraries()
    from urolens.training.prostate import panda as cutter

    cutter.cut_panda(panda, out)


def compare_segmenters(
    patches: Annotated[Path, typer.Argument(help="Labelled patches of several labs.", exists=True)],
) -> None:
    """Score the tree ensemble on each lab left out, with each nuclei segmenter."""
    _require_training_libraries()
    from urolens.training.nuclei import grading

    grading.compare_segmenters(patches)


def _evaluate_organ(organ: Organ, examples: list[Example], folder: Path | None) -> Evaluation:
    from urolens.pipeline.parallel import map_in_order
    from urolens.validation import grade_example, tally

    if organ is BLADDER:
        from urolens.training.bladder.evaluate import evaluate as own_checks
    else:
        from urolens.training.prostate.evaluate import evaluate as own_checks

    if not examples:
        names = ", ".join(organ.classes)
        raise UroLensError(f"No patch here has a label. Use a table, or folders named {names}.")
    grader = load_grader(organ, folder)
    with progress_bars() as bars:
        graded = map_in_order(lambda example: grade_example(organ, grader, example), examples)
        outcomes = list(bars.track(graded, total=len(examples), description="Patches"))
    evaluation = tally(organ, outcomes, command=command_as_typed())
    if not evaluation.scores:
        raise UroLensError(f"No patch could be graded. {outcomes[0].summary.reasons[0]}")
    usable = [one for one, got in zip(examples, outcomes, strict=True) if got.summary.has_opinion]
    checks = own_checks(grader.model, usable)
    evaluation.tables += [table.model_copy(update={"role": "given"}) for table in checks]
    return evaluation


def _require_training_libraries() -> None:
    if not find_spec("tensorflow"):
        raise UroLensError('This command needs the training libraries: pip install ".[train]".')


def _only(paths: list[Path]) -> Path:
    if len(paths) > 1:
        raise typer.BadParameter("this model takes one path")
    return paths[0]


def command_as_typed() -> str:
    """As typed, without the folders above absolute paths: a model folder is made to be shared."""
    words = [f"DATA/{Path(w).name}" if Path(w).is_absolute() else w for w in sys.argv[1:]]
    return shlex.join(["urolens", *words])


def print_evaluation(evaluation: Evaluation) -> None:
    from urolens.figures.scores import all_tables, provenance, text_rows

    console = Console(markup=False, highlight=False)
    for table in all_tables(evaluation):
        drawn = Table(*table.columns)
        for row in text_rows(table):
            drawn.add_row(*row)
        console.print(table.title, style="bold")
        console.print(provenance(table), drawn, "")
