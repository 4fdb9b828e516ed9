"""The shipped head under a lab's labels, and under clusters that a clinician has named."""

import numpy as np
import pytest

from tests.bladder.drawn import BUDS, NEST, NOTHING, discs, stained
from tests.changed_models import changed_model
from urolens.catalogue import load_grader
from urolens.pipeline.bladder.clustering import find_clusters, head_of_clusters, tsne_map
from urolens.pipeline.bladder.refitting import fit_temperature
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.fields import State
from urolens.pipeline.organs import BLADDER

ALLOWED = np.eye(3, dtype=bool)
TRUTH = np.repeat([0, 1, 2], 12)
GROUPS = np.arange(36) % 6


@pytest.fixture(scope="module")
def grader():
    return load_grader(BLADDER)


def encoded(grader, tumours):
    fields = np.stack([stained(tumour, seed=seed) for seed, tumour in enumerate(tumours)])
    return grader.encode(fields, grader.profile(list(fields)))


@pytest.fixture(scope="module")
def features(grader):
    return encoded(grader, [np.roll((NOTHING, NEST, BUDS)[k], i, 1) for i, k in enumerate(TRUTH)])


def calls(grader, features):
    return [int(reading.probabilities.argmax()) for reading in grader.classify(features)]


def test_embeddings_have_unit_length_and_keep_like_with_like(grader, features):
    rows = grader.embed(features)
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-5)
    assert (TRUTH[(rows @ rows.T - 2 * np.eye(36)).argmax(axis=1)] == TRUTH).all()


def test_a_lab_can_move_the_limit_between_nests_and_islands(grader, features):
    islands = encoded(grader, [discs((70 + i, 70, 56), (180, 170 + i, 56)) for i in range(24)])
    assert set(calls(grader, islands)) == {2}
    labels = ALLOWED[[*TRUTH, *[1] * 24]]
    adapted = grader.with_head(grader.refit(features + islands, labels, np.arange(60) % 6))
    assert calls(adapted, features + islands) == labels.argmax(axis=1).tolist()


@pytest.mark.parametrize(
    ("rows", "allowed"),
    [(slice(12), [1, 0, 0]), (slice(12, 36), [0, 1, 1]), (slice(12, 14), [0, 0, 1])],
    ids=["one class", "tumour of either pattern", "two wrong labels"],
)
def test_few_or_vague_labels_cannot_wreck_the_head(grader, features, rows, allowed):
    labels = np.tile(np.array(allowed, bool), (len(features[rows]), 1))
    adapted = grader.with_head(grader.refit(features[rows], labels, GROUPS[rows]))
    assert calls(adapted, features) == TRUTH.tolist()


def test_labels_that_follow_no_pattern_make_the_head_unsure(grader, features):
    labels = ALLOWED[np.random.default_rng(0).permutation(TRUTH)]
    adapted = grader.with_head(grader.refit(features, labels, GROUPS))
    assert all(len(adapted.candidates(r.probabilities)) > 1 for r in adapted.classify(features))


def test_labelled_tissue_becomes_familiar(grader, features):
    strict = grader.with_head(grader.model.head | {"novelty_distance": np.array(0.01)})
    assert State.UNFAMILIAR in {reading.doubt for reading in strict.classify(features)}
    adapted = strict.with_head(strict.refit(features, ALLOWED[TRUTH], GROUPS))
    assert not any(reading.doubt for reading in adapted.classify(features))


def test_calibration_brings_confidence_to_the_agreement():
    def probabilities_at(temperature):
        sharpened = np.array([0.5, 0.3, 0.2]) ** (1 / temperature)
        return np.tile(sharpened / sharpened.sum(), (200, 1))

    temperature = fit_temperature(probabilities_at, ALLOWED[np.repeat([0, 1, 2], [160, 32, 8])])
    assert probabilities_at(temperature)[0, 0] == pytest.approx(0.8, abs=0.03)


def test_clusters_find_the_patterns_with_no_labels(grader, features):
    clusters = find_clusters(grader, features)
    assert clusters.of_field.tolist() == TRUTH.tolist()
    assert clusters.suggested.tolist() == [0, 1, 2]
    assert sorted(clusters.members(1)) == list(range(12, 24))
    assert tsne_map(clusters.embeddings).shape == (36, 2)


def test_the_names_of_clusters_make_a_model_that_can_be_stored(grader, features, tmp_path):
    head = head_of_clusters(grader, find_clusters(grader, features), [0, 2, 1])
    stored = load_grader(BLADDER, changed_model("bladder", tmp_path, head=head))
    assert calls(stored, features) == np.take([0, 2, 1], TRUTH).tolist()


def test_clusters_can_share_a_pattern_and_one_with_none_is_still_found(grader, features):
    clusters = find_clusters(grader, features[:24], count=4)
    named = grader.with_head(head_of_clusters(grader, clusters, [0, 1, 1, None]))
    assert calls(named, features) == TRUTH.tolist()
    assert [r.cams.max(axis=(1, 2)).argmax() for r in named.classify(features)] == TRUTH.tolist()


def test_fields_that_are_all_alike_and_nameless_clusters_are_refused(grader, features):
    with pytest.raises(UroLensError, match="only 1 of them"):
        find_clusters(grader, features[:1] * 5)
    with pytest.raises(UroLensError, match="Name at least one"):
        head_of_clusters(grader, find_clusters(grader, features), [None] * 3)
