"""The model that a clinician's names for the clusters make."""

from pathlib import Path

import numpy as np

from urolens.cases.studies import Naming
from urolens.pipeline.bladder.clustering import Clusters, head_of_clusters
from urolens.pipeline.bladder.grader import BladderGrader
from urolens.pipeline.encoders import DataCredit
from urolens.pipeline.evaluation import Evaluation
from urolens.pipeline.models import Card, Model, describe_model, write_with_head
from urolens.pipeline.organs import BLADDER


def write_named_model(
    folder: Path,
    grader: BladderGrader,
    clusters: Clusters,
    naming: Naming,
    version: int,
    cases: int,
) -> Model:
    """The folder holds no image and names no case."""
    start = grader.model
    patterns = [BLADDER.classes.index(key) if key else None for key in naming.patterns]
    # The map is that of the other model's evaluation, and this one has none.
    settings = grader.settings.model_copy(update={"map_embeddings": [], "map_xy": []})
    write_with_head(folder, start, head_of_clusters(grader, clusters, patterns), settings)
    card = _card(start, clusters, naming, version, cases)
    describe_model(folder, card, Evaluation(command="Cluster your slides, in the dashboard"))
    return Model.open(folder)


def _card(start: Model, clusters: Clusters, naming: Naming, version: int, cases: int) -> Card:
    fields = f"{len(clusters.embeddings):,} fields from {cases:,} case{'s' * (cases > 1)}"
    sizes = np.bincount(clusters.of_field, minlength=len(clusters.centres))
    names = [BLADDER.pattern(key).name if key else "Left out" for key in naming.patterns]
    limits = [
        "Each cluster was named as a whole. Its fields were not labelled one by one.",
        f"The figures of {start.card.name} {start.card.version} do not hold for it, and its "
        "probabilities keep that model’s calibration.",
    ]
    if kept := [one.name for one in BLADDER.patterns if one.key not in naming.patterns]:
        limits.append(f"What no cluster was named as keeps that model’s centre: {', '.join(kept)}.")
    own = DataCredit(name=fields, credit=naming.name, terms="Those of the lab that named them")
    return Card(
        name=naming.name,
        version=str(version),
        task=BLADDER.key,
        learned_from=f"A lab named clusters in {fields}. Before that: {start.card.learned_from}",
        performance="Not measured. Test it on other cases’ labelled patches, in Check your lab.",
        data=[own, *start.card.data],
        terms=start.card.terms,
        recipe={
            "clustered in the embedding of": start.title,
            "clusters": ", ".join(
                f"{name}: {size:,}" for name, size in zip(names, sizes, strict=True)
            ),
        },
        seed=0,
        limits=limits + start.card.limits,
    )
