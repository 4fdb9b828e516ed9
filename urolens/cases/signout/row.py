"""A row of a report: a core, or a whole slide or patch, as the model and the clinician see it."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from urolens.cases.records import NOT_ASSESSED, Item
from urolens.cases.signout.entries import (
    ABSENT,
    PRESENT,
    USUAL_TYPE,
    Entry,
    Role,
    Values,
    contradictions,
    diagnoses,
    pattern_of,
)
from urolens.pipeline.organs import BLADDER, NEEDLE_BIOPSY, Organ
from urolens.pipeline.prostate.carcinoma import name_patterns
from urolens.pipeline.summary import RULES_VERSION, CoreScore

GRADING = {"pattern_4_percent", "pattern_5_percent", "nodular_mm2", "infiltrative_mm2"}
"""The model's figures for these go with its diagnosis, and suit no other."""


class RowKey(NamedTuple):
    item_id: str
    fragments: tuple[int, ...]


@dataclass(frozen=True)
class Row:
    item: Item
    entry: Entry
    """Blank where nothing was entered. For a whole image it has the item's opinion and findings."""
    model: Values
    """With any corrections to the map. Empty while held back."""
    core: CoreScore | None = None
    """Where the row is one core."""
    earlier: tuple[Entry, ...] = ()
    """Entered for some of this tissue when it was grouped otherwise."""

    @property
    def key(self) -> RowKey:
        return RowKey(self.item.id, self.entry.fragments)

    @property
    def organ(self) -> Organ:
        return self.item.organ

    @property
    def named_core(self) -> CoreScore | None:
        """Its core, if that was given a site on the slide."""
        grouped = [core.fragments for core in self.item.review.cores]
        return self.core if self.core and self.core.fragments in grouped else None

    @property
    def site(self) -> str:
        if self.core:
            return self.named_core.site if self.named_core else self.entry.site
        return self.entry.site or ", ".join(dict.fromkeys(c.site for c in self.item.review.cores))

    @property
    def place(self) -> str:
        """Where to find it in the case."""
        return place_of(self.item, self.entry)

    @property
    def name(self) -> str:
        return self.site or self.place

    @property
    def role(self) -> Role:
        return self.entry.role or ("repeat" if self.core and self.core.repeat else "counted")

    @property
    def possible_diagnoses(self) -> list[str]:
        """A needle core has a score, and no lone pattern."""
        organ, item = self.organ, self.item
        is_scored = organ.scores and item.is_slide and item.review.specimen in ("", NEEDLE_BIOPSY)
        unsuited = set(organ.classes[1:] if is_scored else ()) - {self.values.diagnosis}
        return [key for key in diagnoses(organ) if key not in unsuited]

    @cached_property
    def asked(self) -> tuple[str, ...]:
        """The values that a row of this kind and diagnosis can hold."""
        return tuple(self._asked(self.entry.values.over(self.model)))

    @cached_property
    def own(self) -> Values:
        """What the clinician has entered or confirmed."""
        return self.entry.values.only(self.asked)

    @cached_property
    def proposed(self) -> Values:
        """What would stand if the clinician confirmed the row now, and is not yet theirs."""
        own, open_names = self.own, set(self.asked) - self.own.given.keys()
        if own.diagnosis not in (None, self.model.diagnosis):
            open_names -= GRADING
        if own.tumour_mm not in (None, self.model.tumour_mm):
            open_names -= {"tumour_with_gaps_mm"}
        if own.cores not in (None, self.model.cores):
            open_names -= {"positive_cores"}
        return self.model.over(Values(histological_type=USUAL_TYPE)).only(open_names)

    @cached_property
    def values(self) -> Values:
        return self.own.over(self.proposed)

    @property
    def is_confirmed(self) -> bool:
        return bool(self.own.diagnosis) and not (
            self.proposed.given or self.earlier or self.outdated
        )

    @property
    def basis(self) -> str:
        """What the clinician can change that changes the model's values."""
        item = self.item
        said = f"{item.review.model_dump_json()} {item.geometry and item.geometry.scale.um_per_px}"
        return f"{zlib.crc32(said.encode()):08x}"

    @cached_property
    def outdated(self) -> list[str]:
        """Values taken from the model, which a later correction or scale has changed.

        Another model's opinion outdates nothing: a signed report stays signed.
        """
        accepted, own, model = self.entry.accepted.given, self.own.given, self.model.given
        changed = [n for n, value in accepted.items() if own.get(n) == value != model.get(n)]
        return changed if changed and model and self.basis != self.entry.accepted_under else []

    @property
    def is_uncertain(self) -> bool:
        """The model's values need review."""
        summary = self.item.shown_summary
        if summary is None or summary.status != "uncertain":
            return False
        if self.core and self.entry.fragments and not self.model.score:
            # Earlier rules did not say in which core their doubt lay.
            is_in_doubt = summary.not_assessed or summary.rules != RULES_VERSION
            return self.core.needs_review or bool(is_in_doubt)
        return True

    @property
    def tie(self) -> str:
        """Such as "pattern 3 or 4", while a patch's diagnosis is the model's."""
        summary = self.item.shown_summary
        if self.own.diagnosis or not (summary and summary.probabilities):
            return ""
        shares = np.array([*summary.probabilities.values()])
        patterns = name_patterns(shares) if summary.carcinoma == "likely" else ""
        return patterns if " or " in patterns else ""

    @property
    def doubt(self) -> str:
        """In a few words, while the diagnosis is the model's."""
        return self.tie or "uncertain" * (self.is_uncertain and not self.own.diagnosis)

    @property
    def is_tentative(self) -> bool:
        """Its diagnosis is the model's, which cannot tell whether this is carcinoma at all."""
        summary = self.item.shown_summary
        return not self.own.diagnosis and summary is not None and summary.carcinoma == "cannot tell"

    @property
    def why_no_opinion(self) -> str:
        """Of the model's, where it proposes no diagnosis."""
        summary = self.item.shown_summary
        if self.model.diagnosis:
            return ""
        if summary is None:
            return "Held back" if self.item.is_hidden else "Not yet analysed"
        is_assessed = summary.has_opinion and not (self.core and not self.core.label)
        return "Needs review" if is_assessed else NOT_ASSESSED

    @property
    def differences(self) -> Values:
        """The model's values, where the clinician's are others."""
        given = self.model.given
        return self.model.only([n for n, own in self.own.given.items() if given.get(n) != own])

    @property
    def findings(self) -> dict[str, str]:
        """Those assessed. What is absent from a slide is absent from each of its cores."""
        of_slide = {name: ABSENT for name, found in self.item.findings.items() if found == ABSENT}
        answers = of_slide | self.entry.findings
        return {n: answers[n] for n in self.organ.findings if answers.get(n) in (PRESENT, ABSENT)}

    @property
    def contradictions(self) -> list[str]:
        return list(contradictions(self.values))

    def _asked(self, values: Values) -> Iterator[str]:
        yield "diagnosis"
        has_tumour = bool(pattern_of(self.organ, values.diagnosis))
        if self.organ is BLADDER:
            if has_tumour and self.item.is_slide:
                yield from ("nodular_mm2", "infiltrative_mm2", "buds")
            return
        if has_tumour:
            yield "histological_type"
        if (score := values.score) and score.primary != score.secondary:
            yield from ("pattern_4_percent", "pattern_5_percent")[: max(score) - 3]
        if self.item.review.specimen in ("", NEEDLE_BIOPSY):
            yield "tissue_mm"
            yield from ("tumour_mm", "tumour_with_gaps_mm") if has_tumour else ()
            if not self.entry.fragments:
                yield "cores"
                yield from ("positive_cores",) if has_tumour and (values.cores or 1) > 1 else ()


def place_of(item: Item, entry: Entry) -> str:
    numbers = "+".join(map(str, entry.fragments))
    noun = "fragments" if len(entry.fragments) > 1 else "fragment"
    return f"{item.title}, {noun} {numbers}" if numbers else item.title
