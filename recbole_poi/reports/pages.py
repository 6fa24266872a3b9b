"""Self-contained HTML pages with Plotly charts."""

import html
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from recbole_poi.files import write_text

_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6a3d9a", "#555555", "#8c564b", "#a6a600", "#e7298a", "#1b7f79"),
)
_DASHES = ("solid", "dash", "dot")
_SYMBOLS = ("circle", "square", "diamond")


@dataclass(frozen=True)
class Chart:
    """One plot: its caption, and Plotly's traces and layout."""

    title: str
    traces: list[dict[str, Any]]
    layout: dict[str, Any]


def chart_text(value: object) -> str:
    """Return text that Plotly shows as written. It reads tags and entities, as HTML does."""
    return html.escape(str(value), quote=False)


def axis(title: str, **options: Any) -> dict[str, Any]:
    """Return a titled axis."""
    plain = {"automargin": True, "zeroline": False, "minorloglabels": "complete"}
    return {"title": {"text": chart_text(title)}, **plain, **options}


def series(name: str, number: int, **values: Any) -> dict[str, Any]:
    """Return a trace in the style that its number has in every chart."""
    lap, colour = divmod(number, len(_COLOURS))
    return {
        "name": chart_text(name),
        "mode": "lines+markers",
        "line": {"color": _COLOURS[colour], "dash": _DASHES[lap % len(_DASHES)], "width": 2},
        "marker": {"color": _COLOURS[colour], "symbol": _SYMBOLS[lap % len(_SYMBOLS)], "size": 8},
        **values,
    }


def write_page(file: Path, template: str, **content: Any) -> None:
    """Write a page with Plotly inside."""
    write_text(file, render(template, plotly=get_plotlyjs(), **content))


def render(template: str, **content: Any) -> str:
    """Fill a template, with every value escaped."""
    templates = Environment(
        loader=PackageLoader("recbole_poi.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(**content)
