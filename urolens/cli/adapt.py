"""`urolens adapt`: fit a model's head to a lab's labelled patches. It needs no `train` extra."""

from pathlib import Path
from typing import Annotated

import typer

from urolens.catalogue import load_grader
from urolens.cli.options import DataDir, ModelFolder, Mpp, OrganKey, PreferScale, settings_for
from urolens.cli.progress import progress_bars
from urolens.cli.train import command_as_typed, print_evaluation
from urolens.encoders.added import find_encoder
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.labels import labels_for
from urolens.pipeline.models import CARD_FILE
from urolens.pipeline.organs import ORGANS


def adapt(
    organ: OrganKey,
    data: Annotated[list[Path], typer.Argument(help="Class folders, or tables.", exists=True)],
    out: Annotated[Path, typer.Option(help="The new model's folder.", file_okay=False)],
    mpp: Mpp = None,
    prefer_scale: PreferScale = None,
    model: ModelFolder = None,
    encoder: Annotated[
        str, typer.Option(help="For prostate: one more encoder, from `urolens encoder list`.")
    ] = "",
    name: Annotated[str, typer.Option(help="The model's name on its card.")] = "Our lab",
    version: Annotated[str, typer.Option()] = "1",
    replace: Annotated[bool, typer.Option(help="Overwrite a finished model.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Adapt a model to your lab's labelled patches, and test it on patients left out."""
    from urolens.learning import adapting
    from urolens.learning.added_encoder import add_encoder
    from urolens.learning.ensemble import read_trees
    from urolens.learning.examples import load_examples, names_no_patient
    from urolens.pipeline.inputs.datasets import find_examples

    grader = load_grader(ORGANS[organ], model)
    if out.resolve() == grader.model.folder.resolve():
        raise UroLensError("--out is the model that is being adapted. Name a new folder.")
    if (out / CARD_FILE).exists() and not replace:
        raise UroLensError(f"{out} holds a finished model. Give another --out, or --replace.")
    addition = None
    if encoder:
        addition = add_encoder(grader, find_encoder(encoder, settings_for(data_dir).encoders_dir))
        grader = addition.grader
    examples = find_examples(data, grader.organ.classes, mpp, prefer_scale)
    if not (count := sum(bool(one.label) for one in examples)):
        names = ", ".join(labels_for(grader.organ.classes))
        raise UroLensError(f"No patch here has a label. Use a table, or folders named {names}.")
    with progress_bars() as bars:
        bar = bars.add_task("Patches", total=count)
        labelled, left_out = load_examples(grader, examples, lambda: bars.advance(bar))
    for cause, files in left_out.most_common():
        typer.echo(f"Left out {files:,} of {len(examples):,} files. {cause}", err=True)
    if not labelled:
        raise UroLensError("No patch could be learned from, so no model was made.")
    about = adapting.About(name, version, command_as_typed(), names_no_patient(examples))
    trees = read_trees(grader, labelled, load_examples)
    made = adapting.adapt(grader, list(labelled.values()), out, about, addition, trees).model
    print_evaluation(made.evaluation)
    typer.echo(f"{made.title} is in {out}.\n{made.card.performance}")
