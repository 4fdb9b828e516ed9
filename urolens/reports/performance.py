"""The report on an evaluation: all that the Performance page shows."""

from urolens.figures import charts
from urolens.figures.scores import MAP_TITLE, ROLE_NAMES, provenance, score_tables, text_rows
from urolens.pipeline.evaluation import Evaluation, Scores, Table
from urolens.pipeline.models import Card
from urolens.reports.outline import Block, Chapter, Grid, Line, Passage, Picture, Report, Section


def performance_report(title: str, evaluation: Evaluation, card: Card | None = None) -> Report:
    chapters = [_table_chapter(evaluation.calls)] if evaluation.calls else []
    chapters += [_card_chapter(card, evaluation)] if card else []
    if gain := evaluation.gain:
        chapters.append(
            _table_chapter(gain, Picture(content=charts.gain_chart(gain, titled=False)))
        )
    chapters += [_scores_chapter(scores) for scores in evaluation.scores]
    if evaluation.map_points:
        picture = Picture(content=charts.map_chart(evaluation.map_points, titled=False))
        chapters.append(Chapter(title=MAP_TITLE, sections=[Section(pictures=[picture])]))
    chapters += map(_table_chapter, evaluation.tables)
    return Report(title=title, chapters=chapters)


def grid_of(table: Table, *, title: str) -> Grid:
    return Grid(title=title, columns=table.columns, rows=text_rows(table), note=provenance(table))


def _table_chapter(table: Table, *pictures: Picture) -> Chapter:
    details: list[Block] = [grid_of(table, title="")]
    section = Section(heading=ROLE_NAMES[table.role], pictures=[*pictures], details=details)
    return Chapter(title=table.title, sections=[section])


def _scores_chapter(scores: Scores) -> Chapter:
    figures = [Line(label=name, text=str(figure)) for name, figure in scores.overall.items()]
    has_intervals = any(figure.interval for figure in scores.overall.values())
    section = Section(
        heading=ROLE_NAMES[scores.role],
        cards=[
            Passage(
                title="Overall, with 95% intervals" if has_intervals else "Overall", lines=figures
            ),
            Passage.of("Method", scores.method),
        ],
        pictures=[Picture(content=charts.confusion_chart(scores, titled=False))],
        details=[grid_of(score_tables(scores).per_class, title="By class")],
    )
    return Chapter(title=scores.title, sections=[section])


def _card_chapter(card: Card, evaluation: Evaluation) -> Chapter:
    said = {
        "Training": card.learned_from,
        "Measured performance": card.performance,
        "Terms": card.terms,
        "Repeat with": evaluation.command,
    }
    about = Passage(
        title="Model",
        headline=f"{card.name} {card.version}",
        lines=[Line(label=label, text=text) for label, text in said.items()],
    )
    credits = [[data.name, data.credit, data.terms] for data in card.data]
    data = Grid(title="Data", columns=["Set", "Credit", "Terms"], rows=credits)
    limits = Passage.of("Limits", "\n".join(card.limits))
    return Chapter(title="About the model", sections=[Section(details=[about, limits, data])])
