"""`urolens analyse`: patches, slides or folders to a table of results."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from urolens.catalogue import open_model
from urolens.cli.options import ModelFolder, Mpp, OrganKey
from urolens.cli.progress import progress_bars
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import ORGANS, Organ

LISTED_FILES = 20


def analyse(
    organ: OrganKey,
    paths: Annotated[list[Path], typer.Argument(help="Patches, slides or folders.")],
    out: Annotated[Path, typer.Option(help="The folder for results.csv.", file_okay=False)],
    mpp: Mpp = None,
    model: ModelFolder = None,
    specimen: Annotated[
        str, typer.Option(help="For prostate: needle (the default), resection or treated.")
    ] = "",
    scheduler: Annotated[str, typer.Option(help="The address of a Dask scheduler.")] = "",
) -> None:
    """Grade patches and slides. Run it again to carry on where it stopped."""
    from urolens.batch.executors import on_cluster, on_this_machine
    from urolens.batch.run import Run
    from urolens.batch.task import Request
    from urolens.pipeline.device import find_device
    from urolens.pipeline.inputs.discovery import find_inputs

    chosen = ORGANS[organ]
    opened = open_model(chosen.key, model)
    opened.verify()
    folder = model.resolve() if model else None
    request = Request(chosen.key, folder, opened.fingerprint, mpp, _specimen(chosen, specimen))
    # Earlier overviews under an input folder are results, not inputs.
    inputs = [path for path in find_inputs(paths) if not _is_result(path, out)]
    if not inputs:
        raise UroLensError("There is no slide or picture in these folders.")
    if not scheduler:
        find_device()

    rows = []
    executor = on_cluster(scheduler) if scheduler else on_this_machine(len(inputs))
    with closing(Run(out, request)) as run, executor as running, progress_bars() as bars:
        files = bars.add_task("Files", total=len(inputs))
        fields = bars.add_task("", visible=False)

        def show_fields(path: Path, done: int, total: int) -> None:
            bars.update(fields, description=path.name, completed=done, total=total, visible=True)

        for row in run.rows(inputs, running, show_fields):
            rows.append(row)
            bars.advance(files)
        if kept := run.write_results(rows):
            typer.echo(f"The results of other files that were here are now in {kept}.")

    if len(rows) <= LISTED_FILES:
        for row in rows:
            typer.echo("{file}: {status}. {opinion}. {reason}".format(**row).rstrip())
    statuses = Counter(row["status"] for row in rows)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    typer.echo(f"{counts}. See {out / 'results.csv'}.\n{opened.card.learned_from}")
    if statuses["refused"] or statuses["error"]:
        raise typer.Exit(1)


def _specimen(organ: Organ, word: str) -> str:
    if not word:
        return ""
    for name in organ.specimens:
        if word.lower() in name.lower().split():
            return name
    raise typer.BadParameter(
        f"the kinds for {organ.key} are: {', '.join(organ.specimens) or 'none'}"
    )


def _is_result(path: Path, out: Path) -> bool:
    return path.name == "overview.png" and path.resolve().parent.parent == out.resolve()
