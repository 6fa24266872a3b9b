"""Finding columns that describe the user, though their headings suggest the place."""

import pandas as pd

from recbole_poi.data import columns as col

_ROWS_EXAMINED = 200_000
_POSITION = [col.LATITUDE, col.LONGITUDE]


def columns_of_the_user(rows: pd.DataFrame) -> list[str]:
    """Return the columns whose value stays the same for a user more often than for a place.

    Args:
        rows: The user and the place of each check-in, and the place's details as that row has them.
    """
    pairs = rows.head(_ROWS_EXAMINED).drop_duplicates([col.USER, col.PLACE])
    texts = pairs.columns.difference([col.USER, col.PLACE, col.PRIVATE, *_POSITION])
    details = [[name] for name in texts]
    if col.LATITUDE in pairs:
        details.append(_POSITION)
    return [name for names in details if _follows_user(pairs, names) for name in names]


def _follows_user(pairs: pd.DataFrame, names: list[str]) -> bool:
    for_user, for_place = (_repeats(pairs, names, key) for key in (col.USER, col.PLACE))
    if for_user.empty:  # Nobody has two places, but each visitor brings another name.
        return names == [col.NAME] and len(for_place) >= 3 and for_place.mean() < 0.5
    if for_place.empty:  # Someone's places can share a category, but hardly a name or a position.
        return names in ([col.NAME], _POSITION) and for_user.mean() > 0.9
    return for_user.mean() > max(0.5, for_place.mean() + 0.2)


def _repeats(pairs: pd.DataFrame, names: list[str], key: str) -> pd.Series:
    """Return, for each row after a key's first, whether it has the values of the row before."""
    known = pairs.dropna(subset=names)
    previous = known.groupby(key)[names].shift().dropna()
    return (known.loc[previous.index, names] == previous).all(axis="columns")
