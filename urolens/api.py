"""UroLens for notebooks and scripts, on the same code as the command line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal

import cv2
import numpy as np

from urolens.batch.rows import Row, result_columns, summary_values, tile_rows
from urolens.batch.run import analyse_files, find_images, tree_table
from urolens.batch.task import Request
from urolens.batch.work import analysing, open_requested
from urolens.catalogue import load_grader
from urolens.gpus import claim_gpus
from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.examination import Examination
from urolens.pipeline.inputs.scale import ScaleOrigin
from urolens.pipeline.review import Reviewed
from urolens.pipeline.summary import Summary
from urolens.settings import Settings
from urolens.tables import data_frame

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

AnyPath = str | PathLike[str]
OrganKey = Literal["bladder", "prostate"]

PICTURE_PX = 2000


def analyse(
    paths: AnyPath | Iterable[AnyPath],
    organ: OrganKey,
    *,
    um_per_px: float | None = None,
    prefer_scale: ScaleOrigin | None = None,
    model: AnyPath | None = None,
    specimen: str = "",
    regions: bool = True,
    out: AnyPath | None = None,
) -> "pd.DataFrame":
    """Analyse patches, slides or folders: a row an image, with the columns of results.csv.

    An image that cannot be read or assessed gets a row that says why. With `out`, that folder is
    filled as by `urolens analyse`, and a second call carries on from it.
    """
    request = Request.checked(
        organ, _path(model), um_per_px, specimen, with_regions=regions, prefer_scale=prefer_scale
    )
    rows = _run(paths, request, out)
    if out is None:
        rows = [{**row, "details": None} for row in rows]
    return data_frame(rows, result_columns(request.organ))


def features(
    paths: AnyPath | Iterable[AnyPath],
    *,
    um_per_px: float | None = None,
    prefer_scale: ScaleOrigin | None = None,
    model: AnyPath | None = None,
    regions: bool = True,
    out: AnyPath | None = None,
) -> "pd.DataFrame":
    """The 26 tree features of prostate H&E: a row for each patch, and for each field of a slide.

    An image that cannot be read or assessed gets one row, with its `reason` and no features.
    """
    request = Request.checked(
        "prostate",
        _path(model),
        um_per_px,
        with_regions=regions,
        prefer_scale=prefer_scale,
        with_trees=True,
    )
    return data_frame(*tree_table(_run(paths, request, out)))


def analyse_image(
    path: AnyPath,
    organ: OrganKey,
    *,
    um_per_px: float | None = None,
    prefer_scale: ScaleOrigin | None = None,
    model: AnyPath | None = None,
    specimen: str = "",
    regions: bool = True,
    scene: int | None = None,
) -> "ImageResult":
    """Analyse one image, to look into its result. Raises UroLensError with the cause."""
    request = Request.checked(
        organ, _path(model), um_per_px, specimen, with_regions=regions, prefer_scale=prefer_scale
    )
    claim_gpus()
    file, request = Path(path).expanduser().absolute(), replace(request, scene=scene)
    with analysing(file, request) as (examination, reviewed, summary, _):
        slide = examination.slide
        return ImageResult(file, slide.um_per_px, slide.size_px, summary, request, reviewed)


def cohort_table(
    rows: Literal["slide", "case", "field"] = "slide",
    *,
    data_dir: AnyPath | None = None,
    search: str = "",
    organ: OrganKey | None = None,
    result: str = "",
    needs_review: bool = False,
    corrected: bool = False,
    file_names: bool = False,
) -> "pd.DataFrame":
    """The dashboard's cases that pass the filters, as the table that `urolens export` writes."""
    from urolens.cases.store import Store
    from urolens.cohort import finding, tables

    wanted = finding.Filter(search, organ or "", result, needs_review, corrected)
    store = Store.existing(_path(data_dir) or Settings.from_environment().data_dir)
    case_ids = finding.find_cases(store, wanted)
    table = tables.cohort_table(
        store, case_ids, rows, organ_key=wanted.organ, file_names=file_names
    )
    return table.frame()


