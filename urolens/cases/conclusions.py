"""What each meeting decided on a case."""

from datetime import UTC, date, datetime

from urolens.cases.records import Case, Conclusion, Meeting
from urolens.cases.store import NotFoundError, Store

UNKNOWN_OCCASION = "unknown"
"""Release 0.2.0 kept one conclusion a case, with no word of which meeting had reached it."""


def occasion_of(meeting: Meeting | None) -> str:
    """The key of `Case.conclusions`. A case that is presented by itself has one for each day."""
    return meeting.id if meeting else date.today().isoformat()


def conclusion_text(case: Case, occasion: str) -> str:
    return case.conclusions[occasion].text if occasion in case.conclusions else ""


def conclusions_for(case: Case, meeting: Meeting | None) -> list[Conclusion]:
    """For a meeting's papers: its own, and any that may be its own. For the case's: all."""
    return [
        conclusion
        for occasion, conclusion in case.conclusions.items()
        if conclusion.text.strip() and (not meeting or occasion in (meeting.id, UNKNOWN_OCCASION))
    ]


def record_conclusion(store: Store, case_id: str, occasion: str, text: str) -> None:
    """It keeps the day on which it was first recorded, and notes a change on a later one."""
    now = datetime.now(UTC)
    with store.editing(Case, case_id) as case:
        if conclusion := case.conclusions.get(occasion):
            conclusion.text, conclusion.changed = text, now
        else:
            title = _meeting_title(store, occasion)
            case.conclusions[occasion] = Conclusion(text=text, meeting_title=title, recorded=now)


def rename_meeting(store: Store, meeting_id: str, title: str) -> None:
    """A conclusion carries the title, so that it outlives its meeting and travels with its case."""
    with store.editing(Meeting, meeting_id) as meeting:
        meeting.title = title
        for case_id in meeting.case_ids:
            with store.editing(Case, case_id) as case:
                if conclusion := case.conclusions.get(meeting_id):
                    conclusion.meeting_title = title


def _meeting_title(store: Store, occasion: str) -> str:
    try:
        return store.get(Meeting, occasion).title
    except NotFoundError:
        return ""
