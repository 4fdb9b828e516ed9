"""`urolens doctor`: what works on this machine, and how to mend what does not."""

import shutil
from collections.abc import Callable, Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from urolens.catalogue import load_grader, open_model
from urolens.pipeline.errors import ModelError, UroLensError
from urolens.pipeline.models import CARD_FILE, SHIPPED_MODELS
from urolens.pipeline.organs import ORGANS
from urolens.settings import Settings

EXTRAS = {"train": "tensorflow", "convert": "transformers", "cluster": "distributed"}


def doctor(
    data_dir: Annotated[Path | None, typer.Option(help="The data folder.")] = None,
    benchmark: Annotated[
        bool, typer.Option(help="Also time each model, and check a GPU against the CPU.")
    ] = False,
) -> None:
    """Report the device, slide formats, models and data folder."""
    settings = Settings(data_dir=data_dir) if data_dir else Settings.from_environment()
    checks: dict[str, Callable[[], Iterator[str]]] = {
        "Device": _device,
        "Slide formats": _formats,
        "Models": lambda: _models(settings),
        "Data folder": lambda: _data_folder(settings),
        "Installed": _installed,
    }
    if benchmark:
        checks["Benchmark"] = _benchmark
    healthy = True
    for title, check in checks.items():
        typer.secho(title, bold=True)
        try:
            for line in check():
                typer.echo(f"  {line}")
        except (UroLensError, OSError) as error:
            typer.secho(f"  Fault: {error}", fg="red")
            healthy = False
    raise typer.Exit(0 if healthy else 1)


def _device() -> Iterator[str]:
    from urolens.pipeline.device import find_device
    from urolens.pipeline.parallel import core_count

    device = find_device()
    yield f"{device.name}, with {core_count()} cores"
    if not device.is_cuda:
        yield f"CUDA is not in use. {device.why_not_cuda}"


def _benchmark() -> Iterator[str]:
    from urolens.benchmark import benchmark

    return benchmark()


def _formats() -> Iterator[str]:
    import openslide

    yield (
        f"OpenSlide {openslide.__library_version__}: Aperio, DICOM, Hamamatsu, Leica, MIRAX, "
        "Philips, Sakura, Trestle and Ventana"
    )
    yield f"tifffile {version('tifffile')}: OME-TIFF and other TIFF"
    yield f"pylibCZIrw {version('pylibczirw')}: Zeiss CZI"
    yield f"Pillow {version('pillow')}: PNG, JPEG, HEIC, WebP and BMP"


def _models(settings: Settings) -> Iterator[str]:
    shipped = [
        SHIPPED_MODELS / task for task in (*ORGANS, "anatomy", "cells", "nuclei", "pen", "quality")
    ]
    faults = []
    for folder in shipped + sorted(settings.models_dir.glob("*/")):
        try:
            model = open_model("", folder)
            model.verify()
            if model.card.task in ORGANS:
                load_grader(ORGANS[model.card.task], folder)
            yield f"{model.card.task}: {model.title}{'' if folder in shipped else ', your own'}"
        except ModelError as error:
            if folder in shipped or (folder / CARD_FILE).exists():
                faults.append(f"{folder.name}: {error}")
            else:
                yield f"{folder.name} is not offered: it has no {CARD_FILE}, as while it trains."
    if faults:
        raise ModelError("\n  ".join(faults))


def _data_folder(settings: Settings) -> Iterator[str]:
    from urolens.cases.records import Case
    from urolens.cases.store import Store
    from urolens.upgrade.cases import FORMAT_VERSION, backups

    yield str(settings.data_dir)
    store = Store(settings.data_dir)
    free_gb = shutil.disk_usage(store.folder).free / 1e9
    yield f"{store.count(Case)} cases in format {FORMAT_VERSION}; {free_gb:.1f} GB free"
    for backup in backups(store.folder):
        yield f"{backup.name} is from before an upgrade. Delete it once your cases open."


def _installed() -> Iterator[str]:
    from urolens.server.urls import VIEWER_SCRIPT

    yield f"UroLens {version('urolens')}"
    for extra, module in EXTRAS.items():
        yield f"The {extra} extra: {'yes' if find_spec(module) else 'no'}"
    if not VIEWER_SCRIPT.exists():
        raise UroLensError("The slide viewer is missing. Install UroLens again to fetch it.")
