"""Analyse one file. The same code runs in a local worker and on a cluster."""

import json
from pathlib import Path
from typing import Final

from urolens.batch.qupath import to_geojson
from urolens.batch.rows import tile_rows
from urolens.batch.task import Answer, Request
from urolens.cases.records import Scale
from urolens.catalogue import load_grader
from urolens.isolation import Report
from urolens.pipeline.analysis import Result, analyse
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.device import find_device
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.slides import Slide, open_slide
from urolens.pipeline.models import Model
from urolens.pipeline.organs import ORGANS, Organ
from urolens.pipeline.review import Review, apply_review
from urolens.pipeline.summary import RESEARCH_NOTICE, Summary
from urolens.tables import csv_bytes

OVERVIEW_PX = 1600


def analyse_file(path: Path, request: Request, report: Report) -> Answer:
    """`report(done, total)` follows a slide's fields."""
    organ = ORGANS[request.organ_key]
    try:
        grader = load_grader(organ, request.model_folder)
        if grader.model.fingerprint != request.model_fingerprint:
            raise UroLensError("This worker has another version of the model.")
        with open_slide(path, request.um_per_px) as slide:
            result = analyse(slide, organ, grader, specimen=request.specimen, on_progress=report)
            is_slide = result.fields.layout.kind == "slide"
            files = _slide_files(slide, organ, grader.model, result) if is_slide else {}
            return Answer(result.summary, slide.um_per_px, find_device().name, files)
    except UroLensError as error:
        return Answer(Summary.of_failure(error))


def _slide_files(slide: Slide, organ: Organ, model: Model, result: Result) -> dict[str, bytes]:
    from urolens.figures.views import draw_overview

    reviewed = apply_review(organ, result.fields, Review())
    origin: Final = "file" if slide.scale_origin == "file" else "entered"
    scale, hot_spot = Scale(um_per_px=slide.um_per_px, origin=origin), result.summary.hot_spot
    overview = draw_overview(slide, reviewed, scale, hot_spot=hot_spot, longest_px=OVERVIEW_PX)
    summary = {
        **result.summary.model_dump(),
        "um_per_px": slide.um_per_px,
        "model": model.title,
        "learned_from": model.card.learned_from,
        "notice": RESEARCH_NOTICE,
    }
    return {
        "summary.json": json.dumps(summary, indent=2, ensure_ascii=False).encode(),
        "tiles.csv": csv_bytes(tile_rows(reviewed, slide.um_per_px)),
        "tiles.geojson": to_geojson(reviewed, hot_spot, slide.um_per_px),
        "overview.png": encode_png(overview),
    }
