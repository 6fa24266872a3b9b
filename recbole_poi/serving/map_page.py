"""One self-contained page: a map of a history and of the places recommended for it."""

import base64
import hashlib
import json
import math
import os
from html import escape
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import pandas as pd

from recbole_poi.data import columns as col
from recbole_poi.data.geo import distance_km
from recbole_poi.errors import UserError
from recbole_poi.files import write_text, writing
from recbole_poi.serving.places import Area, Places, label

_ASSETS = Path(__file__).parent / "page"
_MOST_BACKGROUND_PLACES = 5000
_MARK = b'<meta name="generator" content="recbole-poi map">'
_DIGITS = 5  # About a metre.


def write_map(
    file: str | os.PathLike[str],
    table: pd.DataFrame,
    places: Places,
    *,
    title: str,
    visited: np.ndarray,
    area: Area | None,
    visited_heading: str = "Visited",
) -> None:
    """Write the page. It fetches nothing until its reader asks for the street map.

    Args:
        file: Where to write. It ends in `.html`. Only an earlier map is replaced.
        table: One person's recommendations.
        places: The catalogue, whose public places are the map's background.
        title: The page's heading.
        visited: The place index of each visit, oldest first.
        area: What the recommendations were limited to.
        visited_heading: What the page calls `visited`.
    """
    path = Path(file).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The map is a web page, so its name must end in .html, unlike {path}.")
    if not places.catalogue.has_coordinates:
        raise UserError("A map needs latitudes and longitudes, and these places have none.")
    counts = pd.Series(visited[::-1]).value_counts(sort=False)
    history = [
        (place, places.label(place), f" ({count:,} visits)" * (count > 1))
        for place, count in counts.items()
    ]
    script = (_ASSETS / "map.js").read_text("utf-8")
    page = Template((_ASSETS / "map.html").read_text("utf-8")).substitute(
        title=escape(title),
        notes="".join(f"<p>{escape(note)}</p>" for note in _notes(table, area)),
        picks="\n".join(_list_entry(row) for row in table.to_dict("records")),
        visited_heading=escape(visited_heading),
        visited_hidden="" if history else "hidden",
        visited="\n".join(f"<li>{escape(name + times)}</li>" for _, name, times in history),
        # In a script element, only "<" can end the data early.
        data=json.dumps(_shapes(table, places, history, area)).replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with writing(path):
        if path.is_file() and (old := path.read_bytes()) and _MARK not in old:
            raise UserError(f"{path} exists and is not a map. Remove it, or choose another name.")
    write_text(path, page)


def _notes(table: pd.DataFrame, area: Area | None) -> list[str]:
    lines = ["No place qualifies." if table.empty else f"Ranked by: {table['source'].iloc[0]}."]
    if area and area.radius_km:
        latitude, longitude = area.centre
        lines[0] += f" Within {area.radius_km:g} km of {latitude:.4f}, {longitude:.4f}."
    return lines + table.attrs["notes"]


def _list_entry(row: dict[str, Any]) -> str:
    facts = [", ".join(row[col.CATEGORIES])]
    if math.isnan(row[col.LATITUDE]):
        facts.append("position unknown")
    elif not math.isnan(row["distance_km"]):
        facts.append(f"{row['distance_km']:,.1f}\N{NO-BREAK SPACE}km away")
    reasons = "".join(f'<p class="reason">{escape(reason)}</p>' for reason in row["reasons"])
    return (
        f'<li id="pick-{row["rank"]}" tabindex="0"><span class="rank">{row["rank"]}</span><div>'
        f"<h3>{escape(label(row[col.PLACE], row[col.NAME]))}</h3>"
        f'<p class="facts">{escape(" · ".join(filter(None, facts)))}</p>{reasons}</div></li>'
    )


def _shapes(
    table: pd.DataFrame, places: Places, history: list[tuple[int, str, str]], area: Area | None
) -> dict[str, Any]:
    """Return what the script draws. A place with no position is only listed."""
    placed = table.dropna(subset=[col.LATITUDE, col.LONGITUDE])
    picks = [
        {
            "at": [row[col.LATITUDE], row[col.LONGITUDE]],
            "rank": row["rank"],
            "label": label(row[col.PLACE], row[col.NAME]),
        }
        for row in placed.to_dict("records")
    ]
    known = ~np.isnan(places.coordinates).any(axis=1)
    visits = [
        {"at": places.coordinates[place].tolist(), "label": name, "times": times}
        for place, name, times in history
        if known[place]
    ]
    others = places.coordinates[known & ~places.is_private]
    positions = [*(point["at"] for point in picks + visits), *others[:1], (0.0, 0.0)]
    middle = area.centre if area else np.array(positions[0])
    nearest = np.argsort(distance_km(middle, others), kind="stable")[:_MOST_BACKGROUND_PLACES]
    return {
        "middle": middle.tolist(),
        "area": area and {"at": area.centre.tolist(), "km": area.radius_km},
        "picks": picks,
        "visits": visits,
        "others": others[nearest].round(_DIGITS).tolist(),
    }
