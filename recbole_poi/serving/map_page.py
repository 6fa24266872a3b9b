"""One self-contained page: a map of a history and of the places recommended for it."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recbole_poi.data import columns as col
from recbole_poi.data.geo import distance_km
from recbole_poi.errors import RequestError
from recbole_poi.files import writing
from recbole_poi.serving.places import Area, PlaceLookup

_MAX_BACKGROUND_PLACES = 5000
_MARK = b'<meta name="generator" content="recbole-poi map">'
_DIGITS = 5  # About a metre.


def write_map(
    file: str | os.PathLike[str],
    table: pd.DataFrame,
    places: PlaceLookup,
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
    from recbole_poi.reports.pages import write_page  # Plotly and Jinja are slow to import.

    path = Path(file).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise RequestError(f"The map is a web page, so its name must end in .html, unlike {path}.")
    if not places.catalogue.has_coordinates:
        raise RequestError("A map needs latitudes and longitudes, and these places have none.")
    with writing(path):
        if path.is_file() and (old := path.read_bytes()) and _MARK not in old:
            raise RequestError(
                f"{path} exists and is not a map. Remove it, or choose another name."
            )
    shapes = map_shapes([places.find(place) for place in table[col.PLACE]], places, visited, area)
    write_page(path, "map.html", title=title, table=table, shapes=shapes, heading=visited_heading)


def map_shapes(
    picked: list[int],
    places: PlaceLookup,
    visited: np.ndarray,
    area: Area | None,
    *,
    name_others: bool = False,
) -> dict[str, Any]:
    """Return what a map draws, as JSON values. A place with no position has None for `at`."""

    def point(place: int, **facts: Any) -> dict[str, Any]:
        position = places.coordinates[place]
        at = None if np.isnan(position).any() else position.tolist()
        return {"at": at, "id": places.catalogue.ids[place], "label": places.label(place), **facts}

    picks = [point(place, rank=rank) for rank, place in enumerate(picked, 1)]
    visits = [point(place, count=n) for place, n in Counter(visited[::-1].tolist()).items()]
    public = np.flatnonzero(places.is_public & ~np.isnan(places.coordinates).any(axis=1))
    others = places.coordinates[public]
    positions = [*(point["at"] for point in picks + visits if point["at"]), *others[:1], (0.0, 0.0)]
    middle = area.centre if area else np.array(positions[0])
    nearest = np.argsort(distance_km(middle, others), kind="stable")[:_MAX_BACKGROUND_PLACES]
    return {
        "middle": middle.tolist(),
        "area": area and {"at": area.centre.tolist(), "km": area.radius_km},
        "picks": picks,
        "visits": visits,
        "others": others[nearest].round(_DIGITS).tolist(),
        "named": [
            [places.catalogue.ids[p], places.label(p)] for p in public[nearest] if name_others
        ],
    }
