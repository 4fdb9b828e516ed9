"""The paper's study on a lab's fields: clusters without labels, and a head from their names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE

from urolens.pipeline.arrays import Floats, Ints
from urolens.pipeline.bladder.grader import BladderGrader
from urolens.pipeline.bladder.head import assign
from urolens.pipeline.bladder.refitting import familiar_with, fit_centres
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.grader import Features, stacked
from urolens.pipeline.models import Head


@dataclass(frozen=True)
class Clusters:
    """Plain arrays, so that they can be stored until the clinician has named them."""

    embeddings: Floats
    """(fields, dimensions)."""
    centres: Floats
    """(clusters, dimensions), in the order of their `suggested` classes."""
    suggested: Ints
    """(clusters,) the class that the model gives each centre."""

    @property
    def of_field(self) -> Ints:
        return np.asarray(assign(self.embeddings, self.centres).argmax(axis=1))

    def members(self, cluster: int) -> Ints:
        """The fields of a cluster, the most typical first."""
        fields = np.flatnonzero(self.of_field == cluster)
        distances = np.linalg.norm(self.embeddings[fields] - self.centres[cluster], axis=1)
        return fields[np.argsort(distances, kind="stable")]


def find_clusters(
    grader: BladderGrader, features: Sequence[Features], count: int = 3, seed: int = 0
) -> Clusters:
    """As in the paper, with the encoder frozen: k-means, then the clustering loss."""
    embeddings = stacked(features, "embedding") if features else np.empty((0, 0))
    if (distinct := len(np.unique(embeddings, axis=0))) < count:
        raise UroLensError(
            f"These fields cannot make {count} clusters: only {distinct} of them differ, since all "
            "fields with no stained cells are alike. Choose more tissue, or fewer clusters."
        )
    start = KMeans(count, n_init=10, random_state=seed).fit(embeddings).cluster_centers_
    # As a mean, so that more fields do not drive the centres further out of their clusters.
    weights = np.full(len(embeddings), 10 * count / len(embeddings))
    centres = fit_centres(embeddings, start, target_distribution, weights, grader.head)
    suggested = grader.head.probabilities(centres).argmax(axis=1)
    order = np.argsort(suggested, kind="stable")
    return Clusters(embeddings, centres[order], suggested[order])


def head_of_clusters(
    grader: BladderGrader, clusters: Clusters, patterns: Sequence[int | None]
) -> Head:
    """A head from the class that each cluster was named as. `None` leaves a cluster out.

    Several clusters may share a class. One that has none keeps the model's own centres, so that a
    pattern which these slides lack can still be found on the next.
    """
    own = grader.head
    named = {cluster: pattern for cluster, pattern in enumerate(patterns) if pattern is not None}
    if not named:
        raise UroLensError("Name at least one cluster.")
    is_kept = ~np.isin(own.patterns, list(named.values()))
    head = replace(
        own,
        centres=np.vstack([clusters.centres[list(named)], own.centres[is_kept]]),
        patterns=np.append(list(named.values()), own.patterns[is_kept]),
    )
    members = clusters.embeddings[np.isin(clusters.of_field, list(named))]
    return familiar_with(head, members).arrays()


def target_distribution(assignments: Floats) -> Floats:
    """Sharpened assignments, with large clusters held back (the paper's equation 4)."""
    weights = assignments**2 / assignments.sum(axis=0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def tsne_map(embeddings: Floats, seed: int = 0) -> Floats:
    """(count, 2) places for two or more embeddings. A thousand take a few seconds."""
    tsne = TSNE(perplexity=min(30, len(embeddings) / 4), init="random", random_state=seed)
    return np.asarray(tsne.fit_transform(embeddings))
