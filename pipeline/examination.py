"""Check that an image can be assessed, then read its fields. One path for patches and slides."""

import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeAlias

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from urolens.pipeline.arrays import Floats, Ints, Rgb
from urolens.pipeline.bladder.budding import BudFinder
from urolens.pipeline.errors import RefusedError, UnreadableError
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.fields import CAM_PX, MAP_PX, Layout, Readings, State
from urolens.pipeline.grader import Features, Grader, Reading
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.organs import Organ
from urolens.pipeline.parallel import core_count, map_in_order
from urolens.pipeline.quality import check_image, is_blurred, naming_what_covers
from urolens.pipeline.quality.artefacts import NO_ARTEFACTS
from urolens.pipeline.survey import read_clean
from urolens.pipeline.tiling import kind_of, lay_out, size_um, survey_for

SMALLEST_PATCH_UM = 80
SAMPLE_FIELDS = 24
BATCH_FIELDS = 16
BATCHES_PER_CORE = 6

Encoded: TypeAlias = Features | State
"""A field's features, or why it has none."""


class Examination:
    """An image that has passed the checks, with its fields laid out and its stain measured.

    Raises RefusedError, with the cause, for an image that the organ's model cannot assess.
    """

    def __init__(
        self, slide: Slide, organ: Organ, grader: Grader[Any], layout: Layout | None = None
    ) -> None:
        """Pass the `layout` of an earlier examination to carry on with it."""
        _check_scale(slide, organ)
        self.slide, self.organ, self.grader = slide, organ, grader
        tile_um = grader.field_px * grader.um_per_px
        is_clean = layout is not None and layout.covered is None and not layout.is_relit
        survey = None if is_clean else survey_for(slide, tile_um)
        self._artefacts = survey.artefacts if survey else NO_ARTEFACTS
        self._as_given = slide.whole(grader.um_per_px) if kind_of(slide) == "patch" else None
        self._patch = None if self._as_given is None else self._artefacts.remove(self._as_given)
        if layout is None:
            assert survey, "only a stored layout is known to be clean"
            with naming_what_covers(self._artefacts):
                if self._patch is not None:
                    # Before the layout, which would call a photograph "too little tissue".
                    check_image([self._patch], grader.um_per_px, organ.stain)
                self.layout = lay_out(slide, survey, tile_um)
        else:
            self.layout = layout
        samples = self._samples() if self._patch is None else [self._patch]
        if self._patch is None and layout is None:
            with ThreadPoolExecutor(1) as beside:
                profile = beside.submit(grader.profile, samples)
                check_image(samples, grader.um_per_px, organ.stain)
            self._profile = profile.result()
        else:
            self._profile = grader.profile(samples)

    def pixels(self, index: int, *, mirrored: bool = False) -> Rgb:
        """One field at the model's scale, with glass or `mirrored` tissue for what is masked."""
        box, um_per_px = self.layout.box(index), self.grader.um_per_px
        if self._patch is None or self._as_given is None:
            level0_xy = (
                round(box.x_um / self.slide.um_per_px),
                round(box.y_um / self.slide.um_per_px),
            )
            side_px = self.grader.field_px
            return read_clean(
                self.slide, self._artefacts, level0_xy, side_px, um_per_px, mirrored=mirrored
            )
        whole_px = np.array(self._patch.shape[1::-1])
        size_px = whole_px // self.layout.grid
        first = self.layout.cells[index] * size_px
        part = np.s_[first[1] : first[1] + size_px[1], first[0] : first[0] + size_px[0]]
        if not (mirrored and self._artefacts.covers_any):
            return self._patch[part]
        (left, top), (right, bottom) = first / whole_px, (first + size_px) / whole_px
        return self._artefacts.remove(
            self._as_given[part], (left, top, right, bottom), mirrored=True
        )

    def encode(self, indices: Sequence[int]) -> list[Encoded]:
        outcomes: dict[int, Encoded] = {}
        sharp: dict[int, Rgb] = {}
        # Glass in a mask's place would read as the lumen of a benign gland. But a bud's mirror
        # image would be counted.
        mirrored = not self.grader.counts_buds
        for index in indices:
            if (rgb := self._pixels_if_readable(index, mirrored=mirrored)) is None:
                outcomes[index] = State.UNREADABLE
            # A patch of one field has just been checked as a whole.
            elif len(self.layout) > 1 and is_blurred(rgb, self.grader.um_per_px):
                outcomes[index] = State.BLURRED
            else:
                sharp[index] = rgb
        if sharp:
            features = self.grader.encode(np.stack(list(sharp.values())), self._profile)
            outcomes.update(zip(sharp, features, strict=True))
        return [outcomes[index] for index in indices]

    def encode_all(self, start: int = 0) -> Iterator[list[Encoded]]:
        """Runs of fields from `start` on, in order. Reading and inference overlap across cores."""
        every = range(len(self.layout))
        # On a small slide, full batches would leave cores idle while the last one is read.
        size = min(BATCH_FIELDS, math.ceil(len(every) / (BATCHES_PER_CORE * core_count())))
        batches = (every[first : first + size] for first in every[start::size])
        with threadpool_limits(1, "blas"):  # Its idle threads spin, and take a fifth of the cores.
            yield from map_in_order(self.encode, batches)

    def read_all(self, start: int = 0) -> Iterator[Readings]:
        """The same runs, each under the head."""
        return (readings for _, readings in self.read_with_features(start))

    def read_with_features(self, start: int = 0) -> Iterator[tuple[list[Encoded], Readings]]:
        buds = BudFinder(self.layout)
        if self.grader.counts_buds:  # A bud may reach into the fields that were read before.
            earlier = range(buds.first_needed(start), start)
            for index, encoded in zip(
                earlier, map_in_order(self.encode, ([i] for i in earlier)), strict=True
            ):
                tabulate(self.grader, self.layout, index, classify(self.grader, encoded), buds)
        for encoded in self.encode_all(start):
            outcomes = classify(self.grader, encoded)
            yield encoded, tabulate(self.grader, self.layout, start, outcomes, buds)
            start += len(encoded)

    def explain(self, index: int | None = None) -> Evidence:
        """The evidence in one field or, with no index, in the whole patch."""
        rgb = self._patch if index is None else self.pixels(index)
        assert rgb is not None, "a slide is explained a field at a time"
        return self.grader.explain(rgb, self._profile)

    def _pixels_if_readable(self, index: int, *, mirrored: bool = False) -> Rgb | None:
        try:
            return self.pixels(index, mirrored=mirrored)
        except UnreadableError:
            return None

    def _samples(self) -> list[Rgb]:
        """Well-filled fields from all over a slide, which stand for its stain and its quality."""
        tissue_mm2 = self.layout.tissue_mm2
        full = np.flatnonzero(tissue_mm2 >= 0.8 * np.median(tissue_mm2))
        chosen = np.random.default_rng(0).permutation(full)[:SAMPLE_FIELDS]
        read = map_in_order(self._pixels_if_readable, np.sort(chosen).tolist())
        samples = [rgb for rgb in read if rgb is not None]
        if not samples:
            raise UnreadableError("The slide is damaged: none of the sampled fields can be read.")
        return samples


