"""A ResNet-34 on 175 px tiles at 0.5 µm/px, reading not counted. Argument: threads."""

import json
import sys

import torch
from torchvision.models import resnet34

from benchmarks.timing import median_seconds

BATCH_TILES, TILE_PX, UM_PER_PX = 32, 175, 0.5

if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[1]))
    network, tiles = resnet34().eval(), torch.rand(BATCH_TILES, 3, TILE_PX, TILE_PX)
    with torch.inference_mode():
        elapsed_s = median_seconds(lambda: network(tiles))
    print(json.dumps({"mm2_per_s": BATCH_TILES * (TILE_PX * UM_PER_PX / 1000) ** 2 / elapsed_s}))
