"""A slide that stays in the slide folder is never shown under another's result."""

import os

import pytest

from tests.cases.working import finish
from tests.synthetic import write_sparse_slide
from urolens.cases.images import ChangedFileError
from urolens.cases.intake import Order
from urolens.cases.records import Case, Item, Scale
from urolens.cases.transfer.labels import pack_labels
from urolens.cases.transfer.packing import pack_case
from urolens.reports.formats import HTML

CHANGED = "this file has changed since it was analysed"


@pytest.fixture(params=["content recorded", "from an earlier release"])
def linked(request, space, slide_file):
    item = finish(space, *space.link_in([slide_file], Order(organ="bladder")))
    assert item.linked_file.sha256
    with space.correcting(item.id) as review:
        review.relabelled = {0: "mild"}
    with space.store.editing(Item, item.id) as item:
        item.linked_file = item.linked_file if request.param == "content recorded" else None
    return item


def test_another_slide_of_the_same_size_is_refused_everywhere(space, linked, slide_file, keratin):
    library, case = space.library, space.store.get(Case, linked.case_id)
    library.close_up(linked, 0)
    write_sparse_slide(slide_file, keratin[::-1], 0.5, (4096, 1024))
    assert CHANGED in library.problem_with_file(linked)
    report = HTML.export(library, case).decode()
    assert CHANGED in report
    assert "data:image" not in report
    for show in (
        lambda: library.slide(linked),
        lambda: library.close_up(linked, 0),
        lambda: pack_case(space.store, case.id),
        lambda: pack_case(space.store, case.id, originals=True),
        lambda: pack_labels(library, [linked]),
        lambda: space.analyse_again(linked.id, scale=Scale(um_per_px=1, origin="entered")),
    ):
        with pytest.raises(ChangedFileError, match=CHANGED):
            show()


def test_the_original_is_known_again_when_it_is_put_back(space, linked, slide_file):
    original = slide_file.read_bytes()
    slide_file.write_bytes(b"half")
    assert CHANGED in space.library.problem_with_file(linked)
    slide_file.write_bytes(original)
    os.utime(slide_file, (0, 0))
    assert not space.library.problem_with_file(linked)
    assert space.library.close_up(linked, 0).rgb.std() > 5


def test_an_analysis_does_not_resume_on_another_slide(space, linked, slide_file, keratin):
    with space.store.editing(Item, linked.id) as item:
        item.stage, item.original = "waiting", None
    write_sparse_slide(slide_file, keratin[::-1], 0.5, (4096, 1024))
    assert CHANGED in finish(space, linked).original.reasons[0]
