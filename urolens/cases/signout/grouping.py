"""Change which tissue a row of the report stands for. A core is one of its slide's corrections."""

from urolens.cases.records import Item
from urolens.cases.signout import editing
from urolens.cases.signout.entries import MAX_SITE_LENGTH
from urolens.cases.signout.row import Row, RowKey
from urolens.pipeline.review import Core
from urolens.workspace import Workspace


def join(space: Workspace, row: RowKey, above: RowKey) -> None:
    """Make one core of two rows of a slide."""
    first, second = _row(space, above), _row(space, row)
    if first.item.id != second.item.id or not first.core or not second.core or row == above:
        return
    fragments = sorted([*first.core.fragments, *second.core.fragments])
    site = first.site or second.site or _unnamed(first.item, fragments)
    _regroup(space, row, fragments, Core(site=site, fragments=fragments, repeat=first.core.repeat))


def split(space: Workspace, row: RowKey) -> None:
    """Give each fragment of a core a row again."""
    if core := _row(space, row).core:
        _regroup(space, row, core.fragments, None)


def name_site(space: Workspace, row: RowKey, value: str | None, before: str | None) -> None:
    """A core that was named on its slide has that one name, there and here."""
    stored = _row(space, row)
    if not (core := stored.named_core):
        editing.enter(space.store, row, "site", value, before)
        return
    editing.require_unchanged(stored.name, stored.site, before, value)
    site = (value or _unnamed(stored.item, core.fragments))[:MAX_SITE_LENGTH]
    renamed = Core(site=site, fragments=core.fragments, repeat=core.repeat)
    _regroup(space, row, core.fragments, renamed)


def report_by(space: Workspace, row: RowKey, is_by_core: bool) -> None:
    """Give a slide a row for each core, or one for all of them."""
    with space.store.editing(Item, row.item_id) as item:
        item.reported_by = "core" if is_by_core else "slide"


def _regroup(space: Workspace, row: RowKey, fragments: list[int], core: Core | None) -> None:
    with space.correcting(row.item_id) as review:
        apart = [other for other in review.cores if set(other.fragments).isdisjoint(fragments)]
        review.cores = [*apart, core] if core else apart


def _row(space: Workspace, key: RowKey) -> Row:
    return editing.find_row(space.store.get(Item, key.item_id), key)


def _unnamed(item: Item, fragments: list[int]) -> str:
    return f"{item.title}, core {min(fragments)}"
