import numpy as np
import pytest

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.labels import allowed_classes, pattern_named
from urolens.pipeline.inputs.regions import Region
from urolens.pipeline.inputs.tables import read_label_table
from urolens.pipeline.metrics import ACCURACY, QUADRATIC_KAPPA, TUMOUR_AUC
from urolens.pipeline.organs import BLADDER, PROSTATE
from urolens.pipeline.summary import Summary
from urolens.validation import Outcome, tally

CLASSES = PROSTATE.classes


@pytest.mark.parametrize(
    "word", ["carcinoma", "Cancer", "tumour", "TUMOR", "malignant", "Prostatic adenocarcinoma"]
)
def test_it_is_a_label_for_prostate_alone(word):
    assert pattern_named(word, CLASSES) == "carcinoma"
    assert pattern_named(word, BLADDER.classes) is None
    region = Region([np.zeros((3, 2))], (word,))
    assert [region.label(CLASSES, slide) for slide in (None, "benign", "G4")] == [
        "carcinoma",
        "carcinoma",
        "G4",
    ]


def test_it_allows_every_pattern():
    assert allowed_classes("carcinoma", CLASSES) == [False, True, True, True]
    assert allowed_classes("G4", CLASSES) == [False, False, True, False]


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        ("file,label\na,cancer\nb,no cancer\nc,G3", ["carcinoma", "benign", "G3"]),
        ("file,cancer\na,1\nb,0\nc,", ["carcinoma", "benign", None]),
        ("file,tumour,G3\na,1,0\nb,1,1", ["carcinoma", "G3"]),
        ("file,diagnosis,pattern\na,carcinoma,G4", ["G4"]),
    ],
)
def test_tables(table, labels):
    assert [row.label for row in read_label_table(table.encode(), CLASSES)] == labels


def test_a_row_that_is_both_is_an_error():
    with pytest.raises(UnreadableError, match="benign and carcinoma"):
        read_label_table(b"file,benign,cancer\na,1,1", CLASSES)


def test_folders(tmp_path):
    expected = {
        "malignant/a.png": "carcinoma",
        "malignant/G3/b.png": "G3",
        "G4/tumour/c.png": "G4",
        "benign/d.png": "benign",
        "unsure/e.png": None,
    }
    study = tmp_path / "Prostate cancer"
    for name in expected:
        (study / name).parent.mkdir(parents=True, exist_ok=True)
        (study / name).touch()
    found = find_examples([study], CLASSES)
    assert {one.path.relative_to(study).as_posix(): one.label for one in found} == expected


def outcome(label, *probabilities):
    summary = Summary(
        status="graded",
        headline="",
        label=CLASSES[np.argmax(probabilities)],
        carcinoma="unlikely" if probabilities[0] > 0.5 else "likely",
        probabilities=dict(zip(CLASSES, probabilities, strict=True)),
    )
    return Outcome(label, label, summary)


BENIGN, FOUND = outcome("benign", 0.9, 0.1, 0, 0), outcome("carcinoma", 0.4, 0.3, 0.3, 0)
MISSED, G3 = outcome("carcinoma", 0.95, 0.05, 0, 0), outcome("G3", 0, 1, 0, 0)


def test_it_counts_for_carcinoma_or_not_and_not_for_patterns():
    evaluation = tally(PROSTATE, [BENIGN, FOUND, MISSED, G3])
    patterns, carcinoma = evaluation.scores
    assert np.sum(patterns.confusion) == 2
    assert patterns.overall[ACCURACY].value == 1
    assert TUMOUR_AUC not in patterns.overall
    assert carcinoma.confusion == [[1, 0], [1, 2]]
    assert carcinoma.overall[TUMOUR_AUC].value == pytest.approx(2 / 3)
    assert evaluation.tables[1].rows == [["Benign", 1, 0, 0], ["Carcinoma", 1, 0, 2]]
    assert [one.is_wrong for one in (FOUND, MISSED)] == [False, True]


def test_without_a_pattern_there_are_no_figures_on_patterns():
    assert [one.title for one in tally(PROSTATE, [BENIGN, FOUND]).scores] == ["Carcinoma or not"]


def test_labels_of_one_class_get_no_kappa():
    for scores in tally(PROSTATE, [BENIGN, outcome("benign", 0, 0, 1, 0)]).scores:
        assert QUADRATIC_KAPPA not in scores.overall
