"""A prostate grader on made-up features, from a lab whose stain shifts them."""

import numpy as np
from scipy.special import softmax

from urolens.pipeline.adaptation import Labelled
from urolens.pipeline.grader import Reading
from urolens.pipeline.inputs.labels import allowed_classes
from urolens.pipeline.organs import PROSTATE


class ToyGrader:
    """A field's features are its logits, and the head is a bias. It notes what it learned from."""

    organ, carcinoma_limits = PROSTATE, None

    def __init__(self, head=None):
        self.head = head or {"bias": np.zeros(4), "seen": set()}

    def classify(self, features):
        assert not any(one["name"] in self.head["seen"] for one in features)
        logits = [one["logits"] + self.head["bias"] for one in features]
        return [Reading(softmax(row), np.zeros((4, 2, 2))) for row in logits]

    def candidates(self, probabilities):
        return [int(probabilities.argmax())]

    def refit(self, features, labels, groups):
        logits, bias = np.array([one["logits"] for one in features]), np.zeros(4)
        for _ in range(100):
            shares = softmax(logits + bias, axis=1)
            targets = shares * labels / (shares * labels).sum(axis=1, keepdims=True)
            bias += (targets - shares).mean(axis=0)
        return {"bias": bias, "seen": {one["name"] for one in features}}

    def with_head(self, head):
        return ToyGrader(head)


def toy_labels(keys, *, cases, shift=0.0, is_blind=True):
    """`shift` makes all tissue look more like pattern 3. A field's name is that of its case."""
    random, labelled = np.random.default_rng(0), []
    for number, key in enumerate(keys):
        allowed = np.array(allowed_classes(key, PROSTATE.classes))
        logits = 4.0 * (np.arange(4) == allowed.argmax()) + random.normal(0, 0.4, 4)
        logits[1] += shift
        group = f"case {random.integers(cases)}" if number >= cases else f"case {number}"
        fields = [{"logits": logits, "name": group}]
        labelled.append(Labelled(fields, np.ones(1), allowed, group, allowed if is_blind else None))
    return labelled
