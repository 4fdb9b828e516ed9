import numpy as np
from PIL import Image

from urolens.pipeline.grader import Reading
from urolens.pipeline.inputs.examples import Example
from urolens.training.stability import label_stability


class DarkSideGrader:
    """Says whether the left half is the darker one, and doubts an image that is nearly even."""

    um_per_px, field_px = 2.0, 32

    def profile(self, samples):
        return None

    def read(self, fields, profile):
        assert fields.shape == (1, 32, 32, 3)
        contrast = fields[0, :, 16:].mean() - fields[0, :, :16].mean()
        probabilities = np.eye(2)[int(contrast > 1)]
        return [Reading(probabilities, np.zeros((2, 1, 1)), "even" if abs(contrast) < 1 else "")]

    def candidates(self, probabilities):
        return [int(probabilities.argmax())]


def test_only_the_changes_that_matter_to_a_grader_lower_its_stability(tmp_path):
    examples = []
    for left in (50, 200):
        rgb = np.full((64, 64, 3), 200, np.uint8)
        rgb[:, :32] = left
        Image.fromarray(rgb).save(tmp_path / f"{left}.png")
        examples.append(Example(tmp_path / f"{left}.png", 1.0))
    table = label_stability(DarkSideGrader(), examples, role="report")
    assert [row[1:] for row in table.rows] == [[0, 0.5], [0, 0.5], [1, 1], [1, 1]]
