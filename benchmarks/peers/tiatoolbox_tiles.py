"""TIAToolbox cuts a slide's tiles and feeds our bladder model. Arguments: the slide, threads."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from tiatoolbox.tools.patchextraction import SlidingWindowPatchExtractor
from tiatoolbox.wsicore.wsireader import OpenSlideWSIReader

from benchmarks.timing import median_seconds
from urolens.catalogue import load_grader
from urolens.pipeline.organs import BLADDER

BATCH_TILES = 16


def analyse(path: str, threads: int) -> int:
    grader = load_grader(BLADDER)
    tiles = SlidingWindowPatchExtractor(
        OpenSlideWSIReader(path),
        patch_size=grader.field_px,
        resolution=grader.um_per_px,
        units="mpp",
        input_mask="otsu",
        min_mask_ratio=0.15,
    )
    count = len(tiles)
    profile = grader.profile([tiles[index] for index in range(0, count, max(1, count // 24))])

    def read(first: int) -> object:
        batch = [tiles[index] for index in range(first, min(first + BATCH_TILES, count))]
        return grader.read(np.stack(batch), profile)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read, range(0, count, BATCH_TILES)))
    return count


if __name__ == "__main__":
    path, threads = sys.argv[1], int(sys.argv[2])
    elapsed_s = median_seconds(lambda: analyse(path, threads), 3)
    print(json.dumps({"seconds": elapsed_s, "tiles": analyse(path, threads)}))
