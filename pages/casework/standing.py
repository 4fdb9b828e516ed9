"""Where an image stands, in a few words. Nothing here tells an opinion that is held back."""

from html import escape

from urolens.cases.records import Item
from urolens.pages.widgets.summary import colour_of, status_html, swatch_html
from urolens.pipeline.summary import Summary, percent

WAITING = {"queued": "Opening…", "waiting": "Waiting its turn…", "stopped": "Stopped"}


def standing(item: Item) -> str:
    if item.stage == "running":
        return f"Analysing: {item.progress.done / max(item.progress.total, 1):.0%}"
    if item.stage in WAITING:
        return WAITING[item.stage]
    if item.needs_scale:
        return "Needs its scale"
    summary = item.shown_summary
    return summary.headline if summary else "Awaits your reading"


def standing_html(item: Item) -> str:
    words, summary = escape(standing(item)), item.shown_summary
    if summary is None or item.needs_scale:
        return f'<p class="ul-standing"><span class="ul-small">{words}</span></p>'
    swatch = swatch_html(colour_of(item.organ, summary)) if summary.pattern else ""
    share = summary.probabilities.get(summary.pattern)
    probability = f"Probability {escape(percent(share))}" if share else ""
    return (
        f'<p class="ul-standing"><b>{swatch}{words}</b>{status_html(summary)}'
        f'<span class="ul-small">{probability}</span></p>'
    )


def severity(item: Item) -> tuple[int, int, float]:
    """Higher is worse: by pattern, then by score, as 4+3 is to 3+4, then the surer."""
    summary = item.shown_summary
    if not (summary and summary.pattern):
        return -1, -1, 0.0
    scores = list(item.organ.opinions("slide"))
    score = scores.index(summary.label) if summary.label in scores else -1
    return item.organ.classes.index(summary.pattern), score, _confidence(summary)


def doubt(item: Item) -> tuple[int, float]:
    """Higher needs a look sooner: what has no result, then the uncertain, then the least sure."""
    summary = item.shown_summary
    if summary is None:
        return -1, 0.0
    return {"graded": 0, "uncertain": 1}.get(summary.status, 2), -_confidence(summary)


def _confidence(summary: Summary) -> float:
    return summary.probabilities.get(summary.pattern, 1.0)
