"""`urolens analyse`: patches, slides or folders to a table of results."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from urolens.catalogue import open_model
from urolens.cli.options import ModelFolder, Mpp, OrganKey, PreferScale
from urolens.cli.progress import progress_bars
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import ORGANS

LISTED_FILES = 20


def analyse(
    organ: OrganKey,
    paths: Annotated[list[Path], typer.Argument(help="Patches, slides or folders.")],
    out: Annotated[Path, typer.Option(help="The folder for results.csv.", file_okay=False)],
    mpp: Mpp = None,
    prefer_scale: PreferScale = None,
    model: ModelFolder = None,
    specimen: Annotated[
        str, typer.Option(help="For prostate: needle (the default), resection or treated.")
    ] = "",
    regions: Annotated[
        bool, typer.Option(help="Apply the GeoJSON that is named after a slide and lies beside it.")
    ] = True,
    trees: Annotated[
        bool, typer.Option("--trees", help="For prostate: write each field's tree features too.")
    ] = False,
    scheduler: Annotated[str, typer.Option(help="The address of a Dask scheduler.")] = "",
) -> None:
    """Grade patches and slides. Run it again to carry on where it stopped."""
    from urolens.batch.run import analyse_files, find_images
    from urolens.batch.task import Request, specimen_named

    try:
        specimen_named(ORGANS[organ], specimen)
    except UroLensError as error:
        raise typer.BadParameter(str(error)) from None
    request = Request.checked(
        organ,
        model,
        mpp,
        specimen,
        with_regions=regions,
        with_trees=trees,
        prefer_scale=prefer_scale,
    )
    images = find_images(paths, out)
    with progress_bars() as bars:
        files = bars.add_task("Files", total=len(images))
        fields = bars.add_task("", visible=False)

        def show_fields(path: Path, done: int, total: int) -> None:
            bars.update(fields, description=path.name, completed=done, total=total, visible=True)

        rows, earlier = analyse_files(
            images,
            request,
            out,
            scheduler=scheduler,
            on_file=lambda: bars.advance(files),
            on_fields=show_fields,
        )
    for path in earlier:
        typer.echo(f"The results of other files that were here are now in {path}.")
    if len(rows) <= LISTED_FILES:
        for row in rows:
            name = "{file}, scene {scene}" if row["scene"] else "{file}"
            typer.echo((name + ": {status}. {opinion}. {reason}").format(**row).rstrip())
    if corrected := sum(bool(row.get("corrections")) for row in rows):
        typer.echo(f"The GeoJSON beside {corrected} of them was applied: see `corrections`.")
    card = open_model(organ, model).card
    statuses = Counter(row["status"] for row in rows)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    typer.echo(f"{counts}. See {out / 'results.csv'}.\n{card.learned_from}")
    if statuses["refused"] or statuses["error"]:
        raise typer.Exit(1)
