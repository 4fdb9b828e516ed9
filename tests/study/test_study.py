import numpy as np
import pytest

from tests.cases.working import upload
from tests.study.drawn import slide_files
from urolens.cases import results
from urolens.cases.intake import staging
from urolens.cases.records import Case, Item
from urolens.cases.studies import TISSUE_DELETED, Study
from urolens.catalogue import available_models, load_grader
from urolens.learning.tissue import open_cache
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import BLADDER
from urolens.pipeline.review import Region
from urolens.settings import Settings
from urolens.study import actions, sampling
from urolens.study.job import run_study
from urolens.workspace import Workspace


@pytest.fixture
def space(tmp_path):
    return Workspace(Settings(data_dir=tmp_path))


@pytest.fixture
def slide(space):
    return upload(space, slide_files(), alias="Jane Roe")[0]


def run(space, study):
    with staging(space.store) as scratch:
        run_study(space.store.folder, space.store.get(Study, study.id), scratch)
    return space.store.get(Study, study.id)


def clustered(space, *items, count=3):
    study = Study(case_ids=[item.case_id for item in items], cluster_count=count)
    actions.start(space, study)
    return run(space, study)


def test_the_model_calls_each_cluster_what_the_clinician_named_it(space, slide):
    study = clustered(space, slide)
    unlike_the_models = ["infiltrative", "non-tumour", "mild"]
    for _ in range(2):  # A double click.
        actions.name_clusters(space, study.id, "Our lab", unlike_the_models)
    study = run(space, study)
    assert list(available_models(BLADDER, space.settings.models_dir)) == ["", "bladder-our-lab-1"]

    grader = load_grader(BLADDER, space.settings.models_dir / study.naming.model_folder)
    with open_cache(space.store, slide, grader) as cache:
        readings = grader.classify(cache.fields([one.field for one in study.fields]))
    called = [BLADDER.classes[reading.probabilities.argmax()] for reading in readings]
    assert called == [unlike_the_models[one.cluster] for one in study.fields]
    assert set(called) == set(BLADDER.classes)
    assert grader.model.card.performance.startswith("Not measured")
    written = b"".join(path.read_bytes() for path in grader.model.folder.glob("*.json"))
    assert not any(word.encode() in written for word in ("Jane", slide.id, slide.case_id))


def test_only_fields_inside_the_regions_are_clustered(space, slide):
    with space.correcting(slide.id) as review:
        left = [(0, 0), (1280, 0), (1280, 2000), (0, 2000)]
        review.regions.append(Region(kind="exclude", polygon_um=left))
    study = clustered(space, slide, count=2)
    assert min(one.box.x_um for one in study.fields) == 1280


def test_of_too_many_fields_each_image_gives_its_share(space, slide, monkeypatch):
    (other,) = upload(space, slide_files(mirrored=True))
    monkeypatch.setattr(sampling, "MAX_FIELDS", 12)
    places, available = sampling.sample_fields(space.store, [slide, other])
    assert available > len(set(places)) == 12
    own = [place.field for place in places if place.item_id == slide.id]
    labels = results.load_fields(space.store, slide).readings.probabilities.argmax(axis=1)
    assert np.count_nonzero(labels[own]) >= 4
    assert len(own) in (5, 6, 7)


def test_a_deleted_case_leaves_no_trace_and_ends_a_study_that_reads_it(space, slide):
    (other,) = upload(space, slide_files(mirrored=True))
    finished = clustered(space, slide, other)
    actions.start(space, running := Study(case_ids=[slide.case_id], cluster_count=3))
    space.delete(Case, slide.case_id)
    assert space.store.get(Study, running.id).problem == TISSUE_DELETED
    for study in space.store.newest(Study):
        assert not any(gone in study.model_dump_json() for gone in (slide.id, slide.case_id))

    actions.name_clusters(space, finished.id, "Our lab", ["", "mild", "mild"])
    made = run(space, finished).naming.model_folder
    card = available_models(BLADDER, space.settings.models_dir)[made].card
    assert "from 1 case." in card.learned_from
    assert "Non-tumour, Infiltrative" in card.limits[2]


def test_an_opinion_that_is_held_back_is_not_given_away(space, slide):
    with space.store.editing(Item, slide.id) as item:
        item.held_back = True
    assert actions.bladder_cases(space) == []
    with pytest.raises(UroLensError, match="None of these cases"):
        clustered(space, slide)


@pytest.mark.parametrize(
    ("patterns", "message"), [(["mild", None], "each cluster"), (["", ""], "at least one")]
)
def test_clusters_without_names_make_no_model(space, patterns, message):
    with pytest.raises(UroLensError, match=message):
        actions.name_clusters(space, "0" * 16, "Our lab", patterns)
