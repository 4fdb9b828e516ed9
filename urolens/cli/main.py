"""`urolens`: gathers the commands, and shows expected errors as one line."""

import sys

import typer

from urolens.cli.adapt import adapt
from urolens.cli.analyse import analyse
from urolens.cli.demo import demo
from urolens.cli.doctor import doctor
from urolens.cli.encoder import encoder
from urolens.cli.export import cases, export, import_case
from urolens.cli.nuclei import nuclei
from urolens.cli.serve import serve
from urolens.cli.train import compare_segmenters, cut_panda, evaluate, train
from urolens.pipeline.errors import CHOOSE_SCALE, ScaleConflictError, UroLensError

app = typer.Typer(
    help="An inspectable second opinion on bladder and prostate histology. For research use.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(serve, demo, analyse, nuclei, cases, export, import_case),
    *(adapt, train, evaluate, cut_panda, compare_segmenters, doctor),
):
    app.command()(command)
app.add_typer(encoder, name="encoder")


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments = ["serve", *arguments]
    try:
        app(arguments, prog_name="urolens")
    except ScaleConflictError as error:
        sys.exit(f"urolens: {error} {CHOOSE_SCALE}")
    except (UroLensError, OSError) as error:
        sys.exit(f"urolens: {error}")
