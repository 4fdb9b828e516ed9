"""A meeting as presenter mode needs it: a step for each view. No original file name is in it."""

from urolens import workspace
from urolens.cases.conclusions import conclusion_text, occasion_of
from urolens.cases.records import NOT_ASSESSED, Case, Item, Meeting, View
from urolens.cases.results import load_layout
from urolens.cases.signout.entries import PRESENT
from urolens.cases.signout.rows import rows_of_image
from urolens.cases.signout.totals import SignOut, sign_outs
from urolens.cases.signout.wording import authorship, headline
from urolens.cases.views import views_of
from urolens.pages.widgets import scene
from urolens.pages.widgets.scene import Json
from urolens.pages.widgets.summary import STATUS_NAMES, colour_of
from urolens.pipeline.summary import percent
from urolens.reports.outline import keep_scores_in_order
from urolens.server.texts import conclusion_url

FIELD_MARGIN = 0.03


def describe_case(case: Case, meeting: Meeting | None) -> Json:
    """A case with no view still gets a step, so that it is discussed and concluded."""
    store, occasion = workspace.current().store, occasion_of(meeting)
    items = {item.id: item for item in store.items(case.id) if item.geometry}
    views = [view for view in views_of(store, case) if view.item_id in items]
    steps = [_describe_step(view, items[view.item_id]) for view in views]
    for step in {step["item_id"]: step for step in reversed(steps)}.values():
        step["opens_item"] = True
    text = conclusion_text(case, occasion)
    reports = [] if case.is_lab_check else sign_outs(case, store.items(case.id))
    reports = [report for report in reports if len(report.reported) > 1]
    return {
        "id": case.id,
        "alias": case.alias,
        "results": list(map(_describe_result, reports)),
        "own_results": [_describe_result(r.held_back) for r in reports if r.has_own_diagnosis],
        "conclusion": {"url": conclusion_url(case.id, occasion), "text": text},
        "shown_conclusion": keep_scores_in_order(text.strip()),
        "other_conclusions": [
            {"occasion": other.occasion, "text": keep_scores_in_order(other.text)}
            for key, other in case.conclusions.items()
            if key != occasion and other.text.strip()
        ],
        "steps": steps or [{"id": case.id, "caption": "This case has no view to show."}],
    }


def _describe_result(report: SignOut) -> Json:
    return {"label": f"The case. {authorship(report)}", "words": headline(report)}


def _own_opinion(item: Item) -> str:
    """Core by core, where it was given so."""
    name = item.organ.opinion_name
    cores = [row for row in rows_of_image(item) if row.entry.fragments and row.own.diagnosis]
    said = (f"{row.site or row.place}: {name(row.own.diagnosis or '')}" for row in cores)
    return keep_scores_in_order("; ".join(said)) or name(item.own_opinion)


def _findings(item: Item) -> dict[str, str]:
    present = [
        name
        for row in rows_of_image(item)
        for name, found in row.findings.items()
        if found == PRESENT
    ]
    assessed = {name: found for name, found in item.findings.items() if found != NOT_ASSESSED}
    return assessed | dict.fromkeys(present, PRESENT)


def _describe_step(view: View, item: Item) -> Json:
    if problem := workspace.current().library.problem_with_file(item):
        return {"id": view.id, "item_id": item.id, "caption": problem}
    step = view.model_dump(exclude={"created", "field", "trees", "cut_um", "outlines"}) | {
        "title": f"{item.title} · {item.organ.name}",
        "caption": keep_scores_in_order(view.caption),
        "image": scene.describe_image(item),
        "provenance": "" if item.held_back else item.provenance,
        "own_opinion": _own_opinion(item),
        "findings": _findings(item),
        "held_back": item.held_back,
        "opinion": None if item.held_back else _describe_opinion(item),
    }
    layout = load_layout(workspace.current().store, item)
    if layout is None:
        return step
    if view.field is not None:
        x_um, y_um, width_um, height_um = step["field_box"] = layout.box(view.field)
        margin_um = FIELD_MARGIN * height_um
        size_um = width_um + 2 * margin_um, height_um + 2 * margin_um
        step["box"] = view.box or (x_um - margin_um, y_um - margin_um, *size_um)
    if view.trees != "none":
        step["trees"] = _describe_trees(view, item)
    if not item.held_back:
        step["overlays"] = scene.describe_overlays(item, layout, field=view.field)
        if view.outlines:
            query = {"field": view.field, "name": view.outlines}
            step["outlines_url"] = scene.result_url(item, "outlines.json", **query)
        step["corrections"] = scene.describe_corrections(item, layout)
        step["hot_spot"] = scene.describe_hot_spot(item) if view.field is None else None
    return step


def _describe_opinion(item: Item) -> Json | None:
    summary = item.summary
    if summary is None:
        return None
    facts = dict(summary.facts)
    if summary.probabilities and not summary.carcinoma:  # The call brings its own.
        facts = {"Probability": percent(summary.probabilities[summary.pattern])} | facts
    if item.original and item.original.headline != summary.headline:
        facts = {"Before corrections": item.original.headline} | facts
    source = "Model, on the whole slide" if item.is_slide else "Model"
    return {
        "source": f"{source}, corrected" if item.is_corrected else source,
        "headline": summary.headline,
        "colour": colour_of(item.organ, summary),
        "doubt": "" if summary.status == "graded" else STATUS_NAMES[summary.status],
        "reasons": summary.reasons,
        "facts": facts,
        "learned_from": item.model.learned_from if item.model else "",
    }


def _describe_trees(view: View, item: Item) -> Json:
    from urolens.figures import mst, trees  # They load Plotly and the compiled kernels.

    parts = {"intra": trees.INTRA_TREES, "inter": trees.INTER_TREE}
    keys = {part: key for part, key in parts.items() if view.trees in (part, "both")}
    return {
        "url": scene.result_url(item, "trees.json", field=view.field, cut_um=view.cut_um),
        "keys": keys | {"nuclei": trees.NUCLEUS},
        "tissue_opacity": mst.TISSUE_OPACITY,
    }
