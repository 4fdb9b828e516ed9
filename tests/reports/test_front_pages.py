"""Every export opens with the clinician's report and the conclusion."""

import io

import pytest
from pptx import Presentation
from pypdf import PdfReader

from tests.reports.desk import BENIGN, G33, G34, G44
from tests.reports.made_up import add_patch, add_slide
from tests.reports.reading import frames_of, members_of, squeezed
from urolens.cases.conclusions import occasion_of, record_conclusion
from urolens.cases.records import Case, Meeting
from urolens.cases.signout.text import plain_text
from urolens.cases.signout.totals import sign_outs
from urolens.cases.transfer.packing import pack_case
from urolens.cases.transfer.unpacking import import_case
from urolens.reports.cases import report_on
from urolens.reports.formats import DECK, PDF
from urolens.reports.front_page import front_pages
from urolens.reports.outline import Chapter, Report

CONCLUSION = "Radical prostatectomy offered. Staging first; review in two weeks."


def pages_of(store, case):
    return front_pages(store.get(Case, case.id), store.items(case.id), None)


def first_pages(store, case):
    """The text of the PDF's and of the deck's."""
    chapter = Chapter(title="A", front_pages=pages_of(store, case), sections=[])
    report = Report(title="A", chapters=[chapter])
    slide = Presentation(io.BytesIO(DECK.render(report))).slides[0]
    page = PdfReader(io.BytesIO(PDF.render(report))).pages[0]
    return squeezed(page.extract_text()), squeezed("".join(f.text for f in frames_of(slide)))


@pytest.mark.parametrize("count", [6, 12, 30])
def test_the_report_and_the_conclusion_share_the_first_page(store, case, desk, count):
    for _ in range(count // 6):
        add_slide(store, case, "\n".join([G44, G34, BENIGN, BENIGN, G33, BENIGN]))
    sites = [f"Left apex lateral {number}." for number in range(count)]
    for number, site in enumerate(sites):
        desk.enter(number, site=site)
    desk.enter(0, diagnosis="4+3", pattern_4_percent=70, **{"Perineural invasion": "Present"})
    desk.enter(1, **{"Cribriform growth": "Present", "Intraductal carcinoma": "Present"})
    desk.confirm()
    with store.editing(Case, case.id) as edited:
        edited.comment = "Seen with a colleague, who agrees. " * 3
    record_conclusion(store, case.id, occasion_of(None), CONCLUSION)
    expected = [f"Carcinoma in {count // 2} of {count} cores", "Overall score", CONCLUSION]
    for text in first_pages(store, case):
        for words in expected + (sites if count <= 12 else []):
            assert squeezed(words) in text


def test_the_table_tells_the_clinicians_values_from_the_models(store, case, desk):
    add_slide(store, case, "\n".join([G44, G34, G33, BENIGN]))
    desk.enter(0, site="Apex", diagnosis="4+3", pattern_4_percent=70)
    desk.enter(1, site="Mid", diagnosis="3+4", pattern_4_percent=40, tumour_mm=4, tissue_mm=5)
    (page,) = pages_of(store, case)
    assert "Draft" in page.heading
    assert page.second_opinion.endswith("highest Gleason 4+4 = 8, grade group 4; overall 3+4")
    assert page.table.rows == [
        ["Apex", "4+3, GG 3", "70% pattern 4", "[1.0/5.0 mm (20%)]", "4+4, GG 4"],
        ["Mid", "3+4, GG 2", "40% pattern 4", "4.0/5.0 mm (80%)", "25% pattern 4"],
        ["Image 1, fragment 3", "[3+3, GG 1]", "–", "[2.0/5.0 mm (40%)]", "–"],
        ["Image 1, fragment 4", "[none detected]", "–", "–", "–"],
    ]
    assert all(line.text.startswith("[") for line in page.cards[0].lines)


def test_a_meetings_first_table_gives_each_result_and_whose_it_is(space, store, case, desk):
    add_slide(store, case, G44)
    desk.enter(0, diagnosis="4+5")
    desk.confirm()
    unread, held = store.add(Case(alias="B")), store.add(Case(alias="C"))
    add_patch(store, unread)
    add_patch(store, held, held_back=True)
    meeting = store.add(Meeting(title="Board", case_ids=[case.id, unread.id, held.id]))
    assert [row[-2:] for row in report_on(space.library, meeting).contents.rows] == [
        ["Carcinoma: Gleason 4+5 = 9, grade group 5", "Confirmed by the pathologist"],
        ["Gleason pattern 4", "Model’s opinion, not confirmed"],
        ["No diagnosis yet", "Model: held back"],
    ]


def test_a_case_file_carries_the_report(store, case, desk, tmp_path):
    add_slide(store, case, f"{G44}\n{G34}")
    desk.enter(1, site="Apex", diagnosis="4+3", remark="Näh", **{"High-grade PIN": "Present"})
    with store.editing(Case, case.id) as edited:
        edited.comment, edited.overall_score = "Levels examined.", "4+3"
    record_conclusion(store, case.id, occasion_of(None), CONCLUSION)
    path = tmp_path / "case.urolens"
    path.write_bytes(b"".join(pack_case(store, case.id)))
    arrived = import_case(store, path)
    assert plain_text(sign_outs(arrived, store.items(arrived.id))) == desk.text
    enclosed = members_of(path.read_bytes())["report.txt"].decode()
    assert enclosed.startswith(desk.text)
    assert CONCLUSION in enclosed
