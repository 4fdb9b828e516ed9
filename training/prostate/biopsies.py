"""Try the rules of slide scoring on synthetic biopsies, laid out from patches of a lab left out."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Ints
from urolens.pipeline.evaluation import Table
from urolens.pipeline.examination import tabulate
from urolens.pipeline.fields import FieldMap, Layout, Readings
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.gleason import gleason_score, severity
from urolens.pipeline.prostate.grader import FIELD_PX, UM_PER_PX, ProstateGrader
from urolens.pipeline.review import Review
from urolens.pipeline.scoring import summarise_slide
from urolens.pipeline.summary import Summary
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.study import Study, Test

SCORES = {"3+3": (1, 1), "3+4": (1, 2), "4+3": (2, 1), "4+4": (2, 2), "4+5": (2, 3)}
"""In the order of their grade groups: the classes of the primary and the secondary pattern."""
CORE_FIELDS, CORE_WIDTH_FIELDS = 270, 3
"""20 mm by 0.7 mm."""
FOCUS_FIELDS = 2
"""As much tissue as a square of 0.3 mm."""
CORES_PER_ROUND = 5
TUMOUR_FIELDS = (10, 120)
SECONDARY_SHARES = (0.1, 0.45)
FIELD_UM = FIELD_PX * UM_PER_PX


def biopsy_tables(study: Study, grader: ProstateGrader, *, rounds: int, seed: int) -> list[Table]:
    """A test without benign patches makes no core, and one without a pattern lacks its scores."""
    rng, count = np.random.default_rng(seed), rounds * CORES_PER_ROUND
    shared = (
        f"Each core is 20 mm long, of {CORE_FIELDS} patches drawn from all of the test's benign "
        "ones, and has its tumour from one slide. The patches' labels are taken as true."
    )
    foci = Table(
        title="False and small foci in synthetic biopsies",
        method=f"{count} cores of each kind. {shared} A false focus is one that gets a score. "
        "Cleared is “carcinoma unlikely”. Shown is `uncertain`, with the focus among the fields to "
        "look at first.",
        role="development",
        columns=[
            "Tested on",
            *("Benign: no false focus", "Benign: cleared"),
            *("0.3 mm focus: shown", "0.3 mm focus: not cleared"),
        ],
        rows=[],
    )
    groups = Table(
        title="Grade groups of synthetic biopsies",
        method=f"The share given the right group, of {rounds} cores a score. {shared}",
        role="development",
        columns=["Tested on", *SCORES],
        rows=[],
    )
    for test in [*study.left_out, study.folds]:
        if (rows := study.rows_of(test)).labels.min() > 0:
            continue
        summarise = _summariser(_readings(test, study, grader))
        foci.rows.append([test.title, *_focus_shares(rows, summarise, count, rng)])
        if rows.has_class[rows.labels > 0].any():
            groups.rows.append([test.title, *_group_shares(rows, summarise, rounds, rng)])
    return [table for table in (foci, groups) if table.rows]


def _focus_shares(
    rows: Rows, summarise: Callable[[Ints], Summary], count: int, rng: Generator
) -> list[float | None]:
    benign = [summarise(_benign_core(rows, rng)) for _ in range(count)]
    focus, small = CORE_FIELDS // 2 + np.arange(FOCUS_FIELDS), []
    for _ in range(count if rows.labels.any() else 0):
        core = _benign_core(rows, rng)
        core[focus] = _of_one_slide(rows, rows.labels > 0, FOCUS_FIELDS, rng)
        small.append(summarise(core))
    outcomes = (
        [one.label == "benign" for one in benign],
        [one.carcinoma == "unlikely" for one in benign],
        [
            one.status == "uncertain" and any(field.index in focus for field in one.deciding)
            for one in small
        ],
        [one.carcinoma != "unlikely" for one in small],
    )
    return [float(np.mean(one)) if one else None for one in outcomes]


def _group_shares(
    rows: Rows, summarise: Callable[[Ints], Summary], count: int, rng: Generator
) -> Iterator[float | None]:
    for group, patterns in enumerate(SCORES.values(), 1):
        if not np.isin(patterns, rows.labels).all():
            yield None
            continue
        summaries = (summarise(_tumour_core(rows, patterns, rng)) for _ in range(count))
        called = [severity(gleason_score(one.scored_mm2))[0] for one in summaries]
        yield called.count(group) / count


def _benign_core(rows: Rows, rng: Generator) -> Ints:
    """The patch in each field, along the core."""
    return rng.choice(np.flatnonzero(rows.labels == 0), CORE_FIELDS)


def _tumour_core(rows: Rows, patterns: tuple[int, int], rng: Generator) -> Ints:
    core, end = _benign_core(rows, rng), round(np.exp(rng.uniform(*np.log(TUMOUR_FIELDS))))
    parts = np.split(core[:end], [round(end * (1 - rng.uniform(*SECONDARY_SHARES)))])
    for part, label in zip(parts, patterns, strict=True):
        part[:] = _of_one_slide(rows, rows.labels == label, len(part), rng)
    return core


def _of_one_slide(rows: Rows, chosen: np.ndarray, count: int, rng: Generator) -> Ints:
    group = rng.choice(rows.groups[chosen])
    return rng.choice(np.flatnonzero(chosen & (rows.groups == group)), count)


def _readings(test: Test, study: Study, grader: ProstateGrader) -> Readings:
    """Of the test's patches, each as a field of a slide."""
    parts = []
    for trial in test.trials:
        own = grader.with_head(vars(trial.head))
        readings = own.classify([study.views.plain[row] for row in trial.split.test])
        parts.append(tabulate(own, _layout(len(readings)), 0, readings))
    return Readings.join(parts)


def _summariser(readings: Readings) -> Callable[[Ints], Summary]:
    def summarise(core: Ints) -> Summary:
        names = "states", "probabilities", "cams", "epithelium"
        drawn = replace(readings, **{name: getattr(readings, name)[core] for name in names})
        return summarise_slide(PROSTATE, FieldMap(_layout(len(core)), drawn), Review())

    return summarise


def _layout(count: int) -> Layout:
    return Layout(
        kind="slide",
        field_um=(FIELD_UM, FIELD_UM),
        grid=(-(-count // CORE_WIDTH_FIELDS), CORE_WIDTH_FIELDS),
        cells=np.column_stack(np.divmod(np.arange(count), CORE_WIDTH_FIELDS)),
        tissue_mm2=np.full(count, FIELD_UM**2 / 1e6),
        fragments=np.ones(count, np.int32),
    )
