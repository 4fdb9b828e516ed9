"""Fill in a report as its page does. A field of these cores is 0.25 mm long."""

from urolens.cases.records import Case
from urolens.cases.signout import editing
from urolens.cases.signout.text import plain_text
from urolens.cases.signout.totals import sign_outs

BENIGN, G33, G34, G44 = (
    "0" * 20,
    "1" * 8 + "0" * 12,
    "1" * 12 + "2" * 4 + "0" * 4,
    "2" * 4 + "0" * 16,
)


class Desk:
    """Fills in a case's report as the page does."""

    def __init__(self, store, case):
        self.store, self.case_id = store, case.id

    @property
    def report(self):
        return sign_outs(self.store.get(Case, self.case_id), self.store.items(self.case_id))[0]

    @property
    def text(self):
        return plain_text([self.report])

    def enter(self, number, **values):
        for name, value in values.items():
            row = self.report.rows[number]
            before = editing.own_values(row).get(name)
            editing.enter(self.store, row.key, name, value, before)

    def confirm(self):
        for row in self.report.rows:
            editing.confirm(self.store, row.key, row.proposed.given)
