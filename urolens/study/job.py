"""A study's work, in a process of its own, which is killed to cancel it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np

from urolens.cases import results
from urolens.cases.images import open_item
from urolens.cases.records import Item
from urolens.cases.store import NotFoundError, Store
from urolens.cases.studies import ClusteredField, Naming, Study
from urolens.catalogue import install_model, load_grader, model_folder, next_version
from urolens.learning.tissue import open_cache
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.bladder.clustering import Clusters, find_clusters, tsne_map
from urolens.pipeline.bladder.grader import BladderGrader
from urolens.pipeline.errors import RefusedError, UnreadableError, UroLensError
from urolens.pipeline.examination import Examination
from urolens.pipeline.fields import Box, State
from urolens.pipeline.grader import Features, stacked
from urolens.pipeline.organs import BLADDER
from urolens.settings import Settings
from urolens.study.naming import write_named_model
from urolens.study.sampling import Place, can_be_clustered, sample_fields

Read = TypeVar("Read")

NO_TISSUE = "None of these cases has a bladder image with a result that is shown."
MODEL_CHANGED = "The model that found these clusters has been replaced. Find them again."


class _EndedError(Exception):
    """The study was cancelled, or some of its tissue deleted."""


def run_study(data_dir: Path, study: Study, scratch: Path) -> None:
    """The caller removes `scratch`, which may hold tissue, however this ends."""
    with suppress(_EndedError):
        job = _Job(data_dir, study, scratch)
        job.name_clusters(study.naming) if study.naming else job.find_clusters()


class _Job:
    def __init__(self, data_dir: Path, study: Study, scratch: Path) -> None:
        self._store, self._study, self._scratch = Store(data_dir), study, scratch
        self._models_dir = Settings(data_dir=data_dir).models_dir
        found = (item for case_id in study.case_ids for item in self._store.items(case_id))
        self._items = {item.id: item for item in found if can_be_clustered(item)}
        self._left_out: Counter[str] = Counter()

    def find_clusters(self) -> None:
        places, available = sample_fields(self._store, list(self._items.values()))
        if not places:
            raise UroLensError(NO_TISSUE)
        if self._study.train_as:
            self._train(places)
        grader = self._grader()
        found = self._features(grader, places)
        self._report("Clustering, and drawing the map", 1)
        features, places = [one for one, _ in found.values()], list(found)
        clusters = find_clusters(grader, features, self._study.cluster_count)
        map_xy = tsne_map(clusters.embeddings).round(2)
        fields = [
            ClusteredField(
                **places[row]._asdict(),
                run=self._items[places[row].item_id].run,
                box=found[places[row]][1],
                cluster=cluster,
                map_xy=map_xy[row].tolist(),
            )
            for cluster in range(len(clusters.centres))
            for row in clusters.members(cluster)
        ]
        with self._saving() as study:
            study.stage, study.fingerprint = "done", grader.model.fingerprint
            study.centres, study.fields = clusters.centres.tolist(), fields
            study.suggested = [BLADDER.classes[index] for index in clusters.suggested]
            study.fields_available, study.left_out = available, dict(self._left_out)

    def name_clusters(self, naming: Naming) -> None:
        grader, study = self._grader(), self._study
        if grader.model.fingerprint != study.fingerprint:
            raise UroLensError(MODEL_CHANGED)
        runs = {(item.id, item.run) for item in self._items.values()}
        places = [
            Place(one.item_id, one.field) for one in study.fields if (one.item_id, one.run) in runs
        ]
        if not (found := self._features(grader, places)):
            raise UroLensError(NO_TISSUE)
        embeddings = stacked([features for features, _ in found.values()], "embedding")
        suggested = np.array([BLADDER.classes.index(key) for key in study.suggested])
        clusters = Clusters(embeddings, np.array(study.centres), suggested)
        cases = len({self._items[place.item_id].case_id for place in found})
        version = next_version(BLADDER, naming.name, self._models_dir)
        model = write_named_model(self._scratch / "model", grader, clusters, naming, version, cases)
        with self._saving() as study:
            naming.model_folder = install_model(model, self._models_dir)
            study.stage, study.naming = "done", naming

    def _train(self, places: Sequence[Place]) -> None:
        from urolens.study.training import train_dceac

        grader, tiles = load_grader(BLADDER), self._scratch / "tiles"
        tiles.mkdir()

        def write_tiles(item: Item, fields: list[int]) -> None:
            with open_item(self._store, item) as slide:
                layout = results.load_layout(self._store, item)
                examination = Examination(slide, BLADDER, grader, layout)
                for field in fields:
                    png = encode_png(examination.pixels(field))
                    (tiles / f"{item.id}-{field}.png").write_bytes(png)

        list(self._each_item(places, write_tiles))
        name, recipe = self._study.train_as, self._study.recipe
        version = next_version(BLADDER, name, self._models_dir)
        model = train_dceac(tiles, self._scratch / "model", name, version, recipe, self._report)
        with self._saving() as study:
            study.model_folder, study.train_as = install_model(model, self._models_dir), ""

    def _features(
        self, grader: BladderGrader, places: Sequence[Place]
    ) -> dict[Place, tuple[Features, Box]]:
        def read(item: Item, fields: list[int]) -> dict[Place, tuple[Features, Box]]:
            with open_cache(self._store, item, grader) as cache:
                return {
                    Place(item.id, field): (features, cache.layout.box(field))
                    for field, features in zip(fields, cache.fields(fields), strict=True)
                    if not isinstance(features, State)
                }

        return {place: one for part in self._each_item(places, read) for place, one in part.items()}

    def _each_item(
        self, places: Sequence[Place], read: Callable[[Item, list[int]], Read]
    ) -> Iterator[Read]:
        """One slide on a lost drive does not end the study."""
        by_item, self._left_out = defaultdict(list), Counter()
        for place in places:
            by_item[place.item_id].append(place.field)
        every = max(1, len(by_item) // 20)
        for done, (item_id, fields) in enumerate(by_item.items()):
            if done % every == 0:
                self._report(f"Reading image {done + 1:,} of {len(by_item):,}", done / len(by_item))
            try:
                yield read(self._items[item_id], fields)
            except (NotFoundError, RefusedError, UnreadableError) as error:
                self._left_out[str(error)] += 1
        if self._left_out.total() == len(by_item) > 0:
            raise UroLensError(" ".join(["No image could be used.", *self._left_out]))

    def _grader(self) -> BladderGrader:
        grader = load_grader(BLADDER, model_folder(self._study.model_folder, self._models_dir))
        assert isinstance(grader, BladderGrader)
        return grader

    def _report(self, step: str, share_done: float) -> None:
        with self._saving() as study:
            study.step, study.share_done = step, share_done

    @contextmanager
    def _saving(self) -> Iterator[Study]:
        with self._store.editing(Study, self._study.id) as study:
            if study.stage != "running":
                raise _EndedError
            yield study
        self._study = study
