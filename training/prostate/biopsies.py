"""Try the rules of slide scoring on synthetic biopsies, laid out from held-out opinions."""

import numpy as np

from urolens.pipeline.arrays import Ints
from urolens.pipeline.evaluation import Table
from urolens.pipeline.fields import FieldMap, Layout, Readings, State
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.gleason import gleason_score, severity
from urolens.pipeline.prostate.grader import FIELD_PX, UM_PER_PX
from urolens.pipeline.review import Review
from urolens.pipeline.scoring import summarise_slide
from urolens.pipeline.summary import Summary
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.settings import FUSED, Setting

SCORES = {
    "Benign": (0, ()),
    "3+3": (1, (1, 1)),
    "3+4": (2, (1, 2)),
    "4+3": (3, (2, 1)),
    "4+4": (4, (2, 2)),
    "4+5": (5, (2, 3)),
}
"""The grade group, and the classes of the primary and the secondary pattern."""
BIOPSIES_PER_SCORE = 200
CORE_FIELDS, CORE_WIDTH_FIELDS = 180, 3
TUMOUR_FIELDS = (10, 120)
SECONDARY_SHARES = (0.1, 0.45)
TISSUE_SHARES = (0.4, 1.0)
FIELD_UM = FIELD_PX * UM_PER_PX


def biopsy_table(setting: Setting, seed: int) -> Table:
    """A score that the setting has no patches for is left out."""
    rng, groups = np.random.default_rng(seed), range(6)
    table = Table(
        title=f"Grade groups of synthetic biopsies: {setting.title}",
        method=f"{BIOPSIES_PER_SCORE} cores a score, of {CORE_FIELDS} held-out patches each. "
        f"Tumour fills {TUMOUR_FIELDS[0]} to {TUMOUR_FIELDS[1]} of them; each of its patterns "
        "comes from one slide, and the rest from all benign patches. No field mixes patterns, and "
        "the patches' labels are taken as true. The last two columns are shares of all cores.",
        role="development",
        columns=["Laid out as", "Benign", *(f"Group {group}" for group in groups[1:])],
        rows=[],
    )
    table.columns += ["Graded", "Graded and wrong"]
    for score, (group, patterns) in SCORES.items():
        if not np.isin([0, *patterns], setting.rows.labels).all():
            continue
        cores = (_lay_out(setting.rows, patterns, rng) for _ in range(BIOPSIES_PER_SCORE))
        summaries = [_summarise(setting, core, rng) for core in cores]
        called = np.array([severity(gleason_score(one.scored_mm2))[0] for one in summaries])
        graded = np.array([one.status == "graded" for one in summaries])
        shares = *(called == one for one in groups), graded, graded & (called != group)
        table.rows.append([score, *(float(share.mean()) for share in shares)])
    return table


def _lay_out(rows: Rows, patterns: tuple[int, ...], rng: np.random.Generator) -> Ints:
    """The patch in each field, along the core."""
    core = rng.choice(np.flatnonzero(rows.labels == 0), CORE_FIELDS)
    end = round(np.exp(rng.uniform(*np.log(TUMOUR_FIELDS))))
    parts = np.split(core[:end], [round(end * (1 - rng.uniform(*SECONDARY_SHARES)))])
    for part, label in zip(parts, patterns, strict=False):
        of_pattern = np.flatnonzero(rows.labels == label)
        of_slide = of_pattern[rows.groups[of_pattern] == rows.groups[rng.choice(of_pattern)]]
        part[:] = rng.choice(of_slide, len(part))
    return core


def _summarise(setting: Setting, core: Ints, rng: np.random.Generator) -> Summary:
    count, classes = len(core), len(PROSTATE.classes)
    layout = Layout(
        kind="slide",
        field_um=(FIELD_UM, FIELD_UM),
        grid=(count // CORE_WIDTH_FIELDS, CORE_WIDTH_FIELDS),
        cells=np.column_stack(np.divmod(np.arange(count), CORE_WIDTH_FIELDS)),
        tissue_mm2=rng.uniform(*TISSUE_SHARES, count) * FIELD_UM**2 / 1e6,
        fragments=np.ones(count, np.int32),
    )
    readings = Readings.blank(count, classes, "slide", State.GRADED)
    readings.states[:] = setting.states[core]
    readings.probabilities[:] = setting.opinions[FUSED][core]
    return summarise_slide(PROSTATE, FieldMap(layout, readings), Review())
