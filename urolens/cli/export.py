"""`urolens cases`, `export` and `import-case`: reports, tables and case files."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from urolens.cli.options import DataDir, OrganKey, settings_for
from urolens.cli.progress import progress_bars
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.files import writing_whole
from urolens.reports.formats import CASE_FILE_SUFFIX, FORMATS
from urolens.tables import TABLE_SUFFIXES

if TYPE_CHECKING:
    from urolens.cases.records import Case, Meeting
    from urolens.cases.store import Store
    from urolens.cohort.finding import Filter

SUFFIXES = ", ".join([*FORMATS, CASE_FILE_SUFFIX, *TABLE_SUFFIXES])


class Rows(StrEnum):
    SLIDE = "slide"
    CASE = "case"
    FIELD = "field"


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
    out: Annotated[
        Path, typer.Option(help=f"Its ending sets the format: {SUFFIXES}.", dir_okay=False)
    ],
    name: Annotated[
        str,
        typer.Argument(help="A case's alias, a meeting's title, or an id. A table needs none."),
    ] = "",
    data_dir: DataDir = None,
    with_originals: Annotated[
        bool,
        typer.Option(
            "--with-originals",
            help="Put the original files in a case file, with their names, labels and metadata.",
        ),
    ] = False,
    rows: Annotated[
        Rows, typer.Option(help="What a table's row is. A field has its tree features.")
    ] = Rows.SLIDE,
    search: Annotated[str, typer.Option(help="For a table: only cases with these words.")] = "",
    organ: Annotated[OrganKey | None, typer.Option(help="Only this organ.")] = None,
    result: Annotated[str, typer.Option(help="Only this result, such as 'Grade group 2'.")] = "",
    needs_review: Annotated[bool, typer.Option("--needs-review", help="Only those.")] = False,
    corrected: Annotated[bool, typer.Option("--corrected", help="Only those.")] = False,
    file_names: Annotated[
        bool, typer.Option("--file-names", help="Put the original file names in a table.")
    ] = False,
) -> None:
    """Export a case or a meeting as a report, a case as one file, or cases as a table."""
    from urolens.cases.library import Library
    from urolens.cases.records import Meeting
    from urolens.cases.transfer.packing import WITH_ORIGINALS, pack_case
    from urolens.cohort.finding import Filter

    suffix, wanted = (
        out.suffix.lower(),
        Filter(search, organ or "", result, needs_review, corrected),
    )
    if suffix not in SUFFIXES.split(", "):
        raise UroLensError(f"--out must end in one of {SUFFIXES}.")
    is_table = suffix in TABLE_SUFFIXES
    if not is_table and (wanted != Filter() or file_names or rows != Rows.SLIDE or not name):
        raise UroLensError(
            "Name one case or meeting, and no filter. Only a table (.csv or .xlsx) spans cases."
        )
    if with_originals and suffix != CASE_FILE_SUFFIX:
        raise UroLensError(
            f"--with-originals is for a case file, which ends in {CASE_FILE_SUFFIX}."
        )
    if is_table:
        _export_table(data_dir, name, wanted, rows, out, file_names=file_names)
        return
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


def _export_table(
    data_dir: Path | None, name: str, wanted: "Filter", rows: Rows, out: Path, *, file_names: bool
) -> None:
    from urolens.cases.records import Meeting
    from urolens.cases.store import Store
    from urolens.cohort.finding import find_cases
    from urolens.cohort.tables import cohort_table

    store = Store.existing(settings_for(data_dir).data_dir)
    case_ids = find_cases(store, wanted)
    if name:
        record, found = _find(store, name), set(case_ids)
        named = record.case_ids if isinstance(record, Meeting) else [record.id]
        case_ids = [case_id for case_id in named if case_id in found]
    with progress_bars() as bars:
        bar = bars.add_task("Fields", visible=rows == Rows.FIELD)
        table = cohort_table(
            store,
            case_ids,
            rows.value,
            organ_key=wanted.organ,
            file_names=file_names,
            on_progress=lambda done, total: bars.update(bar, completed=done, total=total),
        )
    with writing_whole(out) as file:
        file.write(table.file(out.suffix.lower()))
    typer.echo(f"Wrote {out}, with {len(table.rows):,} {rows.value}{'s' * (len(table.rows) != 1)}")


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
