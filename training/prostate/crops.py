"""Varied crops of the patches, passed once through the frozen trunk. Every trial draws on them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.progress import Progress

from urolens.pipeline.arrays import Floats, Ints
from urolens.pipeline.parallel import map_in_order
from urolens.pipeline.prostate.reader import cell_weights
from urolens.pipeline.runtime import Network
from urolens.training.cache import digest, kept_arrays
from urolens.training.prostate.augment import varied_crop
from urolens.training.prostate.data import Dataset
from urolens.training.prostate.network import CELL_PX
from urolens.training.prostate.recipes import Recipe
from urolens.training.prostate.sampling import sampling_weights

TRUNK_OUTPUTS = ("maps",)
SHARD_CROPS = 256
BATCH_CROPS = 8


@dataclass(frozen=True)
class Crops:
    """One entry a crop."""

    rows: Ints
    """The patch that it was cut from."""
    maps: list[Floats]
    """(h, w, channels) each, in half precision."""
    cell_shares: Floats
    """(n, h/2, w/2) how much each cell counts towards the crop's logits, adding up to 1."""


def encode_crops(
    dataset: Dataset, trunk: Path, recipe: Recipe, seed: int, progress: Progress
) -> Crops:
    """A patch that is drawn more often gets more crops. They are kept beside the trunk's file."""
    usable = np.flatnonzero(~dataset.reserved)
    weights = sampling_weights(dataset.rows.take(usable))
    rows = np.repeat(usable, np.ceil(recipe.crops * weights / weights.sum()).astype(int))
    network, side_px = Network(trunk), recipe.crop_px

    def shard(first: int) -> list[Floats]:
        images = dataset.images_of(rows[first : first + SHARD_CROPS])

        def encode() -> list[Floats]:
            rng = np.random.default_rng([seed, first])
            rgbs = np.stack([varied_crop(rgb, side_px, rng) for rgb in images])
            batches = np.split(rgbs, range(BATCH_CROPS, len(rgbs), BATCH_CROPS))
            maps = np.vstack([network(batch, TRUNK_OUTPUTS)[0] for batch in batches])
            return [maps.astype(np.float16), cell_weights(rgbs, (side_px // CELL_PX,) * 2)]

        key = digest(trunk.name, side_px, seed, first, *images)
        return kept_arrays(trunk.with_name(f"crops-{key}.npz"), encode)

    starts = range(0, len(rows), SHARD_CROPS)
    shards = list(progress.track(map_in_order(shard, starts), len(starts), description="Crops"))
    cells = np.vstack([cells for _, cells in shards])
    maps = [one for maps, _ in shards for one in maps]
    return Crops(rows, maps, cells / cells.sum(axis=(1, 2), keepdims=True))


def discard_crops(work: Path) -> None:
    """They take gigabytes, and are of no use once every reader is trained."""
    for shard in work.glob("crops-*.npz"):
        shard.unlink()