def read_features(grader: Grader[Any], layout: Layout, runs: Iterable[list[Encoded]]) -> Readings:
    """All of a slide under a head, from the features of its fields, a run at a time."""
    buds, first, parts = BudFinder(layout), 0, []
    for outcomes in map_in_order(lambda run: classify(grader, run), runs):
        parts.append(tabulate(grader, layout, first, outcomes, buds))
        first += len(outcomes)
    return Readings.join(parts)


def classify(grader: Grader[Any], encoded: Sequence[Encoded]) -> list[Reading | State]:
    """Each field's reading, or why it has none."""
    features = [one for one in encoded if not isinstance(one, State)]
    readings = iter(grader.classify(features) if features else [])
    return [one if isinstance(one, State) else next(readings) for one in encoded]


def tabulate(
    grader: Grader[Any],
    layout: Layout,
    first: int,
    outcomes: Sequence[Reading | State],
    buds: BudFinder | None = None,
) -> Readings:
    """The outcomes of consecutive fields, from field `first` on, as they are stored.

    Where a slide comes in several runs, give each the same `buds`.
    """
    buds = buds or BudFinder(layout)
    table = Readings.blank(len(outcomes), len(grader.organ.classes), layout.kind, State.PENDING)
    landmarks_um = [table.landmarks_um]
    for row, outcome in enumerate(outcomes):
        landmarks_um.append(
            buds.add(first + row, None if isinstance(outcome, State) else outcome.tumour)
        )
        if isinstance(outcome, State):
            table.states[row] = outcome
            continue
        table.states[row] = state_of(grader, outcome)
        table.probabilities[row] = outcome.probabilities
        table.cams[row] = _resize_maps(outcome.cams, CAM_PX[layout.kind])
        if outcome.anatomy is not None:
            table.epithelium[row] = _resize_maps(outcome.anatomy, MAP_PX[layout.kind])[0]
    return replace(table, landmarks_um=np.concatenate(landmarks_um, dtype=np.float32))


def state_of(grader: Grader[Any], reading: Reading) -> State:
    is_settled = len(grader.candidates(reading.probabilities)) == 1
    return reading.doubt or (State.GRADED if is_settled else State.UNCERTAIN)


def _check_scale(slide: Slide, organ: Organ) -> None:
    if slide.um_per_px > organ.coarsest_um_per_px:
        raise RefusedError(
            f"At {slide.um_per_px:.3g} µm per pixel the image is too coarse to grade: "
            f"{organ.coarsest_um_per_px:.2g} or finer is needed."
        )
    if (across_um := min(size_um(slide))) < SMALLEST_PATCH_UM:
        raise RefusedError(
            f"The image is only {across_um:.0f} µm across, too little tissue to show a pattern. "
            "About 100 µm is needed; check the scale."
        )


def _resize_maps(maps: Floats | Ints, side_px: int) -> Floats:
    method = cv2.INTER_AREA if maps.shape[1] > side_px else cv2.INTER_LINEAR
    channels_last = np.ascontiguousarray(maps.transpose(1, 2, 0), np.float32)
    resized = cv2.resize(channels_last, (side_px, side_px), interpolation=method)
    return np.asarray(resized, np.float32).transpose(2, 0, 1)
