"""Watch over a study's process, as training must stop at once when it is cancelled."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from urolens.cases.intake import staging
from urolens.cases.store import Store
from urolens.cases.studies import Study
from urolens.isolation import Worker

CHECK_EVERY_S = 0.5


def supervise(store: Store, study: Study, stopping: threading.Event) -> None:
    """Raises what the work raised. The process ends with it, and TensorFlow's memory is freed."""
    worker = Worker(low_priority=bool(study.train_as))
    with staging(store) as scratch, ThreadPoolExecutor(1) as pool:
        work = pool.submit(worker.call, _run_study, store.folder, study, scratch)
        try:
            while not wait([work], CHECK_EVERY_S).done:
                if stopping.is_set() or study.id not in {one.id for one in store.running(Study)}:
                    return
        finally:
            worker.stop()
        work.result()


def _run_study(data_dir: Path, study: Study, scratch: Path) -> None:
    from urolens.study.job import run_study

    run_study(data_dir, study, scratch)
