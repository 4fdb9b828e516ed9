"""`urolens demo`: a meeting of real tissue, ready to present without a network."""

import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from filelock import FileLock, Timeout

from urolens.cli.options import DataDir, settings_for
from urolens.cli.progress import progress_bars
from urolens.pipeline.errors import UroLensError

if TYPE_CHECKING:
    from urolens.workspace import Workspace

POLL_S = 0.25


def demo(
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            help="Take the files from this folder, not from the internet.",
            exists=True,
            file_okay=False,
        ),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Fetch public samples once, analyse them, and put them on a meeting."""
    from urolens.samples.demo import build_demo, demo_items
    from urolens.samples.public import public_cases
    from urolens.workspace import Workspace

    space = Workspace(settings_for(data_dir))
    meeting = build_demo(space, source)
    _await_results(space, meeting.case_ids)
    for sample in public_cases():
        typer.echo(f"\n{sample.title}. Labelled {sample.labelled_by}. {sample.learned}")
        for label, item in demo_items(space.store, sample):
            found = item.original if item.shown_summary else None
            answer = found.qualified_headline if found else "no result to show"
            typer.echo(f"  {label:28}Model: {answer}")
    typer.echo(f"\nRun `urolens`, and present “{meeting.title}” from Home. It needs no network.")


def _await_results(space: "Workspace", case_ids: list[str]) -> None:
    """A dashboard that is running does the work. Otherwise, or once it stops, we do."""
    lock = FileLock(space.store.lock_file, timeout=0)
    with ExitStack() as stack, progress_bars() as bars:
        bar = bars.add_task("Images")
        while True:
            busy = [item.is_busy for case_id in case_ids for item in space.store.items(case_id)]
            bars.update(bar, completed=busy.count(False), total=len(busy))
            if not any(busy):
                return
            if space.jobs.problem:
                raise UroLensError(space.jobs.problem)
            if not lock.is_locked:
                with suppress(Timeout):
                    stack.enter_context(lock)
                    stack.callback(space.jobs.stop)
                    space.jobs.start()
            time.sleep(POLL_S)
