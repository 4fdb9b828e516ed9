"""The report on a case or a meeting. It names images by their titles, never by their files."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from urolens.cases.library import Library
from urolens.cases.records import Case, Item, Meeting, View
from urolens.cases.views import views_of
from urolens.figures.views import draw_view
from urolens.pipeline.arrays import encode_jpeg
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.parallel import map_in_order
from urolens.reports import opinions
from urolens.reports.front_page import case_result, front_pages
from urolens.reports.outline import Block, Chapter, Grid, Line, Passage, Picture, Report, Section

SLIDE_PX, CLOSE_UP_PX = 1800, 1100
THREADS = 2
"""Cases at a time, and images of each: more would push each other out of the library's caches."""


def report_on(library: Library, subject: Case | Meeting, *, interactive: bool = False) -> Report:
    """As it is stored now. `interactive` adds a Plotly figure to each picture of trees."""
    store = library.store
    with store.transaction():
        meeting = store.get(Meeting, subject.id) if isinstance(subject, Meeting) else None
        cases = [store.get(Case, one) for one in (meeting.case_ids if meeting else [subject.id])]
        stored = [(case, store.items(case.id), views_of(store, case)) for case in cases]
    if not cases:
        raise UroLensError("There is no case to report on.")
    chapters = list(
        map_in_order(
            lambda one: _chapter(library, *one, meeting, interactive), stored, threads=THREADS
        )
    )
    agenda = [
        [f"{number}", case.alias, _material(items), *case_result(case, items)]
        for number, (case, items, _) in enumerate(stored, 1)
    ]
    columns = ["No.", "Case", "Material", "Result", "Status"]
    contents = Grid(title="Cases", columns=columns, rows=agenda)
    if models := list(_models([item for _, items, _ in stored for item in items])):
        chapters.append(Chapter(title="About the model", sections=[Section(details=models)]))
    title = meeting.title if meeting else cases[0].alias
    return Report(title=title, contents=contents if len(cases) > 1 else None, chapters=chapters)


def _chapter(
    library: Library,
    case: Case,
    items: list[Item],
    views: list[View],
    meeting: Meeting | None,
    interactive: bool,
) -> Chapter:
    parts = _in_order_of_views(items, views)
    sections = list(
        map_in_order(lambda part: _section(library, part, interactive), parts, threads=THREADS)
    )
    if not items or sum(part.is_first for part in parts) < len(items):
        sections.insert(0, Section(heading=_material(items), details=[_images_grid(items)]))
    pages = front_pages(case, items, meeting)
    return Chapter(title=case.alias, front_pages=pages, sections=sections)


class _Part(NamedTuple):
    """Views of one image that follow each other. The image's first part also holds its words."""

    item: Item
    views: list[View]
    is_first: bool


def _in_order_of_views(items: Sequence[Item], views: Sequence[View]) -> list[_Part]:
    """Then the images with no view. Of a batch, one that nobody has written on gets a row alone."""
    by_id = {item.id: item for item in items}
    unseen, parts = dict(by_id), []
    for item_id, run in groupby(views, key=lambda view: view.item_id):
        parts.append(_Part(by_id[item_id], list(run), unseen.pop(item_id, None) is not None))
    others = [item for item in unseen.values() if len(items) == 1 or _has_more_than_a_row(item)]
    return parts + [_Part(item, [], is_first=True) for item in others]


def _section(library: Library, part: _Part, interactive: bool) -> Section:
    item, section = part.item, Section(heading=f"{part.item.title}, continued")
    if part.is_first:
        section = Section(
            heading=" · ".join(filter(None, [item.title, _material([item]), item.review.specimen])),
            cards=list(opinions.cards(item)),
            details=list(opinions.details(item)),
        )
    try:
        section.pictures = [_picture(library, item, view, interactive) for view in part.views]
    except UroLensError as error:  # One slide on a lost drive must not cost a meeting its deck.
        section.details.insert(0, Passage.of("The pictures could not be drawn", str(error)))
    return section


def _picture(library: Library, item: Item, view: View, interactive: bool) -> Picture:
    is_close = view.field is not None or not item.is_slide
    rgb = draw_view(library, item, view, CLOSE_UP_PX if is_close else SLIDE_PX)
    picture = Picture(content=encode_jpeg(rgb, quality=88), caption=view.caption)
    if interactive and is_close and view.trees != "none" and item.model:
        from urolens.figures.trees import interactive_trees  # Numba is slow to import.

        picture.trees = interactive_trees(library, item, view)
    return picture


def _has_more_than_a_row(item: Item) -> bool:
    return bool(item.is_slide or item.notes or item.findings)


def _images_grid(items: Sequence[Item]) -> Grid:
    return Grid(
        title="Images",
        columns=["Image", "Clinician’s opinion", "Model’s opinion", "Remarks"],
        rows=[
            [
                item.title,
                opinions.own_headline(item),
                opinions.model_headline(item) + (", as corrected" if item.is_corrected else ""),
                opinions.remarks(item) or "–",
            ]
            for item in items
        ],
    )


def _models(items: Sequence[Item]) -> Iterator[Block]:
    used = {item.model.title: (item.organ, item.model) for item in items if item.model}
    for organ, model in used.values():
        said = {
            "Training": model.learned_from,
            "Measured performance": model.performance,
            "What the result means": organ.scope,
        }
        lines = [Line(label=label, text=text) for label, text in said.items()]
        yield Passage(title=organ.name, headline=model.title, lines=lines)


def _material(items: Sequence[Item]) -> str:
    """Each organ and kind of image, with its count."""
    kinds = Counter(f"{item.organ.name} {_kind(item)}" for item in items)
    parts = (f"{kind} × {count}" if count > 1 else kind for kind, count in kinds.items())
    return ", ".join(parts) or "No images"


def _kind(item: Item) -> str:
    return item.geometry.kind if item.geometry else "image"
