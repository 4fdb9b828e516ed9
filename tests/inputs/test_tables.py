import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.datasets import find_examples
from urolens.pipeline.inputs.labels import pattern_named
from urolens.pipeline.inputs.tables import LabelRow, read_label_table

PROSTATE = ("benign", "G3", "G4", "G5")
BLADDER = ("non-tumour", "mild", "infiltrative")
CLEAN = """file,label,group,source,um_per_px,split
a/1.png,G3,17,north,0.5,develop
a/2.png,benign,17,north,1.008,report
"""
ROWS = [
    LabelRow(2, "a/1.png", "G3", "17", "north", 0.5, "develop"),
    LabelRow(3, "a/2.png", "benign", "17", "north", 1.008, "report"),
]


def read(text, classes=PROSTATE):
    return read_label_table(text.encode(), classes)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.008", "1,008"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Slide\nExported on Monday,,\n\n" + CLEAN + ",,,,,\nTotal,,,,1.508,\n",
        CLEAN.replace("split\n", "split\n,,,,µm/px,\n") + CLEAN,
        CLEAN.replace("north,1", "North.,1").replace("0.5", "0.5 µm"),
        "Set,Scale (µm/px),Centre,Patient ID,Gleason pattern,Notes,Image name,Slide\n"
        'Train,0.5,north,17,Gleason 3,"two,\nlines",a/1.png,A\n'
        "TEST,1.008,north,17,NC,,a/2.png,B\n",
    ],
)
def test_tables_as_people_save_them(text):
    assert read(text) == ROWS


def test_a_workbook_with_notes_numbers_and_a_merged_patient():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Labels")
    sheet.append(["Our cohort"])
    sheet.append(CLEAN.split()[0].split(","))
    sheet.append(["a/1.png", 3, 17.0, "north", 0.5, "develop"])
    sheet.append(["a/2.png", "benign", None, "north", 1.008, "report"])
    sheet.merge_cells("C3:C4")
    workbook.save(content := io.BytesIO())
    assert read_label_table(content.getvalue(), PROSTATE) == ROWS


@pytest.mark.parametrize(
    ("classes", "key", "spellings"),
    [
        (PROSTATE, "benign", "Benign|NC|non-cancerous|negative|0+0|No tumor"),
        (PROSTATE, "G4", "g4|4|4.0|GP4|Gleason 4|gleason_pattern_4|4+4"),
        (PROSTATE, None, "3+4|GG3|grade group 3|ISUP 3|2|34|mild"),
        (BLADDER, "non-tumour", "NT|Non tumor|non_tumour"),
        (BLADDER, "mild", "Mild|nodular/trabecular|Trabecular"),
    ],
)
def test_label_spellings(classes, key, spellings):
    assert {pattern_named(text, classes) for text in spellings.split("|")} == {key}


def test_a_column_for_each_pattern():
    rows = read("image_name,NC,G3,G4,G5,G4C\na.jpg,1,0,0,0,0\nb.jpg,0,0,1,0,1\n")
    assert [row.label for row in rows] == ["benign", "G4"]


def test_only_an_escaping_apostrophe_is_dropped():
    rows = read("file,group\n'=1.png,'-7\n't Hart.png,\n")
    assert [(row.file, row.group) for row in rows] == [("=1.png", "-7"), ("'t Hart.png",) * 2]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b.png,3+4,1,,,", r"Line 4.*“3\+4” is not one pattern"),
        ("b.png,G3,1,,about 1,", "Line 4.*“about 1” is not a pixel size"),
        ("b.png,G3,1,,352.8,", "Line 4.*“352.8”"),
        ("b.png,G3,1,,,later", "Line 4.*“later” is not a split"),
        ("b.png,G3,1,,0,5,report", "Line 4.*no heading"),
        (",G3,1,,,", "Line 4.*no file"),
        ("a/1.png,G4,17,north,0.5,develop", "Line 4.*also on line 2"),
    ],
)
def test_a_bad_row_names_its_line_and_value(row, message):
    with pytest.raises(UnreadableError, match=message):
        read(CLEAN + row)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"file,label\n", "no rows"),
        (b"a.png,G3\n", "no column headed"),
        (b"file,label,Label\na,G3,G4\n", "two columns"),
        ("file\nMüller.png".encode("cp1252"), "UTF-8"),
        (b"PK\x03\x04 cut", "cut short"),
    ],
)
def test_a_bad_table_names_the_cause(content, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_label_table(content, PROSTATE)


@given(st.text(alphabet='a3G,;\t"\n\r .#\0', max_size=40))
def test_any_rows_are_read_or_get_a_message(rows):
    try:
        outcome = all(row.file and row.group for row in read("file,label,mpp\n" + rows))
    except UnreadableError as error:
        outcome = "table" in str(error)
    assert outcome


def test_class_folders_label_and_each_file_is_its_own_group(tmp_path):
    touch(tmp_path, "Gleason 3/x/a.png", "NC/a.png", "cases/3/a.svs", "cases/7/a.svs")
    touch(tmp_path, "cases/3/a.geojson", "patterns/4/a.png", "patterns/5/a.png")
    examples = find_examples([tmp_path], PROSTATE, 0.5)
    assert [one.label for one in examples] == ["G3", "benign", None, None, "G4", "G5"]
    assert len({one.group for one in examples}) == 6
    assert [one.regions for one in examples if one.regions] == [tmp_path / "cases/3/a.geojson"]


def test_a_folders_table_is_used_and_finds_files_by_name(tmp_path):
    touch(tmp_path, "images/ab12.tiff", "images/B.PNG", "unlisted.png")
    (tmp_path / "labels.csv").write_text(
        "image_id,gleason_score,mpp\nab12,4+4,\nimages/b.png,0+0,1"
    )
    found = [
        (one.path.name, one.label, one.um_per_px)
        for one in find_examples([tmp_path], PROSTATE, 0.5)
    ]
    assert found == [("ab12.tiff", "G4", 0.5), ("B.PNG", "benign", 1)]


@pytest.mark.parametrize(("name", "cause"), [("c.png", "not found"), ("a.png", "any of 2")])
def test_a_file_that_a_table_cannot_pin_down(name, cause, tmp_path):
    touch(tmp_path, "x/a.png", "y/a.png")
    (tmp_path / "table.csv").write_text(f"file\n{name}\n")
    with pytest.raises(UnreadableError, match=f"Line 2.*{name}.*{cause}"):
        find_examples([tmp_path / "table.csv"], PROSTATE)


@pytest.mark.parametrize(
    "heading", ["Case no", "Case No.", "Patient number", "Case #", "Subject nr", "MRN"]
)
def test_headings_that_group(heading):
    rows = read(f"file,{heading},slide,label\na.jpg,c1,s1,G3\nb.jpg,c1,s2,G3")
    assert [row.group for row in rows] == ["c1", "c1"]


def test_two_columns_that_could_be_the_label_are_both_named():
    with pytest.raises(UnreadableError, match="“Grade” and “Gleason score” could each be"):
        read("file,Grade,Gleason score\na.jpg,3,4+3")
    assert read("file,Diagnosis,Pattern\na.jpg,acinar type,4")[0].label == "G4"