@dataclass(frozen=True, repr=False)
class ImageResult:
    """The result of one patch or slide. Pictures and trees are read from its file on demand."""

    path: Path
    um_per_px: float
    size_px: tuple[int, int]
    summary: Summary
    _request: Request
    _reviewed: Reviewed

    def __repr__(self) -> str:
        return f"<ImageResult: {self.summary.headline} ({self.summary.status})>"

    @property
    def values(self) -> Row:
        """Its opinion and measurements, by the columns of results.csv."""
        return summary_values(self._reviewed.organ, self.summary)

    @cached_property
    def fields(self) -> "pd.DataFrame":
        """A row a field, with the columns of tiles.csv. The index is the field's number."""
        rows = list(tile_rows(self._reviewed, self.um_per_px))
        return data_frame(rows, list(rows[0]))

    def picture(self, longest_px: int = PICTURE_PX) -> Rgb:
        """(height, width, 3) the whole image in sRGB, reduced if it is over `longest_px`."""
        size_px, um_per_px = self._reduced(longest_px)
        with open_requested(self.path, self._request) as slide:
            return slide.survey(um_per_px, size_px=size_px)[0]

    def heat_map(self, pattern: str | None = None, longest_px: int = PICTURE_PX) -> Floats:
        """(height, width) a class activation map on the pixels of `picture`.

        By default that of the result's own pattern. Positive values speak for the pattern and
        negative ones against it; what was not assessed is NaN.
        """
        fields, classes = self._reviewed.fields, self._reviewed.organ.classes
        if (pattern := pattern or self.summary.pattern) not in classes:
            raise UroLensError(f"The patterns are: {', '.join(classes)}.")
        size_px, um_per_px = self._reduced(longest_px)

        def on_picture(grid: Floats, interpolation: int) -> Floats:
            steps = um_per_px * np.divide(grid.shape[::-1], fields.layout.extent[2:])
            to_grid = np.column_stack([np.diag(steps), (steps - 1) / 2])
            flags, border = interpolation | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
            return np.asarray(cv2.warpAffine(grid, to_grid, size_px, None, flags, border))

        cam = fields.layout.stitch(fields.readings.cams[:, classes.index(pattern)])
        counted = fields.layout.paint(self._reviewed.counted.astype(np.float32))
        heat = on_picture(cam.astype(np.float32), cv2.INTER_LINEAR)
        heat[on_picture(counted, cv2.INTER_NEAREST) == 0] = np.nan
        return heat

    def trees(self, field: int | None = None, *, cut_um: float | None = None) -> "nx.Graph":
        """The nuclei's minimum spanning trees in a prostate patch, or in one `field` of a slide."""
        from urolens.pipeline.nuclei.trees import cluster_nuclei, to_graph

        layout = self._reviewed.fields.layout
        if not self._reviewed.organ.has_trees:
            raise UroLensError("Trees are built from the nuclei of prostate H&E only.")
        if field not in range(len(layout)) and (field is not None or layout.kind == "slide"):
            raise UroLensError(f"Choose a field from 0 to {len(layout) - 1}: see `fields`.")
        with self._examination() as examination:
            nuclei = examination.explain(field).nuclei
        assert nuclei is not None
        return to_graph(cluster_nuclei(nuclei, cut_um), nuclei.areas_um2)

    def _reduced(self, longest_px: int) -> tuple[tuple[int, int], float]:
        step = max(1, max(self.size_px) / longest_px)
        width, height = (max(1, round(side / step)) for side in self.size_px)
        return (width, height), step * self.um_per_px

    @contextmanager
    def _examination(self) -> Iterator[Examination]:
        organ, layout = self._reviewed.organ, self._reviewed.fields.layout
        with open_requested(self.path, self._request) as slide:
            yield Examination(slide, organ, load_grader(organ, self._request.model_folder), layout)


def _run(paths: AnyPath | Iterable[AnyPath], request: Request, out: AnyPath | None) -> list[Row]:
    listed = [paths] if isinstance(paths, str | PathLike) else paths
    with TemporaryDirectory(prefix="urolens-") as scratch:
        folder = _path(out) or Path(scratch)
        images = find_images([Path(one).expanduser() for one in listed], folder)
        return analyse_files(images, request, folder).rows


def _path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path).expanduser()
