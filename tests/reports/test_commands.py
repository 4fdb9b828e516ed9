import pytest
from typer.testing import CliRunner

from tests.reports.made_up import add_patch
from tests.reports.reading import text_of
from urolens.cases.records import Case, Meeting
from urolens.cases.store import Store
from urolens.cli.main import app
from urolens.pipeline.errors import UroLensError


def run(store, *arguments):
    arguments = [*map(str, arguments), "--data-dir", str(store.folder)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_meeting_is_listed_and_exports_in_its_order(store, case, tmp_path):
    other = store.add(Case(alias="Case B\x1b[2J"))
    store.add(Meeting(title="Board", case_ids=[other.id, case.id]))
    listed = run(store, "cases")
    assert (case.id in listed, "Board" in listed, "\x1b" in listed) == (True, True, False)
    run(store, "export", "Board", "--out", tmp_path / "new" / "board.PDF")
    text = text_of((tmp_path / "new" / "board.PDF").read_bytes(), ".pdf")
    assert text.index("CaseB") < text.index("CaseA")


def test_a_case_goes_to_another_data_folder(store, case, tmp_path):
    add_patch(store, case)
    run(store, "export", case.id, "--out", tmp_path / "a.urolens")
    other = Store(tmp_path / "other")
    case_id = run(other, "import-case", tmp_path / "a.urolens").strip()
    assert (other.get(Case, case_id).alias, len(other.items(case_id))) == ("Case A", 1)


@pytest.mark.parametrize(
    ("name", "file", "message"),
    [
        ("Nobody", "a.pdf", "No case or meeting"),
        ("Twin", "a.pdf", "Several cases"),
        ("Case A", "a.docx", "must end in"),
        ("Twin board", "a.urolens", "holds one case"),
        ("Twin board", "a.pptx", "no case to report on"),
    ],
)
def test_a_wrong_request_gets_its_cause_and_no_file(store, case, tmp_path, name, file, message):
    for record in (Case(alias="Twin"), Case(alias="Twin"), Meeting(title="Twin board")):
        store.add(record)
    with pytest.raises(UroLensError, match=message):
        run(store, "export", name, "--out", tmp_path / file)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]
