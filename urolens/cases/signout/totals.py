"""A case's report on one organ, and the totals that follow from its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from urolens.cases.records import Case, Item
from urolens.cases.signout.entries import (
    Entry,
    rank,
    score_of,
)
from urolens.cases.signout.row import Row
from urolens.cases.signout.rows import rows_of
from urolens.cases.signout.sums import Part, Totals, add_up
from urolens.pipeline.organs import ORGANS, Organ
from urolens.pipeline.prostate.gleason import PATTERN_NUMBERS, Score


@dataclass(frozen=True)
class SignOut:
    case: Case
    organ: Organ
    items: Sequence[Item]

    @cached_property
    def rows(self) -> list[Row]:
        return rows_of(self.items)

    @cached_property
    def reported(self) -> list[Row]:
        return [row for row in self.rows if row.role != "omitted"]

    @cached_property
    def totals(self) -> Totals:
        """From the clinician's values, and the model's where they have given none."""
        return add_up(self.organ, [Part(row, row.values) for row in self.reported])

    @cached_property
    def own_totals(self) -> Totals:
        return add_up(self.organ, [Part(row, row.own) for row in self.reported])

    @cached_property
    def unentered(self) -> "SignOut":
        """The model's, on the same sites: with corrections to the map, and without what is held."""
        return replace(self, items=list(map(_with_sites_alone, self.items)))

    @property
    def model_totals(self) -> Totals:
        return self.unentered.totals

    @cached_property
    def uncorrected_totals(self) -> Totals:
        """The model's alone."""
        return self._with(corrected=None).model_totals

    @property
    def held_back(self) -> "SignOut":
        """The same with nothing of the model's, for a room that is to read first."""
        return self._with(held_back=True)

    @property
    def own_overall(self) -> Score | None:
        """The overall score that the clinician gave in place of the calculated one."""
        return score_of(self.case.overall_score) if self.totals.pattern in PATTERN_NUMBERS else None

    @property
    def has_own_diagnosis(self) -> bool:
        return any(row.own.diagnosis for row in self.reported)

    @property
    def is_confirmed(self) -> bool:
        """All of it is the clinician's, and it holds together."""
        rows = self.reported
        return bool(rows) and all(row.is_confirmed and not row.contradictions for row in rows)

    @property
    def needs_review(self) -> bool:
        """A row still rests on a doubtful opinion of the model's."""
        return any(row.is_uncertain and not row.own.diagnosis for row in self.reported)

    @property
    def severity(self) -> tuple[int, ...]:
        return rank(self.organ, self.totals.worst)

    @property
    def colour(self) -> str:
        """Of the highest pattern, or of its absence where nothing is left open."""
        totals = self.totals
        is_clear = totals.worst == self.organ.classes[0] and not totals.unread
        key = totals.pattern or (totals.worst if is_clear else "")
        return key and self.organ.labels[key].colour

    def _with(self, **changes: object) -> "SignOut":
        return replace(self, items=[item.model_copy(update=changes) for item in self.items])


def sign_outs(case: Case, items: Sequence[Item]) -> list[SignOut]:
    """One for each organ of the case."""
    keys = dict.fromkeys(item.organ_key for item in items)
    return [SignOut(case, ORGANS[k], [one for one in items if one.organ_key == k]) for k in keys]


def _with_sites_alone(item: Item) -> Item:
    kept = {"fragments", "fragment_count", "site", "role"}
    entries = [Entry(**entry.model_dump(include=kept)) for entry in item.entries]
    blank = {"reported_by": "", "own_opinion": "", "findings": {}}
    return item.model_copy(update=blank | {"entries": [e for e in entries if not e.is_blank]})
