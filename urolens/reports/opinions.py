"""What a report says of one image: the clinician's opinion, and apart from it the model's."""

from collections.abc import Iterator

from urolens.cases.records import NOT_ASSESSED, Item
from urolens.cases.signout.rows import own_diagnosis, rows_of_image
from urolens.pipeline.summary import Summary, percent
from urolens.reports.outline import Block, Grid, Line, Passage

NOT_RECORDED = "Not recorded"
BLIND = "before the model’s opinion was shown"


def own_headline(item: Item) -> str:
    return item.organ.opinion_name(own_diagnosis(item)) or NOT_RECORDED


def model_headline(item: Item) -> str:
    if summary := item.shown_summary:
        return summary.qualified_headline
    return "Held back" if item.summary else "The analysis has not finished"


def cards(item: Item) -> Iterator[Passage]:
    """Beside an image's first picture."""
    yield clinician_card(item)
    yield model_card(item)
    if item.provenance and not item.held_back:
        yield Passage.of("About this public sample", item.provenance)


def clinician_card(item: Item) -> Passage:
    """The findings and measurements are on the case's front page."""
    name, lines = item.organ.opinion_name, []
    if item.blind_opinion:
        lines.append(Line(label=BLIND.capitalize(), text=name(item.blind_opinion)))
    cores = [row for row in rows_of_image(item) if row.entry.fragments]
    if not any(row.own.diagnosis for row in cores):
        return Passage(title="Clinician’s opinion", headline=own_headline(item), lines=lines)
    for row in cores:
        place = row.place.removeprefix(f"{item.title}, ")
        blind = row.entry.blind_diagnosis
        lines.append(
            Line(
                label=f"{row.site} ({place})" if row.site else place.capitalize(),
                text=(name(row.own.diagnosis or "") or NOT_RECORDED)
                + (blind and f"; {BLIND}, {name(blind)}"),
            )
        )
    return Passage(title="Clinician’s opinion, core by core", lines=lines)


def model_card(item: Item) -> Passage:
    summary = item.shown_summary
    lines = list(_model_lines(item, summary)) if summary else []
    if item.model:
        lines.append(Line(label="Model", text=item.model.title))
    return Passage(
        title="Model’s opinion" + (", as corrected by the clinician" if item.is_corrected else ""),
        headline=model_headline(item),
        lines=lines,
        colour=item.organ.pattern(summary.pattern).colour if summary and summary.pattern else "",
    )


def details(item: Item) -> Iterator[Block]:
    summary = item.shown_summary
    note = "Lengths and areas rest on an assumed scale." if item.has_assumed_scale else ""
    if summary and item.is_slide and summary.facts:
        yield Passage(title="The model’s measurements", lines=_facts(summary))
    if summary and summary.cores:
        columns = list(summary.cores[0])
        rows = [[core.get(column, "") for column in columns] for core in summary.cores]
        yield Grid(title="The model’s opinion, core by core", columns=columns, rows=rows, note=note)
    if summary and (total_mm2 := sum(summary.areas_mm2.values())):
        rows = [
            [item.organ.pattern(key).name, f"{area_mm2:.2f}", f"{area_mm2 / total_mm2:.0%}"]
            for key, area_mm2 in summary.areas_mm2.items()
        ]
        columns = ["Pattern", "Area (mm²)", "Of the assessed tissue"]
        yield Grid(title="Areas on the map", columns=columns, rows=rows, note=note)
    if item.is_corrected and item.original:
        yield Passage(
            title="Model’s original opinion, before the corrections",
            headline=item.original.qualified_headline,
            lines=_doubts(item.original) + _facts(item.original),
        )
    if item.notes.strip():
        yield Passage.of("Clinician’s notes", item.notes)


def remarks(item: Item) -> str:
    """For the table of a case's images, which may be all that is said of one."""
    summary = item.shown_summary
    return " ".join([*summary.reasons, *summary.not_assessed]) if summary else ""


def _model_lines(item: Item, summary: Summary) -> Iterator[Line]:
    yield from _doubts(summary)
    if not item.is_slide:  # A slide has too many to stand beside its picture.
        yield from _facts(summary)
    if summary.probabilities:
        ranked = sorted(summary.probabilities.items(), key=lambda entry: -entry[1])
        shares = (f"{item.organ.pattern(key).name} ({percent(share)})" for key, share in ranked)
        yield Line(label="Probabilities", text=", ".join(shares))
    if item.original and item.original.has_opinion:
        gaps = " ".join(summary.not_assessed)
        yield Line(label=NOT_ASSESSED if gaps else "Assessed", text=gaps or "All detected tissue")
        yield Line(label="Corrections", text="; ".join(item.review.describe()) or "None")
    if item.is_corrected and item.original:
        yield Line(label="Before the corrections", text=item.original.qualified_headline)
    if item.scoring_notes:
        yield Line(label="Scoring", text=" ".join(item.scoring_notes))
    if item.geometry:
        yield Line(label="Scale", text=str(item.geometry.scale))


def _doubts(summary: Summary) -> list[Line]:
    label = "Needs review" if summary.has_opinion else "Cause"
    return [Line(label=label, text=" ".join(summary.reasons))] if summary.reasons else []


def _facts(summary: Summary) -> list[Line]:
    return [Line(label=name, text=fact) for name, fact in summary.facts.items()]
