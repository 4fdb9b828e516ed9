"""Pick the cases of a meeting."""

from collections import Counter
from collections.abc import Collection

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case

MEETINGS_PAGE = "meetings.py"
MAX_TITLE_LENGTH = 80


def choose_cases(label: str, *, key: str, without: Collection[str] = ()) -> list[str]:
    """Their ids, in the order in which they were picked. The newest are offered first."""
    cases = [case for case in workspace.current().store.newest(Case) if case.id not in without]
    names = {case.id: f"{case.alias} · {case.created.astimezone():%d %b %Y}" for case in cases}
    # Streamlit tells options apart by their labels, and two cases may share an alias.
    uses = Counter(names.values())
    return st.multiselect(
        label,
        list(names),
        format_func=lambda one: names[one] + (f" · {one[:6]}" if uses[names[one]] > 1 else ""),
        placeholder="Choose, or type an alias" if cases else "There is no case to add",
        key=key,
    )
