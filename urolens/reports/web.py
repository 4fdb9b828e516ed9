"""A report as one HTML file that needs no server and no network."""

import base64
import json

from jinja2 import Environment, PackageLoader, StrictUndefined

from urolens.reports.outline import Picture, Report


def render_html(report: Report) -> bytes:
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["data_url"] = _data_url
    sections = [section for chapter in report.chapters for section in chapter.sections]
    has_trees = any(picture.trees for section in sections for picture in section.pictures)
    page = templates.get_template("report.html")
    return page.render(report=report, plotly=_plotly() if has_trees else None).encode()


def _data_url(picture: Picture) -> str:
    kind = "png" if picture.content.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(picture.content).decode()}"


def _plotly() -> dict[str, str]:
    """The library weighs megabytes, so it comes along only where there is a tree to draw."""
    from plotly.offline import get_plotlyjs

    from urolens.figures.mst import PLOT_CONFIG

    # The wheel must scroll the page past a figure, so zooming is left to the buttons and a drag.
    config = PLOT_CONFIG | {"responsive": True, "scrollZoom": False, "displayModeBar": True}
    return {"library": get_plotlyjs(), "config": json.dumps(config)}
