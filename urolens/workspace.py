"""The running dashboard's one set of services, and the actions that involve several of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from urolens.cases import history, intake
from urolens.cases.records import Case, Item, Scale
from urolens.cases.store import Store
from urolens.catalogue import defaults
from urolens.jobs.runner import JobRunner
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import Organ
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

    def default_model(self, organ: Organ) -> str:
        """The folder's name of the model that new cases start with. Empty for the shipped one."""
        return defaults(organ, self.settings.models_dir)[-1]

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
        """Start afresh or, for a slide that failed after it was corrected, where it broke off."""
        from urolens.cases.scoring import start_afresh

        if (seen := self.store.get(Item, item_id)).original and seen.original.has_opinion:
            self.library.slide(seen)  # The notes on one file must not pass to another.
        with self.store.editing(Item, item_id) as item:
            if item.model_folder and not (self.settings.models_dir / item.model_folder).exists():
                item.model_folder = self.default_model(item.organ)
            has_failed = item.original is not None and item.original.status == "error"
            if item.review.has_edits and has_failed and not (scale or organ):
                item.stage, item.original = "waiting", None
            elif item.review.has_edits:
                raise UroLensError(
                    "This slide has corrections, which a new analysis would lose. "
                    "Undo them, or add the slide to the case again."
                )
            else:
                if organ and organ != item.organ_key:
                    item.organ_key, item.review = organ, Review()
                    item.model_folder = self.default_model(item.organ)
                    others = self.store.items(item.case_id)
                    item.review.specimen = intake.specimen_of(others, organ)
                before = item.geometry.scale if item.geometry else item.stated_scale
                stretch = scale.um_per_px / before.um_per_px if scale and before else 1
                item.stated_scale = scale or item.stated_scale
                start_afresh(self.store, item, stretch=stretch)
        self.jobs.notify()

    def score_again(self, item_ids: Sequence[str], model_folder: str) -> None:
        """Under another model, keeping their corrections. Those with no opinion are left out."""
        with self.store.transaction():
            for item_id in item_ids:
                with self.store.editing(Item, item_id) as item:
                    if item.stage == "done" and item.original and item.original.has_opinion:
                        item.wanted_model, item.wanted_model_problem = model_folder, ""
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
            self._follow_corrections(item, before)

    def undo_correction(self, item_id: str) -> None:
        with self.store.editing(Item, item_id) as item:
            before = item.review.model_copy(deep=True)
            item.review = history.take_back_step(self.store, item_id, item.review)
            self._follow_corrections(item, before)

    def _follow_corrections(self, item: Item, before: Review) -> None:
        from urolens.cases.scoring import follow_corrections

        if item.is_slide and item.original and item.original.has_opinion and item.review != before:
            reviewed = self.library.reviewed(item)
            assert reviewed is not None
            follow_corrections(item, reviewed.fields, before)

    def delete(self, kind: type[Case] | type[Item], identifier: str) -> None:
        item_ids = self.store.delete(kind, identifier)
        self.library.forget(item_ids)
        self.store.remove_files(item_ids)  # On Windows, a file that was open is still there.


@cache
def current() -> Workspace:
    return Workspace(Settings.from_environment())
