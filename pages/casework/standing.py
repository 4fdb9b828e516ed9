"""Where an image stands, in a few words. Nothing here tells an opinion that is held back."""

from html import escape

from urolens.cases.records import Item
from urolens.pages.widgets.summary import colour_of, status_html, swatch_html
from urolens.pipeline.summary import percent

WAITING = {"queued": "Opening…", "waiting": "Waiting its turn…", "stopped": "Stopped"}


def standing(item: Item) -> str:
    if item.stage == "running":
        return f"Analysing: {item.progress.done / max(item.progress.total, 1):.0%}"
    if item.stage in WAITING:
        return WAITING[item.stage]
    if item.needs_scale:
        return "Needs its scale"
    summary = item.shown_summary
    if summary is None:
        return "Read; the model’s is held back" if item.own_opinion else "Awaits your reading"
    return summary.headline


def standing_html(item: Item) -> str:
    words, summary = escape(standing(item)), item.shown_summary
    if summary is None or item.needs_scale:
        return f'<p class="ul-standing"><span class="ul-small">{words}</span></p>'
    swatch = swatch_html(colour_of(item.organ, summary)) if summary.pattern else ""
    share = summary.probabilities.get(summary.pattern)
    note = f"Probability {escape(percent(share))}" if share else ""
    note = "With your corrections" if item.is_corrected else note
    return (
        f'<p class="ul-standing"><b>{swatch}{words}</b>{status_html(summary)}'
        f'<span class="ul-small">{note}</span></p>'
    )


def doubt(item: Item) -> tuple[int, float]:
    """Higher needs a look sooner: what has no result, then the uncertain, then the least sure."""
    summary = item.shown_summary
    if summary is None:
        return -1, 0.0
    probability = summary.probabilities.get(summary.pattern, 1.0)
    return {"graded": 0, "uncertain": 1}.get(summary.status, 2), -probability
