"""The forms in which a report is exported. Their libraries are loaded on first use."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from urolens.cases.library import Library
    from urolens.cases.records import Case, Meeting
    from urolens.reports.outline import Report

CASE_FILE_SUFFIX = ".urolens"
MODEL_FILE_SUFFIX = ".urolens-model"


@dataclass(frozen=True)
class Format:
    name: str
    suffix: str
    media_type: str
    renderer: str
    interactive: bool = False

    def render(self, report: "Report") -> bytes:
        render: Callable[[Report], bytes] = resolve_name(self.renderer)
        return render(report)

    def export(self, library: "Library", subject: "Case | Meeting") -> bytes:
        from urolens.reports.cases import report_on

        return self.render(report_on(library, subject, interactive=self.interactive))


DECK = Format(
    "PowerPoint",
    ".pptx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    "urolens.reports.deck.slides:render_deck",
)
PDF = Format("PDF", ".pdf", "application/pdf", "urolens.reports.pdf:render_pdf")
HTML = Format("Web page", ".html", "text/html", "urolens.reports.web:render_html", interactive=True)
FORMATS = {one.suffix: one for one in (DECK, PDF, HTML)}


def file_name(title: str, suffix: str) -> str:
    """A name that is safe in a header and on any file system."""
    words = re.findall(r"[\w+-]+", title)
    return (" ".join(words)[:60].strip() or "UroLens") + suffix
