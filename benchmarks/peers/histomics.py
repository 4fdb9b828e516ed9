"""HistomicsTK from a patch to nuclei and cell-graph features. Arguments: images.npz, out.npz."""

import json
import statistics
import sys
from functools import partial

import histomicstk as htk
import numpy as np
from scipy import ndimage
from skimage.measure import regionprops

from benchmarks.timing import median_seconds

# The colour reference of HistomicsTK's own nuclei detection command.
REFERENCE_MEAN, REFERENCE_SPREAD = [8.63, -0.115, 0.0387], [0.575, 0.104, 0.0136]
THRESHOLDS = (70, 85, 100)


def segment(rgb: np.ndarray, threshold: int) -> np.ndarray:
    colour = htk.preprocessing
    normalised = colour.color_normalization.reinhard(rgb, REFERENCE_MEAN, REFERENCE_SPREAD)
    known = colour.color_deconvolution.stain_color_map
    stains = np.array([known["hematoxylin"], known["eosin"], known["null"]]).T
    nuclear = colour.color_deconvolution.color_deconvolution(normalised, stains).Stains[..., 0]
    foreground = ndimage.binary_fill_holes(nuclear < threshold)
    labels: np.ndarray = htk.segmentation.nuclear.detect_nuclei_kofahi(
        nuclear.astype(float), foreground, 3, 10, 20, 5
    )
    return labels


def measure(rgb: np.ndarray) -> None:
    centres = np.array([nucleus.centroid for nucleus in regionprops(segment(rgb, THRESHOLDS[1]))])
    htk.features.compute_global_cell_graph_features(centres)


if __name__ == "__main__":
    images = np.load(sys.argv[1])
    labels = {
        f"{threshold}/{name}": segment(images[name], threshold)
        for name in images
        if name.startswith("outlined")
        for threshold in THRESHOLDS
    }
    np.savez(sys.argv[2], allow_pickle=False, **labels)
    times_s = [median_seconds(partial(measure, rgb), 2) for rgb in images["timed"]]
    print(json.dumps({"seconds": statistics.median(times_s), "thresholds": THRESHOLDS}))
