import io
import itertools
import re
from datetime import date

import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pptx import Presentation
from pptx.enum.shapes import MSO_SHAPE_TYPE
from pypdf import PdfReader

from tests.reports.made_up import CAPTIONS, MODEL, add_patch, add_slide
from tests.reports.reading import exported_text, squeezed, text_of
from urolens.cases.conclusions import occasion_of, record_conclusion
from urolens.cases.records import Case, Item, Meeting, View
from urolens.cases.views import editing_views, save_view, swap_views, views_of
from urolens.pipeline.review import Core
from urolens.pipeline.summary import RESEARCH_NOTICE
from urolens.reports.cases import report_on
from urolens.reports.deck.fitting import height_of, pieces_of
from urolens.reports.formats import DECK, FORMATS, HTML, PDF, file_name
from urolens.reports.measuring import wrap
from urolens.reports.outline import Chapter, Grid, Line, Passage, Report, Section

every_format = pytest.mark.parametrize("suffix", FORMATS)
MARKUP = '</script><img src=x onerror=alert(1)> #read("data.json") *bold* $x$ {{ 7*7 }} =1+1 \\'


def report_of(*blocks, title="Title"):
    return Report(title=title, chapters=[Chapter(title=title, sections=[Section(details=blocks)])])


@every_format
def test_a_report_carries_all_that_a_meeting_needs(space, store, case, suffix):
    findings = {"Perineural invasion": "Present"}
    item = add_slide(store, case, own_opinion="4+4", findings=findings, notes="Ask for levels.")
    with space.correcting(item.id) as review:
        review.relabelled = dict.fromkeys(range(5, 9), "G3")
    record_conclusion(store, case.id, occasion_of(None), "Active surveillance.")
    text = exported_text(space, case, suffix)
    for words in (
        "Clinician’s opinion" + item.organ.opinions("slide")["4+4"],
        "as corrected by the clinician Carcinoma likely: Gleason 3+3",
        "Before the corrections: " + item.original.headline,
        "Fields relabelled: 4",
        "Perineural invasion: Present (Image 1)",
        "Not assessed: cribriform growth",
        "0.06 mm² of tissue is out of focus",
        "Ask for levels.",
        "Active surveillance.",
        MODEL.title,
        MODEL.performance,
        RESEARCH_NOTICE,
    ):
        assert squeezed(words) in text


@every_format
def test_a_held_back_opinion_stays_out(space, store, case, suffix):
    add_slide(store, case, held_back=True)
    add_slide(store, case, "0000")
    add_patch(store, case, held_back=True)
    text = exported_text(space, case, suffix)
    assert "Heldback" in text
    for telling in ("3+4", "4+3", "pattern4:", "Heatmap", "specimen"):
        assert telling not in text


@every_format
def test_views_keep_their_order_across_images(space, store, case, suffix):
    first, second = add_patch(store, case), add_patch(store, case)
    for item, caption in [(second, "Alpha"), (second, "Beta"), (first, "Gamma"), (first, "Delta")]:
        save_view(store, View(item_id=item.id, caption=caption))
    *_, beta, gamma, _ = views_of(store, store.get(Case, case.id))
    swap_views(store, case.id, beta.id, gamma.id)
    text = exported_text(space, case, suffix)
    assert re.findall("Alpha|Beta|Gamma|Delta", text) == ["Alpha", "Gamma", "Beta", "Delta"]
    assert text.count("Probabilities") == 2


def test_each_meeting_prints_its_own_conclusion_and_the_case_prints_all(space, store, case):
    def conclusions(subject):
        (page,) = report_on(space.library, subject).chapters[0].front_pages
        return {one.title: [line.text for line in one.lines] for one in page.cards}

    today, expected = f"{date.today():%d %b %Y}", {}
    meetings = [store.add(Meeting(title=title, case_ids=[case.id])) for title in ("May", "June")]
    for meeting in meetings:
        record_conclusion(store, case.id, meeting.id, f"Seen in {meeting.title}.\nRebiopsy.")
    for meeting in meetings:
        title = f"Conclusion: {meeting.title}, recorded {today}"
        expected[title] = [f"Seen in {meeting.title}.", "Rebiopsy."]
        assert conclusions(meeting) == {title: expected[title]}
    store.delete(Meeting, meetings[0].id)
    assert conclusions(case) == expected


def test_a_change_of_mind_keeps_the_blind_opinion(space, store, case):
    with store.editing(Item, add_patch(store, case, held_back=True).id) as item:
        item.give_opinion("benign")
        item.give_opinion("G3")
        item.held_back = False
        item.give_opinion("G4")
    said = "Gleason pattern 4 Before the model’s opinion was shown: Gleason pattern 3"
    assert squeezed(said) in exported_text(space, case, ".html")


@pytest.mark.parametrize(("fragments", "is_corrected"), [([1], False), ([1, 2], True)])
def test_to_name_a_site_is_no_correction(space, store, case, fragments, is_corrected):
    item = add_slide(store, case, "0011\n0022")
    with space.correcting(item.id) as review:
        review.cores = [Core(site="Left apex", fragments=fragments)]
    text = exported_text(space, case, ".html")
    assert "Leftapex" in text
    assert ("ascorrected" in text) == ("Beforethecorrections" in text) == is_corrected


def test_where_to_look_is_held_back_too(space, store, case):
    add_slide(store, case, held_back=True)
    (section,) = report_on(space.library, case).chapters[0].sections
    assert [picture.caption for picture in section.pictures] == [""]


