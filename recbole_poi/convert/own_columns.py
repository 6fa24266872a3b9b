"""The further columns that `--keep` stores: what they describe, and their types."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_poi.convert.cells import MISSING, TRUTH_OF
from recbole_poi.convert.headers import OUR_COLUMNS
from recbole_poi.data import columns as col

_MIN_SHARED_VISITS = 3
# Not a code such as 02134, and not so long that a float would lose digits.
_QUANTITY = r"[+-]?(0|[1-9]\d{0,14})?(\.\d+)?([eE][+-]?\d{1,2})?"


def own_columns_of_the_place(checkins: pd.DataFrame) -> list[str]:
    """Return the check-ins' kept columns that have one value for each place, as a price has."""
    names = []
    for name in _own(checkins):
        rows = checkins[[col.USER, col.PLACE, name]].dropna().drop_duplicates()
        n_places = rows[col.PLACE].nunique()
        is_constant = len(rows[[col.PLACE, name]].drop_duplicates()) == n_places
        if is_constant and rows[name].nunique() > 1 and len(rows) - n_places >= _MIN_SHARED_VISITS:
            names.append(name)
    return names


def with_typed_columns(table: pd.DataFrame, as_text: Collection[str] = ()) -> pd.DataFrame:
    """Make each kept column floats if it holds only numbers or truth values, and else text."""
    for name in [*_own(table), *table.columns.intersection([col.TRAJECTORY])]:
        codes, distinct = pd.factorize(table[name])
        values = pd.Series([*distinct, ""], dtype="str")  # A missing value has the code -1.
        is_text = name == col.TRAJECTORY or name in as_text
        words = values.str.lower()
        is_missing = words.isin(MISSING.to_pylist())
        is_quantity = values.str.fullmatch(_QUANTITY) & values.str.contains(r"^[+-]?\.?\d")
        if not is_text and (is_missing | words.isin(TRUTH_OF)).all():
            table[name] = words.map(TRUTH_OF).to_numpy(np.float64)[codes]
        elif not is_text and (is_missing | is_quantity).all():
            table[name] = (
                pa.array(values.mask(is_missing)).cast(pa.float64()).to_numpy(False)[codes]
            )
        else:
            table[name] = values.array.take(codes)
    return table


def _own(table: pd.DataFrame) -> list[str]:
    return [name for name in table if name not in OUR_COLUMNS and name not in col.RESERVED]
