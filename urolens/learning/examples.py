"""The features of labelled patches in files, for `urolens adapt`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from urolens.learning.tissue import UNASSESSED, Loaded, Tissue, with_label
from urolens.pipeline.errors import DeviceError, ModelError, RefusedError, UroLensError
from urolens.pipeline.examination import Examination
from urolens.pipeline.fields import State
from urolens.pipeline.grader import Grader
from urolens.pipeline.inputs.discovery import content_hash
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.parallel import map_in_order
from urolens.pipeline.tiling import kind_of

UNLABELLED = "There is no label."
COPY = "Copies of a file count once."
CONTRADICTED = "Copies of one file have different labels."


def load_examples(
    grader: Grader[Any], examples: Sequence[Example], on_read: Callable[[], None] = lambda: None
) -> Loaded[Example]:
    wanted = [one for one in examples if one.label]
    left_out = Counter({UNLABELLED: len(examples) - len(wanted)})
    by_content = defaultdict(list)
    for one, read in zip(wanted, map_in_order(partial(_read, grader), wanted), strict=True):
        on_read()
        if isinstance(read, str):
            left_out[read] += 1
        else:
            content, tissue = read
            label = str(one.label)
            by_content[content].append((one, with_label(grader, tissue, label, one.group, label)))
    labelled = {}
    # A copy in another fold would be scored by a model that has learned it.
    for (example, first), *copies in by_content.values():
        if any((first.allowed != copy.allowed).any() for _, copy in copies):
            left_out[CONTRADICTED] += 1 + len(copies)
        else:
            left_out[COPY] += len(copies)
            labelled[example] = first
    return labelled, +left_out


def names_no_patient(examples: Iterable[Example]) -> bool:
    return any(one.label and one.group == str(one.path) for one in examples)


def _read(grader: Grader[Any], example: Example) -> tuple[str, Tissue] | str:
    """Its hash and its features, or why it has none."""
    try:
        with example.open() as slide:
            if kind_of(slide) != "patch":
                raise RefusedError("A slide has no single pattern. Label it in the dashboard.")
            examination = Examination(slide, grader.organ, grader)
            encoded = examination.encode(range(len(examination.layout)))
        content = content_hash(example.path)
    except (DeviceError, ModelError):
        raise
    except UroLensError as error:
        return str(error)
    if not (fields := [one for one in encoded if not isinstance(one, State)]):
        return UNASSESSED
    is_assessed = np.array([not isinstance(one, State) for one in encoded])
    return content, Tissue(fields, examination.layout.tissue_mm2[is_assessed])
