"""Joining new check-ins and places to a run's own tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from recbole_poi.artifacts.run_folder import TrainedRun
from recbole_poi.convert.additions import AdditionReader
from recbole_poi.data import columns as col
from recbole_poi.data.store import with_every_place
from recbole_poi.data.tables import own_columns
from recbole_poi.data.visits import DAY
from recbole_poi.errors import DataError

_IDS_AS_TEXT = {col.USER: "str", col.PLACE: "str"}
_LISTS = (col.CATEGORIES, col.TAGS)


def with_additions(
    run: TrainedRun, checkins: Any, places: Any, options: Mapping[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the run's check-ins and places, with those of two DataFrames or files."""
    rows, catalogue = run.data.checkins().astype(_IDS_AS_TEXT), run.data.training.places.table
    as_text = [
        name for t in (rows, catalogue) for name in own_columns(t) if t[name].dtype.kind != "f"
    ]
    reader = AdditionReader(run.result.manifest, options, as_text)
    if (listed := reader.places(places)) is not None:
        catalogue = _with_places(catalogue, listed.assign(**{col.CLOSED: 0.0}))

    has_zones = col.TIME in rows and rows[col.UTC_OFFSET].any()
    new = reader.checkins(checkins, catalogue if has_zones else None)
    if new is None:
        return rows, catalogue
    added, inline = new.checkins.astype(_IDS_AS_TEXT), new.places
    is_known = inline[col.PLACE].isin(catalogue[col.PLACE])
    if reader.selected_places:  # Other places are those that the conversion left out.
        added, inline = added[added[col.PLACE].isin(catalogue[col.PLACE])], inline[is_known]
    else:
        catalogue = _with_places(catalogue, inline[~is_known])
    if col.PRIVATE in inline:
        catalogue = _with_places(
            catalogue, inline.loc[inline[col.PRIVATE] > 0, [col.PLACE, col.PRIVATE]]
        )
    if col.TIME in rows:
        added = _new_in_time(added, rows, has_zones=has_zones)
    return _joined(rows, added), catalogue


def _new_in_time(added: pd.DataFrame, rows: pd.DataFrame, *, has_zones: bool) -> pd.DataFrame:
    """Put new rows on the run's clock, and drop those that it has. Mere dates may repeat."""
    if col.TIME not in added:
        raise DataError("The run's check-ins have times, so the new ones need a timestamp too.")
    local_time = added[col.TIME] + 60 * added[col.UTC_OFFSET].astype(np.int64)
    if not has_zones:  # The run's times stand for local time.
        added = added.assign(**{col.TIME: local_time, col.UTC_OFFSET: 0})
    old, new = (
        pd.MultiIndex.from_frame(own[[col.USER, col.PLACE, col.TIME]]) for own in (rows, added)
    )
    return added[~new.isin(old) | (local_time % DAY == 0)]


def _joined(rows: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    for name in own_columns(rows):
        _require_numbers(rows[name], added.get(name))
    joined = pd.concat([rows, added[added.columns.intersection(rows.columns)]], ignore_index=True)
    texts = list(joined.select_dtypes(["str", "object", "category"]))
    texts += [col.TRAJECTORY] * (col.TRAJECTORY in joined)
    return joined.astype(dict.fromkeys(texts, "str")).fillna(dict.fromkeys(texts, ""))


def _with_places(catalogue: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """Add the new places, and overwrite what is said of the known ones."""
    table = with_every_place(catalogue, listed[col.PLACE]).set_index(col.PLACE)
    for name, values in listed.set_index(col.PLACE).items():
        blank: Any
        if name in _LISTS:
            given, blank = values[values.map(len) > 0], [[] for _ in table.index]
        else:
            given, blank = (
                values[values.notna() & (values != "")],
                np.nan if values.dtype.kind == "f" else "",
            )
        if given.empty:
            continue
        if name not in table:
            table[name] = blank
        _require_numbers(table[name], given)
        is_given = table.index.isin(given.index)
        table[name] = (
            given.reindex(table.index).where(is_given, table[name]).astype(table[name].dtype)
        )
    return table.reset_index()


def _require_numbers(known: pd.Series, given: pd.Series | None) -> None:
    if given is not None and known.dtype.kind == "f" and given.dtype.kind != "f":
        raise DataError(
            f"{known.name} holds numbers, but some of its new values are text. Mend them."
        )
