"""Analyse one file. The same code runs in a local worker, on a cluster and in a notebook."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final, NamedTuple

from urolens import qupath
from urolens.batch.rows import Row, tile_rows
from urolens.batch.task import Answer, Request
from urolens.batch.trees import feature_rows, label_of
from urolens.cases.records import Scale
from urolens.catalogue import load_grader
from urolens.isolation import Report
from urolens.pipeline.analysis import analyse_fields
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.device import find_device
from urolens.pipeline.errors import (
    CHOOSE_SCALE,
    ScaleConflictError,
    SeveralScenesError,
    UnreadableError,
    UroLensError,
)
from urolens.pipeline.examination import Examination
from urolens.pipeline.inputs.regions import WHICH_SCENE
from urolens.pipeline.inputs.slides import Slide, open_slide
from urolens.pipeline.review import Review, Reviewed, apply_review
from urolens.pipeline.scoring import summarise_slide
from urolens.pipeline.summary import RESEARCH_NOTICE, Summary
from urolens.tables import csv_bytes

OVERVIEW_PX = 1600


class Analysed(NamedTuple):
    """An image that is still open, with its result under any GeoJSON that lies beside it."""

    examination: Examination
    reviewed: Reviewed
    summary: Summary
    model_alone: Summary


def analyse_file(path: Path, request: Request, report: Report) -> Answer:
    """`report(done, total)` follows a slide's fields."""
    try:
        with analysing(path, request, report) as analysed:
            examination, reviewed, summary, model_alone = analysed
            corrections = "; ".join(reviewed.review.describe())
            columns: Row = {
                "um_per_px": examination.slide.um_per_px,
                "device": find_device().name,
                "corrections": corrections,
                "uncorrected_label": model_alone.label if corrections else "",
            }
            files = _slide_files(analysed) if examination.layout.kind == "slide" else {}
            return Answer(summary, columns, files, _trees(analysed) if request.with_trees else [])
    except SeveralScenesError as error:
        if request.regions_for(path):
            return Answer(Summary.of_failure(UnreadableError(WHICH_SCENE)))
        return Answer(Summary.of_failure(error), scene_count=error.count)
    except ScaleConflictError as error:
        return Answer(Summary.of_failure(ScaleConflictError(f"{error} {CHOOSE_SCALE}")))
    except UroLensError as error:
        return Answer(Summary.of_failure(error))


def open_requested(path: Path, request: Request) -> Slide:
    return open_slide(
        path, request.um_per_px, prefer_scale=request.prefer_scale, scene=request.scene
    )


@contextmanager
def analysing(path: Path, request: Request, report: Report = lambda *_: None) -> Iterator[Analysed]:
    organ, grader = request.organ, load_grader(request.organ, request.model_folder)
    if grader.model.fingerprint != request.model_fingerprint:
        raise UroLensError("This worker has another version of the model.")
    with open_requested(path, request) as slide:
        examination, review = Examination(slide, organ, grader), Review(specimen=request.specimen)
        layout, regions = examination.layout, request.regions_for(path)
        if regions and layout.kind == "slide":  # First, so that a bad file costs no analysis.
            content = qupath.read_file(regions)
            review = qupath.from_geojson(content, organ, layout, slide.file_pixel_um)
            review.specimen = request.specimen
        result = analyse_fields(examination, specimen=request.specimen, on_progress=report)
        summary = result.summary
        if review.has_corrections:
            summary = summarise_slide(organ, result.fields, review)
        elif regions and layout.kind == "patch":
            summary = qupath.without_regions(summary)
        yield Analysed(
            examination, apply_review(organ, result.fields, review), summary, result.summary
        )


def _trees(analysed: Analysed) -> list[Row]:
    examination, reviewed, summary, _ = analysed
    rows = feature_rows(reviewed.fields, examination.slide.um_per_px, examination.explain)
    return [{"label": label_of(row, reviewed, summary), **row} for row in rows]


def _slide_files(analysed: Analysed) -> dict[str, bytes]:
    from urolens.figures.views import draw_overview

    examination, reviewed, summary, _ = analysed
    slide, model = examination.slide, examination.grader.model
    origin: Final = "file" if slide.scale_origin == "file" else "entered"
    scale, hot_spot = Scale(um_per_px=slide.um_per_px, origin=origin), summary.hot_spot
    overview = draw_overview(slide, reviewed, scale, hot_spot=hot_spot, longest_px=OVERVIEW_PX)
    described = {
        **summary.model_dump(),
        "corrections": reviewed.review.describe(),
        "um_per_px": slide.um_per_px,
        "model": model.title,
        "learned_from": model.card.learned_from,
        "notice": RESEARCH_NOTICE,
    }
    return {
        "summary.json": json.dumps(described, indent=2, ensure_ascii=False).encode(),
        "tiles.csv": csv_bytes(tile_rows(reviewed, slide.um_per_px)),
        "tiles.geojson": qupath.to_geojson(reviewed, hot_spot, slide.file_pixel_um),
        "overview.png": encode_png(overview),
    }
