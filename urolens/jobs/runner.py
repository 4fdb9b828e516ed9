"""The server's lines of work. The store is the queue, so a restart loses no job."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from urolens.cases.adaptations import Adaptation
from urolens.cases.database import StorageError
from urolens.cases.records import Item, Stage
from urolens.cases.store import AnyRecord, NotFoundError, Store
from urolens.cases.studies import Study
from urolens.isolation import VIEWER, Worker, WorkerCrashedError, WorkerError
from urolens.jobs.studies import supervise
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.summary import Summary

IDLE_CHECK_S = 1.0
RETRY_S = 5.0

_log = logging.getLogger(__name__)


class JobRunner:
    """Patches and new heads never wait behind a slide, and slides give way to the viewer."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._patches, self._slides = Worker(), Worker(low_priority=True)
        self._problems: dict[int, str] = {}
        self._crashed: set[tuple[str, int, Stage, int]] = set()

    @property
    def problem(self) -> str:
        """Why work is held up, while it is."""
        return next(filter(None, list(self._problems.values())), "")

    def start(self) -> None:
        store, serve = self._store, self._serve
        as_patch, as_slide = partial(self._run, self._patches), partial(self._run, self._slides)
        for line in (
            partial(serve, as_patch, lambda: store.items_at("queued", limit=1)),
            partial(serve, as_slide, lambda: store.items_at("running", "waiting", limit=1)),
            partial(serve, as_slide, lambda: store.items_to_score_again(limit=1)),
            partial(serve, self._adapt, lambda: store.running(Adaptation)),
            partial(serve, self._study, lambda: store.running(Study)[:1]),
            partial(self._warm_up, self._patches, _warm_up_analysis),
            partial(self._warm_up, VIEWER, _warm_up_viewing),
        ):
            threading.Thread(target=line, daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self.notify()
        self._patches.stop()
        self._slides.stop()

    def notify(self) -> None:
        """Say that there is new work, or that some is done."""
        with self._changed:
            self._changed.notify_all()

    def wait_until_opened(self, item_id: str, timeout_s: float) -> None:
        """Let a page draw a patch's result in the same run as its upload."""
        with self._changed:
            self._changed.wait_for(
                lambda: self._store.get(Item, item_id).stage != "queued", timeout_s
            )

    def _warm_up(self, worker: Worker, function: Callable[[Path], None]) -> None:
        with suppress(UroLensError):  # The first real image will say what is wrong.
            worker.call(function, self._store.folder)

    def _serve(self, run: Callable[[AnyRecord], None], find: Callable[[], list[AnyRecord]]) -> None:
        while not self._stopping.is_set():
            try:
                with self._changed:
                    if not (jobs := find()):
                        self._changed.wait(IDLE_CHECK_S)
                for job in jobs:
                    run(job)
                self._problems[threading.get_ident()] = ""
            except StorageError as error:
                self._problems[threading.get_ident()] = str(error)
                _log.warning("%s Trying again shortly.", error)
                self._stopping.wait(RETRY_S)

    def _run(self, worker: Worker, item: Item) -> None:
        try:
            worker.call(_run_item, self._store.folder, item)
        except WorkerError as error:
            if not self._is_shutdown(error):
                self._note_failure(item, error)
        finally:
            self.notify()
        try:
            self._store.get(Item, item.id)
        except NotFoundError:  # Meanwhile. On Windows its file could not go while it was open.
            self._store.remove_files([item.id])

    def _adapt(self, adaptation: Adaptation) -> None:
        try:
            self._patches.call(_run_adaptation, self._store.folder, adaptation)
        except UroLensError as error:
            if not self._is_shutdown(error):
                with suppress(NotFoundError), self._store.editing(Adaptation, adaptation.id) as job:
                    job.stage, job.problem = "failed", str(error)

    def _study(self, study: Study) -> None:
        try:
            supervise(self._store, study, self._stopping)
        except UroLensError as error:
            if not self._is_shutdown(error):
                with suppress(NotFoundError), self._store.editing(Study, study.id) as job:
                    job.fail(job.problem or str(error))

    def _is_shutdown(self, error: UroLensError) -> bool:
        """A service manager signals the workers along with the server: that is no crash."""
        return isinstance(error, WorkerCrashedError) and self._stopping.wait(IDLE_CHECK_S)

    def _note_failure(self, tried: Item, error: WorkerError) -> None:
        """A crash may have come from outside, so only a second one at the same place counts."""
        with suppress(NotFoundError), self._store.editing(Item, tried.id) as item:
            place = item.id, item.run, item.stage, item.progress.done
            if isinstance(error, WorkerCrashedError) and place not in self._crashed:
                self._crashed.add(place)
            elif item.run == tried.run:
                self._crashed.discard(place)
                item.fail(Summary.of_failure(error))


# These run in a worker, which alone needs the libraries that they import.


def _run_item(data_dir: Path, item: Item) -> None:
    from urolens.jobs.work import run_item

    run_item(data_dir, item)


def _run_adaptation(data_dir: Path, adaptation: Adaptation) -> None:
    from urolens.learning.job import run_adaptation

    run_adaptation(data_dir, adaptation)


def _warm_up_analysis(data_dir: Path) -> None:
    from urolens.jobs.work import warm_up

    warm_up(data_dir)


def _warm_up_viewing(_data_dir: Path) -> None:
    from urolens.cases.viewing import warm_up

    warm_up()
