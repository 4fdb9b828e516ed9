import pytest

from tests.reports.made_up import add_slide
from urolens.cases.database import StorageError
from urolens.cases.records import Case, Item
from urolens.cases.store import Store
from urolens.cohort import finding
from urolens.cohort.finding import Filter, find_cases
from urolens.pipeline.errors import UroLensError


def aliases(space, order="Oldest first", **wanted):
    found = find_cases(space.store, Filter(**wanted), order)
    return [case.alias for case, _ in space.store.cases_with_items(found)]


def test_filters_and_words_all_have_to_hold(space, study):
    assert aliases(space) == list(study)
    assert aliases(space, search="TRIAL") == ["Trial 10", "Trial 2"]
    assert aliases(space, search="mu\u0308ller 4+3") == ["Trial 10"]
    assert aliases(space, search="%") == aliases(space, search="trial", result="No tumour") == []
    assert aliases(space, organ="bladder") == aliases(space, corrected=True) == ["Trial 2"]
    assert aliases(space, result="nodular/trabecular") == ["Trial 2"]
    assert aliases(space, result="Grade group 3") == aliases(space, result="Carcinoma")
    assert "Blurred" in aliases(space, needs_review=True)
    assert not {"=Clear", "Blind"} & {*aliases(space, needs_review=True)}
    with pytest.raises(UroLensError, match="Grade group 1"):
        Filter(result="4+3")


def test_orders(space, study):
    assert aliases(space, "Newest first") == list(study)[::-1]
    assert aliases(space, "By alias") == ["=Clear", "Blind", "Blurred", "Trial 2", "Trial 10"]
    assert aliases(space, "Most severe first", organ="prostate")[0] == "Trial 10"


def test_no_search_or_order_tells_an_opinion_that_is_held_back(space, study):
    assert aliases(space, search="5+5") == aliases(space, result="Grade group 5") == []
    assert "Blind" in aliases(space, result="No result")
    with space.store.editing(Item, study["Blind"].id) as item:
        item.held_back = False
    assert aliases(space, search="5+5") == aliases(space, "Most severe first")[:1] == ["Blind"]


def test_the_list_follows_every_change(space, study):
    store, clear = space.store, study["=Clear"]
    assert aliases(space, search="renamed") == []
    with store.editing(Case, clear.case_id) as case:
        case.alias = "Renamed"
    assert aliases(space, search="renamed") == ["Renamed"]
    added = add_slide(store, case, "111111")
    assert aliases(space, result="Grade group 1") == ["Renamed"]
    space.delete(Item, added.id)
    assert aliases(space, result="Grade group 1") == []
    space.delete(Case, case.id)
    assert len(aliases(space)) == len(study) - 1
    assert b"renamed" not in (store.folder / "cases.sqlite").read_bytes().lower()


def test_a_listing_is_made_once_and_never_outlives_a_change_made_meanwhile(
    space, study, monkeypatch
):
    made, listing = [], finding._listing

    def interrupted(case, items):
        made.append(case.alias)
        if case.alias == "Blind":
            with space.store.editing(Case, case.id) as stored:
                stored.alias = "Seen"
        return listing(case, items)

    monkeypatch.setattr(finding, "_listing", interrupted)
    aliases(space)
    assert aliases(space, search="seen") == ["Seen"]
    aliases(space)
    assert made == [*study, "Seen"]


def test_the_list_shows_on_a_full_disk(space, study, monkeypatch):
    def refuse(*_):
        raise StorageError

    monkeypatch.setattr(Store, "keep_listings", refuse)
    assert aliases(space) == list(study)


def test_what_the_model_cannot_tell_is_not_found_as_carcinoma(space, study):
    with space.store.editing(Item, study["Trial 10"].id) as item:
        item.original.carcinoma = "cannot tell"
    assert aliases(space, result="Carcinoma") == []
    assert aliases(space, result="Possible carcinoma") == ["Trial 10"]