def test_every_image_is_listed_whether_or_not_it_has_a_view(space, store, case):
    items = [add_patch(store, case) for _ in range(6)] + [add_slide(store, case, original=None)]
    overview = report_on(space.library, case).chapters[0].sections[0]
    rows = overview.details[-1].rows
    assert [row[0] for row in rows] == [item.title for item in items]
    assert rows[-1][2] == "The analysis has not finished"


def test_a_lost_file_costs_its_pictures_alone(space, store, case):
    item = add_slide(store, case)
    store.source_path(item).unlink()
    text = exported_text(space, case, ".html")
    assert squeezed("moved or deleted") in text
    assert squeezed(item.original.headline) in text


@every_format
def test_text_stays_text(suffix):
    grid = Grid(title="Table", columns=["Cell"], rows=[[MARKUP]])
    content = FORMATS[suffix].render(report_of(Passage.of("Notes", MARKUP + "\0\x1b"), grid))
    assert text_of(content, suffix).count(squeezed(MARKUP)) == 2


def test_the_pdf_brings_a_font_for_each_script():
    content = PDF.render(report_of(Passage.of("Captions", "\n".join(CAPTIONS.values()))))
    fonts = PdfReader(io.BytesIO(content)).pages[0]["/Resources"]["/Font"].values()
    names = " ".join(font.get_object()["/BaseFont"] for font in fonts)
    assert all(name in names for name in ("DejaVuSans", "CJKsc", "CJKjp", "CJKkr"))
    assert "printedasboxes" not in text_of(content, ".pdf")
    for script in CAPTIONS.keys() - {"Arabic"}:  # That is extracted in the order of its glyphs.
        assert squeezed(CAPTIONS[script]) in text_of(content, ".pdf")


def test_the_pdf_says_when_no_font_has_a_character():
    content = PDF.render(report_of(Passage.of("Notes", "Unassigned: \U000e0f00 \u0378")))
    assert "printedasboxes" in text_of(content, ".pdf")


def test_a_score_keeps_its_order_among_arabic_words():
    assert "\u200e4+3" in Line(text=CAPTIONS["Arabic"]).text
    assert Line(text="Gleason 4+3").text == "Gleason 4+3"


def test_the_web_page_refers_to_nothing_outside_itself(space, store, case):
    add_patch(store, case)
    page = lxml.html.fromstring(HTML.export(space.library, case).decode())
    assert all(link.startswith(("data:", "#")) for link in page.xpath("//@src | //@href"))
    assert len(page.xpath("//*[@data-figure]")) == 1


@pytest.mark.parametrize("doubts", [4, 40])
def test_a_doubtful_slide_still_opens_with_its_picture(space, store, case, doubts):
    with store.editing(Item, add_slide(store, case, "\n".join(["0112"] * 3)).id) as item:
        item.original.status = "uncertain"
        item.original.reasons = ["Pattern 4 in 0.11 mm² is too scattered to count."] * doubts
    _, lead, *_ = Presentation(io.BytesIO(DECK.export(space.library, case))).slides
    text = " ".join(shape.text_frame.text for shape in lead.shapes if shape.has_text_frame)
    assert any(shape.shape_type == MSO_SHAPE_TYPE.PICTURE for shape in lead.shapes)
    assert "Clinician’s opinion" in text
    assert ("too scattered" in text) == (doubts == 4)


def test_nothing_overlaps_or_leaves_a_slide_and_no_word_is_lost(space, store, case):
    words = [f"word{number}." for number in range(1500)]
    item = add_slide(store, case, "\n".join(["0112"] * 2), notes=" ".join(words[:1000]))
    with editing_views(store, case.id) as views:
        views.append(View(item_id=item.id, caption=" ".join(words[1000:])))
    with store.editing(Case, case.id) as edited:
        edited.alias = CAPTIONS["Chinese"] * 5
    content = DECK.export(
        space.library, store.add(Meeting(title="Long " * 300, case_ids=[case.id]))
    )
    assert set(re.findall(r"word\d+\.", text_of(content, ".pptx"))) == set(words)
    deck = Presentation(io.BytesIO(content))
    for slide in list(deck.slides)[1:]:
        boxes = [(s.left, s.top, s.left + s.width, s.top + s.height) for s in slide.shapes]
        assert all(box[2] <= deck.slide_width and box[3] <= deck.slide_height for box in boxes)
        wide = [box for box in boxes if box[2] - box[0] > deck.slide_width / 100]  # No stripes.
        for one, other in itertools.combinations(wide, 2):
            assert min(min(one[n + 2], other[n + 2]) - max(one[n], other[n]) for n in (0, 1)) <= 2


@given(st.text("aW 前\nی", max_size=200), st.floats(2, 30))
def test_wrapping_loses_nothing(text, room_em):
    assert "".join(wrap(text, room_em)) == text


@settings(max_examples=15)
@given(st.lists(st.tuples(*[st.sampled_from([1, 8, 60, 900])] * 2), min_size=1, max_size=20))
def test_each_piece_of_a_table_fits_a_slide(word_counts):
    rows = [["word " * count for count in row] for row in word_counts]
    pieces = pieces_of(Grid(title="Title", columns=["One", "Two"], rows=rows), 880, 418)
    assert all(height_of(piece, 880) <= 418 for piece in pieces)
    kept = sum(cell.count("word") for piece in pieces for row in piece.rows for cell in row)
    assert kept == sum(map(sum, word_counts))


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ('../a"b\r\nSet-Cookie: x', "a b Set-Cookie x.pdf"),
        ("病例 4+3", "病例 4+3.pdf"),
        ("?", "UroLens.pdf"),
    ],
)
def test_file_names_are_safe(title, name):
    assert file_name(title, ".pdf") == name
