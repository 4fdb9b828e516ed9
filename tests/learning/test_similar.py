"""The nearest labelled tissue."""

import pytest

from tests.learning.lab import add_patch
from tests.server import wait_for
from urolens.cases.records import Case, Item
from urolens.learning import similar
from urolens.learning.similar import MATCHES_AN_IMAGE, find_similar


def nearest(space, item, field=None):
    def settled():
        found = find_similar(space.store.folder, item.id, field)
        return not found.unread_images and found

    return wait_for(settled).matches


def test_the_same_tissue_comes_first_under_its_latest_label(space):
    others = [add_patch(space, seed, "mild") for seed in range(4)]
    add_patch(space, 2)
    item = add_patch(space, 2, "non-tumour")
    matches = nearest(space, item)
    assert (matches[0].item_id, matches[0].key) == (others[2].id, "mild")
    assert {one.item_id for one in matches} == {one.id for one in others}
    with space.store.editing(Item, others[2].id) as stored:
        stored.give_opinion("infiltrative")
    assert nearest(space, item)[0].key == "infiltrative"


def test_a_deleted_case_is_never_found_even_before_the_index_follows(space, monkeypatch):
    item, other = add_patch(space, 0), add_patch(space, 1, "mild")
    assert len(nearest(space, item)) == 1
    monkeypatch.setattr(similar.Index, "update", lambda *_: None)
    space.delete(Case, other.case_id)
    assert not find_similar(space.store.folder, item.id, None).matches
    assert not (space.store.features / other.id).exists()


def test_one_image_does_not_fill_the_gallery_and_a_field_does_not_find_itself(space, slide):
    with space.correcting(slide.id) as review:
        review.relabelled = dict.fromkeys(range(slide.progress.total), "mild")
    other = add_patch(space, 0, "infiltrative")
    matches = nearest(space, slide, 0)
    assert [one.item_id for one in matches] == [*MATCHES_AN_IMAGE * [slide.id], other.id]
    assert 0 not in [one.field for one in matches]


@pytest.mark.parametrize("content", [None, b"damaged"])
def test_kept_embeddings_are_used_after_a_restart_or_made_again(space, content):
    item, other = add_patch(space, 0), add_patch(space, 1, "mild")
    expected = nearest(space, item)
    similar._index.cache_clear()
    for path in (space.store.features / other.id).iterdir():
        if content:
            path.write_bytes(content)
        elif path.name != similar.EMBEDDINGS_FILE:
            path.unlink()
            space.store.source_path(other).unlink(missing_ok=True)
    assert nearest(space, item) == expected
