import pandas as pd
import pytest

import urolens
from tests.cases.working import PRESET, upload
from tests.commands import urolens as command
from tests.synthetic import draw_tissue, write_sparse_slide
from urolens.cases.records import Case, Item, Meeting
from urolens.cases.signout.editing import enter
from urolens.cases.signout.row import RowKey
from urolens.cases.transfer.packing import pack_case
from urolens.cases.transfer.unpacking import import_case
from urolens.cohort import trees
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.nuclei.features import FEATURES

KEYS = [feature.key for feature in FEATURES]


def table(space, rows, **options):
    return urolens.cohort_table(rows, data_dir=space.store.folder, **options)


def test_a_slides_row_has_the_models_values_beside_the_corrected_ones(space, study):
    rows = table(space, "slide").set_index("case")
    corrected = rows.loc["Trial 2"]
    assert (corrected.model_label, corrected.corrected_label) == ("infiltrative", "mild")
    assert (corrected.model_hot_spot_buds, corrected.corrected_hot_spot_buds) == (2, 3)
    assert (corrected.model_mm2_mild, corrected.corrected_mm2_mild) == (0.25, 0.4375)
    assert corrected.corrections == "Fields relabelled: 3; Buds added: 1"
    biopsy = rows.loc["Trial 10"]
    assert biopsy.model_grade_group == biopsy.corrected_grade_group == 3
    assert biopsy.model_pattern_4_share == pytest.approx(4 / 6, abs=0.02)
    assert biopsy.model_tumour_mm / biopsy.model_tissue_mm == pytest.approx(0.5, abs=0.05)
    assert biopsy.filter(like="bud").isna().all()


def test_a_cases_row_keeps_the_model_and_the_pathologist_apart(space, study):
    assert table(space, "case").filter(like="reported_").isna().all(axis=None)
    enter(space.store, RowKey(study["Trial 10"].id, (1,)), "diagnosis", "4+5", None)
    rows = table(space, "case").set_index("case")
    biopsy = rows.loc["Trial 10"]
    assert (biopsy.model_diagnosis, biopsy.reported_diagnosis) == ("4+3", "4+5")
    assert (biopsy.model_positive, biopsy.model_out_of, biopsy.model_unit) == (1, 2, "core")
    assert (biopsy.reported_out_of, biopsy.reported_without_diagnosis) == (1, 1)
    assert pd.isna(biopsy.reported_tumour_mm)
    assert biopsy.result_by.startswith("Draft")
    assert rows.loc["Trial 2"].filter(like="buds").tolist()[:2] == [2, 3]
    assert rows.index[rows.corrected].tolist() == ["Trial 10", "Trial 2"]


@pytest.mark.parametrize("rows", ["slide", "case"])
def test_file_names_and_held_back_opinions_stay_out(space, study, rows):
    text = table(space, rows).to_csv()
    assert "Müller" not in text
    assert "5+5" not in text
    assert ("Müller" in table(space, rows, file_names=True).to_csv()) == (rows == "slide")


@pytest.mark.parametrize("rows", ["slide", "case"])
def test_the_command_writes_the_same_table_and_explains_each_column(space, study, tmp_path, rows):
    for name in ("table.xlsx", "table.CSV"):
        command("export", "--out", tmp_path / name, "--rows", rows, "--data-dir", tmp_path / "data")
    sheets, expected = pd.read_excel(tmp_path / "table.xlsx", None), table(space, rows)
    pd.testing.assert_frame_equal(sheets["Table"], expected, check_dtype=False)
    assert sheets["Columns"].dropna()["Column"].tolist() == expected.columns.tolist()
    inert = expected.replace("=Clear", "'=Clear")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "table.CSV"), inert, check_dtype=False)


def test_the_command_takes_a_meeting_or_filters_and_names_mistakes(space, study, tmp_path):
    def export(*arguments, out="a.csv", data_dir=space.store.folder):
        return command("export", *arguments, "--out", tmp_path / out, "--data-dir", data_dir)

    space.store.add(Meeting(title="Board", case_ids=[one.case_id for one in study.values()][:2]))
    export("Board", "--organ=bladder")
    assert pd.read_csv(tmp_path / "a.csv")["case"].tolist() == ["Trial 2"]
    assert "Name one case" in export(out="a.pdf").stderr
    assert "no cases in" in export(data_dir=tmp_path / "mistyped").stderr


def test_tree_features_have_a_row_a_field_with_its_label_and_case(space, tmp_path, monkeypatch):
    tile, slide = draw_tissue((512, 512), 0.5), tmp_path / "core.tiff"
    write_sparse_slide(slide, tile, 0.5, (4096, 1024), [(0, 0, 1536, 512)])
    files = {"a.tiff": slide.read_bytes(), "b.png": encode_png(tile), "c.png": b"?"}
    core, patch, _ = upload(space, files, organ="prostate", alias="A", fallback_scale=PRESET)
    with space.correcting(core.id) as review:
        review.relabelled[1] = "G5"
    with space.store.editing(Item, patch.id) as stored:
        stored.held_back = True
    *fields, hidden, unread = (found := table(space, "field")).itertuples()
    expected = urolens.features(slide)
    assert found[KEYS][:-2].to_numpy().tolist() == expected[KEYS].to_numpy().tolist()
    assert [one.model_label for one in fields] == expected["label"].tolist()
    assert (fields[1].case, fields[1].image, fields[1].corrected_label) == ("A", "Image 1", "G5")
    assert pd.isna([hidden.model_label, hidden.corrected_label]).all()
    assert hidden.tree_nuclei > 0
    assert "not an image" in unread.reason

    monkeypatch.delattr(trees, "feature_rows")
    pd.testing.assert_frame_equal(table(space, "field"), found)
    (tmp_path / "case").write_bytes(b"".join(pack_case(space.store, core.case_id, originals=False)))
    assert import_case(space.store, tmp_path / "case").alias == space.store.newest(Case)[1].alias
