"""Training that goes on where it stopped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from rich.progress import Progress

from urolens.pipeline.files import writing_whole


@dataclass(frozen=True)
class Checkpoints:
    """A folder that holds each stage's variables as of its last whole epoch."""

    folder: Path
    progress: Progress

    def epochs(
        self, title: str, key: str, variables: Sequence[keras.Variable], count: int
    ) -> Iterator[int]:
        """Restore a stage, yield the epochs that it still lacks, and save after each.

        `key` must change with anything that changes the stage's result.
        """
        path = self.folder / f"{key}.npz"
        done = 0
        if path.exists():
            with np.load(path) as saved:
                done = int(saved["epochs"])
                for index, variable in enumerate(variables):
                    variable.assign(saved[f"arr_{index}"])
        if done == count:
            return
        task = self.progress.add_task(title, total=count, completed=done)
        for epoch in range(done, count):
            yield epoch
            with writing_whole(path) as file:
                np.savez(file, *(variable.numpy() for variable in variables), epochs=epoch + 1)
            self.progress.advance(task)
