"""`urolens cases`, `export` and `import-case`: reports and case files without the dashboard."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from urolens.cli.options import DataDir, settings_for
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.files import writing_whole
from urolens.reports.formats import CASE_FILE_SUFFIX, FORMATS

if TYPE_CHECKING:
    from urolens.cases.records import Case, Meeting
    from urolens.cases.store import Store

SUFFIXES = ", ".join([*FORMATS, CASE_FILE_SUFFIX])


def cases(data_dir: DataDir = None) -> None:
    """List the cases and meetings, newest first."""
    records = _records(_open_store(data_dir))
    for record in records:
        name = "".join(letter if letter.isprintable() else " " for letter in _name(record))
        kind, day = type(record).__name__.lower(), record.created.astimezone().date()
        typer.echo(f"{record.id}  {kind:7}  {day}  {name}")
    if not records:
        typer.echo("There are no cases yet.", err=True)


def export(
    name: Annotated[str, typer.Argument(help="A case's alias, a meeting's title, or an id.")],
    out: Annotated[
        Path, typer.Option(help=f"Its ending sets the format: {SUFFIXES}.", dir_okay=False)
    ],
    data_dir: DataDir = None,
    with_originals: Annotated[
        bool,
        typer.Option(
            "--with-originals",
            help="Put the original files in a case file, with their names, labels and metadata.",
        ),
    ] = False,
) -> None:
    """Export a case or a meeting as a deck, a PDF or a web page, or a case as one file."""
    from urolens.cases.library import Library
    from urolens.cases.records import Meeting
    from urolens.cases.transfer.packing import WITH_ORIGINALS, pack_case

    suffix = out.suffix.lower()
    if suffix != CASE_FILE_SUFFIX and suffix not in FORMATS:
        raise UroLensError(f"--out must end in one of {SUFFIXES}.")
    if with_originals and suffix != CASE_FILE_SUFFIX:
        raise UroLensError(
            f"--with-originals is for a case file, which ends in {CASE_FILE_SUFFIX}."
        )
    store = _open_store(data_dir)
    record = _find(store, name)
    if suffix in FORMATS:
        report = FORMATS[suffix].export(Library(store), record)
        with writing_whole(out) as file:
            file.write(report)
    elif isinstance(record, Meeting):
        raise UroLensError("A case file holds one case. Export the meeting’s cases one by one.")
    else:
        chunks = pack_case(store, record.id, originals=with_originals)
        with writing_whole(out) as file:
            file.writelines(chunks)
    typer.echo(f"Wrote {out}. {WITH_ORIGINALS}" if with_originals else f"Wrote {out}")


def import_case(
    file: Annotated[Path, typer.Argument(help="A case file.", exists=True, dir_okay=False)],
    data_dir: DataDir = None,
) -> None:
    """Add a colleague's case file to the cases here, and print the new case's id."""
    from urolens.cases.transfer import unpacking

    typer.echo(unpacking.import_case(_open_store(data_dir), file).id)


def _open_store(data_dir: Path | None) -> "Store":
    from urolens.cases.store import Store

    return Store(settings_for(data_dir).data_dir)


def _records(store: "Store") -> "list[Case | Meeting]":
    from urolens.cases.records import Case, Meeting

    return [*store.newest(Case), *store.newest(Meeting)]


def _name(record: "Case | Meeting") -> str:
    from urolens.cases.records import Case

    return record.alias if isinstance(record, Case) else record.title


def _find(store: "Store", name: str) -> "Case | Meeting":
    found = [record for record in _records(store) if name in (record.id, _name(record))]
    if not found:
        raise UroLensError("No case or meeting has this name or id. `urolens cases` lists them.")
    if len(found) > 1:
        ids = ", ".join(record.id for record in found)
        raise UroLensError(
            f"Several cases or meetings have this name. Give one of their ids: {ids}."
        )
    return found[0]
