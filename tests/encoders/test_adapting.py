"""From an added encoder to a model with a heat map."""

import csv
import os

import numpy as np

from tests.cases.working import upload
from tests.commands import analyse, read_rows, urolens
from tests.encoders.test_onnx_files import MAP, convert, file_of
from tests.learning.lab import SCALE, adapted
from tests.synthetic import draw_tissue
from urolens.cases.records import Item
from urolens.catalogue import ADDED_ENCODER, load_grader
from urolens.encoders.added import remove_encoder
from urolens.learning.lab_models import LabModels
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.organs import BLADDER, PROSTATE
from urolens.settings import Settings
from urolens.workspace import Workspace


def test_the_dashboard_fits_a_head_on_it_that_outlives_it(tmp_path):
    space = Workspace(Settings(data_dir=tmp_path))
    convert(file_of(tmp_path, MAP)).encoder.write(space.settings.encoders_dir)
    for seed, opinion in enumerate(["benign", "G4"] * 2):
        files = {"patch.png": encode_png(draw_tissue(seed=seed))}
        (item,) = upload(space, files, organ="prostate", fallback_scale=SCALE)
        with space.store.editing(Item, item.id) as item:
            item.give_opinion(opinion)
    lab = LabModels(space, PROSTATE)
    assert (lab.encoders, LabModels(space, BLADDER).encoders) == (["a"], [])

    def figures(job):
        grader = load_grader(PROSTATE, space.settings.models_dir / job.model_folder)
        return grader, grader.model.evaluation.tables

    _, (plain,) = figures(adapted(space, lab))
    job = adapted(space, lab, encoder="a")
    remove_encoder("a", space.settings.encoders_dir)
    grader, (beside_shipped, beside_adapted) = figures(job)

    def column(table, name):
        return [row[table.columns.index(name)] for row in table.rows]

    assert column(beside_shipped, "Before") == column(plain, "Before")
    assert column(beside_adapted, "Adapted without") == column(plain, "After")
    assert column(beside_adapted, "Adapted with") == column(beside_shipped, "After")
    assert grader.head.weights[-3:].any()
    assert "Not stated: ask its makers" in grader.model.card.terms


def test_training_fits_a_head_on_it_and_scores_the_shipped_model_on_the_same_folds(tmp_path):
    convert(file_of(tmp_path, MAP)).encoder.write(Settings(data_dir=tmp_path).encoders_dir)
    for seed in range(12):
        (folder := tmp_path / "patches" / ("benign", "G4")[seed % 2]).mkdir(
            parents=True, exist_ok=True
        )
        (folder / f"{seed}.png").write_bytes(encode_png(draw_tissue((112, 112), seed=seed)))
    options = "--mpp=1", "--recipe=quick", "--encoder=a", "--out", tmp_path / "model"
    environment = {**os.environ, "UROLENS_DATA_DIR": str(tmp_path)}
    done = urolens("train", "prostate", tmp_path / "patches", *options, env=environment)
    assert done.returncode == 0, done.stderr
    grader = load_grader(PROSTATE, tmp_path / "model")
    assert len(grader.head.weights) == len(load_grader(PROSTATE).head.weights) + 3
    assert grader.head.weights[-3:].any()
    assert "a weights" in [one.name for one in grader.model.card.data]
    ours, shipped, *_ = grader.model.evaluation.scores
    assert shipped.title.startswith("The shipped model")
    assert np.sum(ours.confusion) == np.sum(shipped.confusion) == 12


def test_dinov2_goes_from_the_hub_to_a_heat_map(tmp_path, real_data):
    data_dir, out = ("--data-dir", tmp_path), tmp_path / "model"
    added = urolens("encoder", "add", "facebook/dinov2-small", *data_dir)
    assert "16 × 16 cells of 384 features" in added.stdout, added.stderr

    by_slide = {one["group"]: one for one in read_rows(real_data / "gleason/labels.csv")}
    rows = [
        one
        for label in ("benign", "G3", "G4")
        for one in [row for row in by_slide.values() if row["label"] == label][:8]
    ]
    with (table := tmp_path / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows({**one, "file": real_data / "gleason" / one["file"]} for one in rows)
    done = urolens("adapt", "prostate", table, "--encoder=dinov2-small", "--out", out, *data_dir)
    assert "Beside adapting without it, dinov2-small" in done.stdout, done.stderr

    grader = load_grader(PROSTATE, out)
    assert grader.model.card.recipe[ADDED_ENCODER] == "dinov2-small"
    assert "apache-2.0" in grader.model.card.terms
    field = draw_tissue((224, 224))[None]
    features = grader.encode(field, grader.profile(field))
    blind_to_it = [{**features[0], "cells": features[0]["cells"].copy()}]
    blind_to_it[0]["cells"][..., -384:] = 0
    assert not np.allclose(grader.classify(features)[0].cams, grader.classify(blind_to_it)[0].cams)

    patch, mpp = real_data / "gleason" / rows[0]["file"], rows[0]["um_per_px"]
    _, (row,) = analyse("prostate", patch, "--mpp", mpp, "--model", out, out=tmp_path / "results")
    assert row["model"] == grader.model.fingerprint
    assert row["label"] in PROSTATE.classes
