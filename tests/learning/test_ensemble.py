"""The paper's ensemble is refitted with the head, where enough labels name a pattern."""

from collections import Counter

import numpy as np
import pytest

from tests.cases.working import upload
from tests.changed_models import changed_model
from tests.commands import urolens
from tests.learning.lab import SCALE, adapted
from tests.learning.toy import toy_labels
from tests.synthetic import draw_tissue
from urolens.catalogue import load_grader
from urolens.learning import ensemble
from urolens.learning.lab_models import LabModels
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.organs import PROSTATE


@pytest.fixture
def start(space):
    """A model whose ensemble is only shown."""
    folder = space.settings.models_dir / "start"
    return changed_model("prostate", folder, settings={"ensemble_weight": 0})


def pattern_folders():
    """Ten of each of two patterns, which look alike."""
    names = 10 * ["G3", "G5"]
    return {f"{name}/{n}.png": encode_png(draw_tissue(seed=n)) for n, name in enumerate(names)}


def chosen_of(keys, model):
    labelled = dict(enumerate(toy_labels(keys, cases=5)))

    def load(_, places):
        return {place: labelled[place] for place in places}, Counter()

    trees = ensemble.read_trees(load_grader(PROSTATE, model), labelled, load)
    return Counter(PROSTATE.classes[one.allowed.argmax()] for one in trees)


@pytest.mark.parametrize(
    ("keys", "read"),
    [
        (50 * ["benign", "carcinoma"], {}),
        (50 * ["benign", "G4"] + 9 * ["G3"], {}),
        (50 * ["benign", "G4", "carcinoma"] + 10 * ["G3"], {"benign": 40, "G3": 10, "G4": 40}),
    ],
)
def test_nuclei_are_found_only_in_as_many_labels_as_can_be_used(start, keys, read):
    assert chosen_of(keys, start) == read


def test_an_ensemble_with_a_say_in_the_opinion_stays_as_it_is(tmp_path):
    model = changed_model("prostate", tmp_path, settings={"ensemble_weight": 0.3})
    assert not chosen_of(20 * ["G3", "G4"], model)


def test_the_dashboard_refits_it_and_finds_each_fields_nuclei_once(space, start):
    items = upload(space, pattern_folders(), organ="prostate", labelled=True, fallback_scale=SCALE)
    first = adapted(space, LabModels(space, PROSTATE), start_from=start.name)
    for item in items:
        space.store.source_path(item).unlink()
    second = adapted(space, LabModels(space, PROSTATE), start_from=start.name)
    ours, again = (
        load_grader(PROSTATE, space.settings.models_dir / job.model_folder)
        for job in (first, second)
    )
    np.testing.assert_array_equal(ours.model.head["judge"], again.model.head["judge"])
    assert ours.model.evaluation.tables[-1].title.startswith(f"{ensemble.TITLE}: 20 from 20")

    def vote_for_given_patterns(grader):
        field = draw_tissue(seed=99)
        stack, *_ = grader.explain(field, grader.profile([field])).votes.values()
        return stack[[1, 3]].sum()

    assert vote_for_given_patterns(ours) > vote_for_given_patterns(load_grader(PROSTATE))


def test_the_command_refits_it(tmp_path, start):
    for name, content in pattern_folders().items():
        (file := tmp_path / "patches" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    out = tmp_path / "model"
    done = urolens(
        "adapt", "prostate", tmp_path / "patches", "--mpp=1", "--model", start, "--out", out
    )
    assert ensemble.TITLE in done.stdout, done.stderr
    assert load_grader(PROSTATE, out).model.head["judge"].any()
