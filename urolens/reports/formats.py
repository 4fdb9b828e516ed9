"""The forms in which a report is exported. Their libraries are loaded on first use."""

import re
from collections.abc import Callable
from dataclasses import dataclass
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
    render: Callable[["Report"], bytes]
    interactive: bool = False

    def export(self, library: "Library", subject: "Case | Meeting") -> bytes:
        from urolens.reports.cases import report_on

        return self.render(report_on(library, subject, interactive=self.interactive))


def _deck(report: "Report") -> bytes:
    from urolens.reports.deck.slides import render_deck

    return render_deck(report)


def _pdf(report: "Report") -> bytes:
    from urolens.reports.pdf import render_pdf

    return render_pdf(report)


def _html(report: "Report") -> bytes:
    from urolens.reports.web import render_html

    return render_html(report)


DECK = Format(
    "PowerPoint",
    ".pptx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    _deck,
)
PDF = Format("PDF", ".pdf", "application/pdf", _pdf)
HTML = Format("Web page", ".html", "text/html", _html, interactive=True)
FORMATS = {one.suffix: one for one in (DECK, PDF, HTML)}


def file_name(title: str, suffix: str) -> str:
    """A name that is safe in a header and on any file system."""
    words = re.findall(r"[\w+-]+", title)
    return (" ".join(words)[:60].strip() or "UroLens") + suffix
