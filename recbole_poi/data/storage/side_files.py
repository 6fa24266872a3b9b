"""The atomic files that only RecBole's own data sets have: `.user`, `.kg` and `.link`."""

from pathlib import Path

import pandas as pd

from recbole_poi.data import columns as col
from recbole_poi.data.storage.atomic import FileSettings, read_atomic
from recbole_poi.errors import DataError


def with_user_columns(checkins: pd.DataFrame, folder: Path, settings: FileSettings) -> pd.DataFrame:
    """Copy the fields that `load_col` names in NAME.user to each of the user's check-ins.

    As in RecBole, the check-ins of a user who is not in that file are dropped.
    """
    if "user" not in (settings.load_col or ()):
        return checkins
    users = _read(folder, "user", [col.USER], settings).drop_duplicates(col.USER)
    return checkins.merge(users, on=col.USER, suffixes=("", "_of_user"))


def read_graph(folder: Path, settings: FileSettings, *, escaped: bool) -> pd.DataFrame | None:
    """Return the edges of NAME.kg, in which an entity that NAME.link names is its place."""
    if not (settings.loads("kg") and (folder / f"{folder.name}.kg").exists()):
        return None
    edges = _read(folder, "kg", [col.HEAD, col.RELATION, col.TAIL], settings, escaped=escaped)
    links = _read(folder, "link", [col.PLACE, col.ENTITY], settings, escaped=escaped).astype("str")
    places = col.PLACE_PREFIX + links.drop_duplicates(col.ENTITY).set_index(col.ENTITY)[col.PLACE]
    edges = edges[[col.HEAD, col.RELATION, col.TAIL]].astype("str")
    for end in (col.HEAD, col.TAIL):
        edges[end] = edges[end].map(places).fillna(col.ENTITY_PREFIX + edges[end])
    return edges


def _read(
    folder: Path, suffix: str, names: list[str], settings: FileSettings, *, escaped: bool = False
) -> pd.DataFrame:
    path = folder / f"{folder.name}.{suffix}"
    if not path.exists():
        raise DataError(f"There is no {path}. Add it, or give a load_col that does without it.")
    return read_atomic(path, dict.fromkeys(names, "token"), settings, escaped=escaped)
