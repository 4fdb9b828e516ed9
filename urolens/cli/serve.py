"""`urolens serve`: the dashboard."""

import os
import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from urolens import ROOT
from urolens.cli.options import DataDir
from urolens.settings import PREFIX, Settings


def serve(
    port: Annotated[int | None, typer.Option(help="8501, or the next free one.")] = None,
    data_dir: DataDir = None,
    slides: Annotated[
        Path | None,
        typer.Option(help="A folder of slides to browse in place.", exists=True, file_okay=False),
    ] = None,
    samples: Annotated[
        Path | None,
        typer.Option(help="A folder of your own samples for Home.", exists=True, file_okay=False),
    ] = None,
    address: Annotated[
        str, typer.Option(help="Where to listen. Beyond this machine, access needs a token.")
    ] = "127.0.0.1",
    public_url: Annotated[
        str, typer.Option(help="The address at which a proxy serves it, path prefix included.")
    ] = "",
    browser: Annotated[bool, typer.Option(help="Open the dashboard in the browser.")] = True,
) -> None:
    """Open the dashboard."""
    folders = {"DATA_DIR": data_dir, "SLIDES": slides, "SAMPLES": samples}
    os.environ.update(
        {PREFIX + name: str(path.resolve()) for name, path in folders.items() if path}
    )
    if public_url:
        os.environ[PREFIX + "PUBLIC_URL"] = public_url
    if browser and sys.stdout.isatty():
        os.environ[PREFIX + "OPEN_BROWSER"] = "1"
    settings = Settings.from_environment()

    from streamlit.web.cli import main

    flags = [f"--server.address={address}", "--browser.gatherUsageStats=false"]
    flags += [f"--server.baseUrlPath={urlsplit(settings.public_url).path.strip('/')}"]
    flags += [f"--server.port={port}"] if port is not None else []
    main(["run", str(ROOT / "app.py"), *flags], prog_name="streamlit")
