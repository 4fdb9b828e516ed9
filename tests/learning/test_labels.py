"""Which of the clinician's words become labels, and which fields are dealt to get more."""

from collections import Counter

import pytest

from tests.cases.working import finish, upload
from tests.learning.lab import SCALE, add_patch, patch
from urolens.cases.records import Item
from urolens.learning import labels, teaching
from urolens.learning.labels import Source, gather
from urolens.learning.teaching import SKIPPED, deal_hand, teach
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import BLADDER, PROSTATE
from urolens.pipeline.review import Region

EVERYWHERE = [(0, 0), (9000, 0), (9000, 9000), (0, 9000)]


def said(space):
    return {one.field: (one.key, one.source) for one in gather(space.store, BLADDER).labels}


def test_a_correction_counts_over_a_region_and_a_region_over_a_taught_label(space, slide):
    with space.store.editing(Item, slide.id) as item:
        item.taught = {0: "mild", 1: "mild", 2: SKIPPED}
    assert said(space) == {0: ("mild", Source.TAUGHT), 1: ("mild", Source.TAUGHT)}
    with space.correcting(slide.id) as review:
        review.regions = [Region(kind="pattern", polygon_um=EVERYWHERE, pattern="infiltrative")]
        review.relabelled, review.rejected = {0: "non-tumour"}, {3}
    found = said(space)
    assert (found[0], found[1]) == (
        ("non-tumour", Source.RELABELLED),
        ("infiltrative", Source.REGION),
    )
    assert set(found) == set(range(slide.progress.total)) - {3}


def test_one_stroke_gives_a_few_labels(space, slide, monkeypatch):
    monkeypatch.setattr(labels, "FIELDS_A_STROKE", 3)
    with space.correcting(slide.id) as review:
        review.regions = [Region(kind="pattern", polygon_um=EVERYWHERE, pattern="mild")]
    assert len(said(space)) == 3


def test_only_a_slide_with_no_tumour_labels_its_fields(space, slide, monkeypatch):
    monkeypatch.setattr(labels, "FIELDS_A_STROKE", 3)
    with space.store.editing(Item, slide.id) as item:
        item.give_opinion("mild")
    assert not said(space)
    with space.store.editing(Item, slide.id) as item:
        item.own_opinion = item.blind_opinion = "non-tumour"
    found = gather(space.store, BLADDER).labels
    assert {(one.key, one.source) for one in found} == {("non-tumour", Source.BENIGN_SLIDE)}
    assert sum(bool(one.blind_key) for one in found) == 3
    with space.correcting(slide.id) as review:
        review.relabelled = {1: "mild"}
    assert list(said(space)) == [1]


def test_a_change_of_mind_is_learned_and_the_blind_opinion_kept(space):
    item = add_patch(space, 0, "mild", held_back=True)
    with space.store.editing(Item, item.id) as item:
        item.held_back = False
        item.give_opinion("infiltrative")
    (label,) = gather(space.store, BLADDER).labels
    assert (label.key, label.blind_key) == ("infiltrative", "mild")
    assert not gather(space.store, PROSTATE).labels


def test_an_image_in_two_cases_counts_once_and_ties_them(space):
    first = add_patch(space, 0, "mild")
    beside = add_patch(space, 1, "mild", case_id=first.case_id)
    again, other = add_patch(space, 0, "infiltrative"), add_patch(space, 2, "mild")
    gathered = gather(space.store, BLADDER)
    assert {one.item_id for one in gathered.labels} == {beside.id, again.id, other.id}
    assert gathered.groups[again.id] == gathered.groups[beside.id] != gathered.groups[other.id]


@pytest.mark.parametrize("groups", ["aab", ""])
def test_a_lab_check_is_blind_and_split_by_its_patients(space, groups):
    files = {f"mild/{seed}.png": patch(seed) for seed in range(3)}
    if groups:
        rows = "".join(f"{name},mild,{group}\n" for name, group in zip(files, groups, strict=True))
        files["labels.csv"] = f"file,label,group\n{rows}".encode()
    upload(space, files, labelled=True, fallback_scale=SCALE)
    gathered = gather(space.store, BLADDER)
    assert [(one.source, one.blind_key) for one in gathered.labels] == 3 * [
        (Source.LAB_CHECK, "mild")
    ]
    assert len(set(gathered.groups.values())) == (2 if groups else 3)
    assert gathered.has_unnamed_patients == (not groups)


def test_a_hand_is_from_all_cases_and_holds_nothing_labelled_or_drawn(space, slide):
    unread = add_patch(space, 0, held_back=True)
    add_patch(space, 1, "mild")
    with space.store.editing(Item, add_patch(space, 3).id) as item:
        item.is_synthetic = True
    with space.correcting(slide.id) as review:
        review.relabelled, review.rejected = {0: "mild"}, {1}
    hand = deal_hand(space.store, BLADDER)
    of_slide = {(slide.id, field) for field in range(2, slide.progress.total)}
    assert {(card.item_id, card.field) for card in hand} == {(unread.id, 0), *of_slide}


def test_a_large_case_is_dealt_no_more_than_a_small_one(space, slide, monkeypatch):
    monkeypatch.setattr(teaching, "HAND_FIELDS", 4)
    first = add_patch(space, 0)
    patches = [first, *(add_patch(space, seed, case_id=first.case_id) for seed in (1, 2))]
    case_of = {item.id: item.case_id for item in (slide, *patches)}
    hands = [deal_hand(space.store, BLADDER) for _ in range(10)]
    for hand in hands:
        assert list(Counter(case_of[card.item_id] for card in hand).values()) == [2, 2]
    assert len(set(map(frozenset, hands))) > 1


def test_taught_labels_change_no_result_and_are_not_dealt_again(space, slide):
    first, second, third, *rest = deal_hand(space.store, BLADDER)
    for card, label in ((first, "mild"), (second, SKIPPED), (third, "mild"), (third, None)):
        teach(space.store, card, label)
    assert said(space) == {first.field: ("mild", Source.TAUGHT)}
    assert gather(space.store, BLADDER).labels[0].blind_key == "mild"
    assert space.store.get(Item, slide.id).summary == slide.summary
    assert set(deal_hand(space.store, BLADDER)) == {third, *rest}


def test_a_label_is_not_put_on_the_fields_of_another_analysis(space):
    item = add_patch(space, 0)
    (card,) = deal_hand(space.store, BLADDER)
    teach(space.store, card, "mild")
    space.analyse_again(item.id, scale=SCALE.model_copy(update={"um_per_px": 2.0}))
    finish(space, item)
    with pytest.raises(UroLensError, match="analysed again"):
        teach(space.store, card, "mild")
    assert not said(space)
