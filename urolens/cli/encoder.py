"""`urolens encoder`: bring in a foundation model, for `adapt` and `train prostate` to build on."""

from pathlib import Path
from typing import Annotated

import typer

from urolens.cli.options import DataDir, settings_for
from urolens.encoders.added import added_encoders, remove_encoder
from urolens.pipeline.encoders import EncoderManifest
from urolens.pipeline.errors import UroLensError

Colours = tuple[float, float, float] | None

encoder = typer.Typer(help="Add, list and remove encoders of your own.", rich_markup_mode=None)


@encoder.command()
def add(
    source: Annotated[
        str, typer.Argument(help="A Hugging Face model's name or folder, or an ONNX file.")
    ],
    name: Annotated[str, typer.Option(help="By default, the last part of the source.")] = "",
    side: Annotated[
        int | None, typer.Option(help="Its images' side in pixels.", min=32, max=1024)
    ] = None,
    mean: Annotated[
        Colours, typer.Option(help="Of red, green and blue, from 0 to 1.", metavar="R G B")
    ] = None,
    std: Annotated[Colours, typer.Option(help="Goes with --mean.", metavar="R G B")] = None,
    terms: Annotated[str, typer.Option(help="Its licence, for the cards of models.")] = "",
    data_dir: DataDir = None,
) -> None:
    """Convert a vision model, check it against its source, and keep it."""
    from urolens.encoders.conversion import convert
    from urolens.encoders.graphs import Normalisation

    folder = settings_for(data_dir).encoders_dir
    name = name.strip() or Path(source).resolve().name.removesuffix(".onnx")
    if any(manifest.name == name for manifest in added_encoders(folder).values()):
        raise UroLensError(f"An encoder is already named {name}. Remove it, or give a --name.")
    if (mean or std) and not (mean and std and all(0 <= m <= 1 for m in mean) and min(std) > 0):
        raise typer.BadParameter("give --mean and --std together, on a scale of 0 to 1")
    normalisation = Normalisation(mean, std) if mean and std else None
    made = convert(source, name=name, side_px=side, normalisation=normalisation, terms=terms)
    made.encoder.write(folder)
    typer.echo(_describe(made.encoder.manifest, len(made.encoder.graph)))
    typer.echo(
        "It gives {} × {} cells of {} features, ".format(*made.shape)
        + f"within {made.difference:.2%} of its source's."
    )


@encoder.command("list")
def list_encoders(data_dir: DataDir = None) -> None:
    """The encoders that were added, with their terms."""
    folder = settings_for(data_dir).encoders_dir
    added = added_encoders(folder)
    for key, manifest in added.items():
        typer.echo(_describe(manifest, (folder / f"{key}.onnx").stat().st_size))
    if not added:
        typer.echo("No encoder has been added.")


@encoder.command()
def remove(name: str, data_dir: DataDir = None) -> None:
    """Remove an encoder. Models that were fitted on it keep working."""
    remove_encoder(name, settings_for(data_dir).encoders_dir)
    typer.echo(f"Removed {name}.")


def _describe(manifest: EncoderManifest, size_bytes: int) -> str:
    credits = "; ".join(f"{one.credit}. Terms: {one.terms}" for one in manifest.credit)
    scale = f"{manifest.side_px} px at {manifest.um_per_px:g} µm/px"
    return f"{manifest.name}: {scale}, {size_bytes / 1e6:.0f} MB, {credits}"
