"""What the dashboard does with studies. It loads no model."""

from collections.abc import Sequence

from urolens.cases.records import Case
from urolens.cases.studies import WAITING, Naming, Study
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import BLADDER
from urolens.study.sampling import can_be_clustered
from urolens.workspace import Workspace


def bladder_cases(space: Workspace) -> list[Case]:
    """Those with tissue to cluster, the newest first."""
    items = space.store.newest_items(BLADDER.key, limit=-1)
    with_tissue = {item.case_id for item in items if can_be_clustered(item)}
    return [case for case in space.store.newest(Case) if case.id in with_tissue]


def start(space: Workspace, study: Study) -> None:
    space.store.add(study)
    space.jobs.notify()


def name_clusters(
    space: Workspace, study_id: str, name: str, patterns: Sequence[str | None]
) -> None:
    """A second click, or another window's, makes no second model."""
    if not (name := " ".join(name.split())):
        raise UroLensError("Give the model a name.")
    if None in patterns:
        raise UroLensError("Name each cluster, or leave it out.")
    if not any(patterns):
        raise UroLensError("Name at least one cluster.")
    with space.store.editing(Study, study_id) as study:
        if study.stage == "done":
            study.stage, study.step, study.share_done = "running", WAITING, 0
            study.naming, study.problem = Naming(name=name, patterns=list(map(str, patterns))), ""
    space.jobs.notify()


def cancel(space: Workspace, study_id: str) -> None:
    with space.store.editing(Study, study_id) as study:
        if study.stage == "running":
            study.fail("It was cancelled.")
