"""The server's two lines of work. The store is the queue, so a restart loses no job."""

import logging
import threading
import time
from contextlib import suppress

from urolens.cases.database import StorageError
from urolens.cases.records import Item, Stage
from urolens.cases.store import NotFoundError, Store
from urolens.isolation import Worker, WorkerCrashedError
from urolens.pipeline.summary import Summary

IDLE_CHECK_S = 1.0
RETRY_S = 5.0
SLIDE_NICENESS = 15
WARM_UP_DELAY_S = 2.0
"""Long enough for the first page to be drawn without a rival."""

_log = logging.getLogger(__name__)


class JobRunner:
    """Patches never wait behind a slide, and slides give way to the viewer."""

    def __init__(self, store: Store) -> None:
        self.problem = ""
        """Why work is held up, while it is."""
        self._store = store
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._patches, self._slides = Worker(), Worker(niceness=SLIDE_NICENESS)

    def start(self) -> None:
        for line in (self._serve_patches, self._serve_slides):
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

    def _serve_patches(self) -> None:
        with self._changed:
            self._changed.wait(WARM_UP_DELAY_S)
        if not self._store.items_at("queued", limit=1):
            with suppress(WorkerCrashedError):  # The first real patch will say what is wrong.
                self._patches.call("urolens.jobs.work:warm_up")
        self._serve(self._patches, "queued")

    def _serve_slides(self) -> None:
        self._serve(self._slides, "running", "waiting")

    def _serve(self, worker: Worker, *stages: Stage) -> None:
        while not self._stopping.is_set():
            try:
                self.problem = self._run(worker, item) if (item := self._next(stages)) else ""
            except StorageError as error:
                self.problem = str(error)
            if self.problem:
                _log.warning("%s Trying again shortly.", self.problem)
                time.sleep(RETRY_S)

    def _next(self, stages: tuple[Stage, ...]) -> Item | None:
        with self._changed:
            for stage in stages:
                for item in self._store.items_at(stage, limit=1):
                    return item
            self._changed.wait(IDLE_CHECK_S)
        return None

    def _run(self, worker: Worker, item: Item) -> str:
        try:
            return str(worker.call("urolens.jobs.work:run_item", self._store.folder, item.id))
        except WorkerCrashedError as error:
            # A service manager signals the workers along with the server: that is no crash.
            if not self._stopping.wait(IDLE_CHECK_S):
                with suppress(NotFoundError), self._store.editing(Item, item.id) as failed:
                    if failed.run == item.run:
                        failed.stage, failed.original = "done", Summary.of_failure(error)
            return ""
        finally:
            self.notify()
