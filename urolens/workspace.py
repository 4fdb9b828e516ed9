"""The running dashboard's one set of services, and the actions that involve several of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from urolens.cases import history, intake
from urolens.cases.records import Case, Item, Progress, Scale
from urolens.cases.store import Store
from urolens.jobs.runner import JobRunner
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.review import Review
from urolens.settings import Settings

if TYPE_CHECKING:
    from urolens.cases.library import Library


class Workspace:
    """What pages and routes work with."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings.data_dir)
        self.jobs = JobRunner(self.store)

    @cached_property
    def library(self) -> "Library":
        from urolens.cases.library import Library  # The first page needs none of its decoders.

        return Library(self.store)

    def take_in(self, folder: Path, order: intake.Order) -> list[Item]:
        """Move the files of an `intake.staging` folder into a case, and start on them."""
        items = intake.take_in(self.store, folder, order)
        self.jobs.notify()
        return items

    def link_in(self, paths: Sequence[Path], order: intake.Order) -> list[Item]:
        items = intake.link_in(self.store, paths, order)
        self.jobs.notify()
        return items

    def analyse_again(
        self, item_id: str, *, scale: Scale | None = None, organ: str | None = None
    ) -> None:
        """Start afresh. Corrections name fields of the old grid, so they must be undone first."""
        from urolens.cases.views import carry_over_views

        with self.store.editing(Item, item_id) as item:
            if item.review.has_edits:
                raise UroLensError(
                    "This slide has corrections, which a new analysis would lose. "
                    "Undo them, or add the slide to the case again."
                )
            if organ and organ != item.organ_key:
                item.organ_key, item.model_folder, item.review = organ, "", Review()
                item.review.specimen = intake.specimen_of(self.store.items(item.case_id), organ)
            before = item.geometry.scale if item.geometry else item.stated_scale
            stretch = scale.um_per_px / before.um_per_px if scale and before else 1
            carry_over_views(self.store, item, stretch=stretch)
            item.stated_scale = scale or item.stated_scale
            item.stage, item.run, item.progress = "queued", item.run + 1, Progress()
            item.geometry = item.model = item.original = item.corrected = None
            item.needs_scale = False
            self.store.clear_blobs(item_id)
        self.jobs.notify()

    def cancel(self, item_id: str) -> None:
        with self.store.editing(Item, item_id) as item:
            if item.is_busy:
                item.stage = "stopped"

    def resume(self, item_id: str) -> None:
        with self.store.editing(Item, item_id) as item:
            if item.stage == "stopped":
                item.stage = "waiting" if item.is_slide else "queued"
        self.jobs.notify()

    @contextmanager
    def correcting(self, item_id: str) -> Iterator[Review]:
        """A slide's corrections, to be changed in one step. Its summary follows at once."""
        with self.store.editing(Item, item_id) as item:
            before = item.review.model_copy(deep=True)
            yield item.review
            history.note_step(self.store, item_id, before, item.review)
            self._summarise_again(item, specimen_changed=item.review.specimen != before.specimen)

    def undo_correction(self, item_id: str) -> None:
        with self.store.editing(Item, item_id) as item:
            item.review = history.take_back_step(self.store, item_id, item.review)
            self._summarise_again(item, specimen_changed=False)

    def _summarise_again(self, item: Item, *, specimen_changed: bool) -> None:
        from urolens.pipeline.scoring import summarise_slide

        if item.is_slide and item.original and item.original.has_opinion:
            reviewed = self.library.reviewed(item)
            assert reviewed is not None
            organ, fields, review = item.organ, reviewed.fields, item.review
            if specimen_changed:  # The same readings, under other reporting rules.
                item.original = summarise_slide(organ, fields, Review(specimen=review.specimen))
            item.corrected = summarise_slide(organ, fields, review) if review.has_edits else None

    def delete(self, kind: type[Case] | type[Item], identifier: str) -> None:
        self.library.forget()
        self.store.delete(kind, identifier)


@cache
def current() -> Workspace:
    return Workspace(Settings.from_environment())
