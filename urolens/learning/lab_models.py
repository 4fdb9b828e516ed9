"""What can be done with an organ's models in the dashboard: adapt, make default, undo, delete."""

import shutil
from functools import cached_property

from urolens import catalogue
from urolens.cases.adaptations import Adaptation
from urolens.cases.intake import staging
from urolens.cases.records import Item
from urolens.cases.store import NotFoundError
from urolens.encoders.added import added_encoders
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.models import CARD_FILE, Model
from urolens.pipeline.organs import PROSTATE, Organ
from urolens.workspace import Workspace


class LabModels:
    """Models go by their folders' names, and the one that ships by the empty name."""

    def __init__(self, space: Workspace, organ: Organ) -> None:
        self.organ, self._space, self._store = organ, space, space.store
        self._folder = space.settings.models_dir

    @cached_property
    def models(self) -> dict[str, Model]:
        """The newest first, and the one that ships last."""
        shipped, *own = catalogue.available_models(self.organ, self._folder).items()
        own.sort(key=lambda pair: -(pair[1].folder / CARD_FILE).stat().st_mtime)
        return dict([*own, shipped])

    @property
    def starting_points(self) -> list[str]:
        """An adapted model is none: it may have learned the labels that would test it."""
        models = reversed(self.models.items())
        return [name for name, model in models if catalogue.ADAPTED_FROM not in model.card.recipe]

    @property
    def encoders(self) -> list[str]:
        """The names of those that can go beside a model's own."""
        added = added_encoders(self._space.settings.encoders_dir) if self.organ is PROSTATE else {}
        return [manifest.name for manifest in added.values()]

    @property
    def defaults(self) -> list[str]:
        return catalogue.defaults(self.organ, self._folder)

    def adaptations(self) -> list[Adaptation]:
        """The newest first."""
        return [one for one in self._store.newest(Adaptation) if one.organ_key == self.organ.key]

    def adapt(self, name: str, start_from: str = "", encoder: str = "") -> None:
        """Start the job, unless another window has. No version is given twice."""
        name = " ".join(name.split())
        with self._store.transaction():
            earlier = self.adaptations()
            if any(one.stage == "running" for one in earlier):
                return
            taken = [one.version for one in earlier if (one.name, one.stage) == (name, "done")]
            free = catalogue.next_version(self.organ, name, self._folder)
            version = max(free, max(taken, default=0) + 1)
            job = Adaptation(
                organ_key=self.organ.key,
                name=name,
                version=version,
                start_from=start_from,
                encoder=encoder,
            )
            self._store.add(job)
        self._space.jobs.notify()

    def cancel(self, adaptation: Adaptation) -> None:
        """Or dismiss one that failed. One that has finished meanwhile stays."""
        if any(one.id == adaptation.id and one.stage != "done" for one in self.adaptations()):
            self._store.delete(Adaptation, adaptation.id)

    def make_default(self, name: str) -> None:
        catalogue.set_defaults(self.organ, self._folder, [*self.defaults, self._present(name)])

    def undo_default(self, name: str) -> None:
        """Go back to the default before this one, if another window has not."""
        if (defaults := self.defaults)[-1] == name:
            catalogue.set_defaults(self.organ, self._folder, defaults[:-1])

    def delete(self, name: str) -> None:
        """Results that it gave stay. Another model of its name must not inherit its place."""
        if not (name and name in self.models):
            return
        in_use = (one.model_folder if one.is_busy else one.wanted_model for one in self._items())
        if name in in_use:
            raise UroLensError("Images are being analysed with this model. Delete it afterwards.")
        catalogue.set_defaults(self.organ, self._folder, [n for n in self.defaults if n != name])
        with staging(self._store) as scrap:
            shutil.move(self._folder / name, scrap)
        for one in self.adaptations():
            if one.model_folder == name:
                with self._store.editing(Adaptation, one.id) as record:
                    record.model_folder, record.errors = "", []

    def scored_otherwise(self, name: str) -> list[Item]:
        """Stored results from other models. A lab check stays the check of its own model."""
        fingerprint = self.models[self._present(name)].fingerprint
        return [
            item
            for item in self._items()
            if item.model and item.model.fingerprint != fingerprint and not item.group
            if item.stage == "done" and item.original and item.original.has_opinion
        ]

    def _items(self) -> list[Item]:
        return self._store.newest_items(self.organ.key, limit=-1)

    def _present(self, name: str) -> str:
        if name not in catalogue.available_models(self.organ, self._folder):
            raise NotFoundError("This model no longer exists.")
        return name
