"""`urolens`: gathers the commands, and shows expected errors as one line."""

import sys

import typer

from pipeline.errors import UroLensError
from urolens.cli.serve import serve

app = typer.Typer(
    help="An inspectable second opinion on bladder and prostate histology. For research use.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (serve, serve):
    app.command()(command)
app.callback()(lambda: None)


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments = ["serve", *arguments]
    try:
        app(arguments, prog_name="urolens")
    except (UroLensError, OSError) as error:
        sys.exit(f"urolens: {error}")
