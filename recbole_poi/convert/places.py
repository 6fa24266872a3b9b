"""Making one row for each place, from a file of places and from the check-ins' own rows."""

import numpy as np
import pandas as pd

from recbole_poi.convert.cells import LISTS
from recbole_poi.convert.headers import CITY
from recbole_poi.convert.own_columns import own_columns_of_the_place
from recbole_poi.convert.user_columns import columns_of_the_user
from recbole_poi.data import columns as col
from recbole_poi.data.privacy import is_home
from recbole_poi.errors import DataError

_POSITION = [col.LATITUDE, col.LONGITUDE]
_DETAILS = [col.NAME, *LISTS, CITY, col.PRIVATE, *_POSITION]


def take_place_columns(
    checkins: pd.DataFrame, notes: list[str], *, check_owner: bool
) -> pd.DataFrame:
    """Remove the columns that describe the place, and return them with a row for each place.

    With `check_owner`, one that turns out to describe the user is dropped.
    """
    names = [name for name in _DETAILS if name in checkins]
    if check_owner and (
        of_the_user := columns_of_the_user(checkins[[col.USER, col.PLACE, *names]])
    ):
        notes.append(
            f"Not used, since they follow the user and not the place: {', '.join(of_the_user)}."
        )
        names = [name for name in names if name not in of_the_user]
    if col.CATEGORIES in names:  # Only one row's categories are kept, but any can mark a home.
        homes = list(filter(is_home, checkins[col.CATEGORIES].cat.categories))
        if homes:
            stated = checkins.get(col.PRIVATE, np.nan)
            checkins[col.PRIVATE] = np.where(checkins[col.CATEGORIES].isin(homes), 1, stated)
            names = list(dict.fromkeys([*names, col.PRIVATE]))
    names += own_columns_of_the_place(checkins)
    rows = checkins[[col.PLACE, *names]]
    for name in checkins.columns.intersection([*_DETAILS, *names]):
        del checkins[name]
    if not names:
        return pd.DataFrame()
    places = _first_values(rows)
    if col.LATITUDE in names:
        places.update(_central_positions(rows))
    places.index = places.index.astype("str")
    return places.astype(dict.fromkeys(places.select_dtypes("category"), "str"))


def make_catalogue(
    listed: pd.DataFrame | None,
    inline: pd.DataFrame,
    visited: pd.Index,
    notes: list[str],
    keep_unvisited: bool,
) -> pd.DataFrame:
    """Return the table of places. A file of places outranks the check-ins, except in `private`."""
    places = pd.DataFrame(index=visited[:0])
    if listed is not None:
        places = _one_row_each(listed, notes)
        _check_overlap(places.index, visited, notes)
        if not keep_unvisited:
            places = places[visited.get_indexer(places.index) >= 0]
    places = places.reindex(places.index.append(visited[places.index.get_indexer(visited) < 0]))
    for name, values in inline.reindex(places.index).items():
        if name not in places:
            places[name] = values
        else:
            places[name] = (
                np.fmax(places[name], values)
                if name == col.PRIVATE
                else places[name].fillna(values)
            )
    places = places.dropna(axis="columns", how="all")
    places = places.fillna(dict.fromkeys([col.NAME, CITY, *LISTS], ""))
    for name in places.columns.intersection(LISTS):
        codes, distinct = pd.factorize(places[name])
        lists = [list(dict.fromkeys(cell.splitlines())) for cell in distinct.tolist()]
        places[name] = pd.Series(lists, dtype=object).to_numpy()[codes]
    return places.rename_axis(col.PLACE).reset_index()


def _first_values(rows: pd.DataFrame) -> pd.DataFrame:
    rules = {name: "max" if name == col.PRIVATE else "first" for name in rows if name != col.PLACE}
    by_place = rows.groupby(col.PLACE, sort=False)
    return by_place.agg(rules) if rules else by_place.first()


def _central_positions(rows: pd.DataFrame) -> pd.DataFrame:
    """Return, for each place with several positions, the one that is nearest to their median.

    A phone's position differs a little at each check-in, and sometimes a lot.
    """
    rows = rows[[col.PLACE, *_POSITION]].dropna()
    positions = rows.groupby(col.PLACE)[_POSITION]
    rows = rows[(positions.transform("min") < positions.transform("max")).any(axis="columns")]
    medians = rows.groupby(col.PLACE)[_POSITION].transform("median")
    rows = rows.assign(gap=((rows[_POSITION] - medians) ** 2).sum(axis="columns").round(12))
    nearest = rows[rows["gap"] == rows.groupby(col.PLACE)["gap"].transform("min")]
    return nearest.sort_values(_POSITION).groupby(col.PLACE)[_POSITION].first()


def _one_row_each(listed: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Join the rows of each place. It gets all their categories and tags, and first values."""
    again = listed[listed[col.PLACE].duplicated(keep=False)]
    if again.empty:
        return listed.set_index(col.PLACE)
    places = _first_values(listed)
    lists = again.columns.intersection(LISTS)
    for name in lists:
        places.update(again.dropna(subset=name).groupby(col.PLACE)[name].agg("\n".join))
    notes.append(
        f"Rows that list a place again, and are joined to its first: {len(listed) - len(places):,}."
    )
    if conflicts := (again.drop(columns=lists).groupby(col.PLACE).nunique() > 1).any(axis=1).sum():
        notes.append(f"Places listed again with other details: {conflicts:,}. The first are used.")
    return places


def _check_overlap(listed: pd.Index, visited: pd.Index, notes: list[str]) -> None:
    unlisted = np.count_nonzero(listed.get_indexer(visited) < 0)
    if len(listed) and unlisted == len(visited):
        raise DataError(
            f"The file of places lists none of the visited places: it has ids such as "
            f"{listed[0]!r}, and the check-ins such as {visited[0]!r}. Check that the two files "
            "belong together and write their ids alike."
        )
    if unlisted:
        notes.append(f"Visited places that the file of places lacks: {unlisted:,}.")
