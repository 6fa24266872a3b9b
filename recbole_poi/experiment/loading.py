"""Reading and splitting a data set as RecBole's data settings ask."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from recbole_poi.data import columns as col
from recbole_poi.data.activity import active_rows
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.split import SplitRule
from recbole_poi.data.store import read_dataset
from recbole_poi.data.synthetic import DEMO, ensure_demo
from recbole_poi.data.tables import Tables
from recbole_poi.dataset import Dataset
from recbole_poi.errors import DataError, SettingsError, did_you_mean

_FIELDS = {
    "USER_ID_FIELD": col.USER,
    "ITEM_ID_FIELD": col.PLACE,
    "RATING_FIELD": col.RATING,
    "TIME_FIELD": col.TIME,
}
_INTERVALS = ("user_inter_num_interval", "item_inter_num_interval")
_INTERVAL = re.compile(r"([\[(])([^,]+),([^,]+)([\])])")
_LEAVE_ONE_OUT = {"valid_and_test": (1, 1), "valid_only": (1, 0), "test_only": (0, 1)}


def load_data(
    settings: Mapping[str, Any], dataset: str | Dataset | None = None, *, with_text: bool
) -> SplitData:
    """Filter, index and split a `Dataset`, or else the stored data set that the settings name."""
    rule = _split_rule(settings["eval_args"] or {})
    files = settings["benchmark_filename"]
    fields = {ours: settings[key] for key, ours in _FIELDS.items() if settings[key] != ours}
    if files and rule:
        raise SettingsError("benchmark_filename and eval_args each give a split. Keep one of them.")
    if isinstance(dataset, Dataset):
        if files or fields:
            raise SettingsError(
                "A Dataset has no files, so it takes no benchmark_filename or field."
            )
        tables = dataset.tables
    else:
        folder = Path(settings["data_path"]).expanduser() / settings["dataset"]
        if settings["dataset"] == DEMO:
            ensure_demo(folder)
        tables = read_dataset(folder, with_text=with_text, fields=fields, benchmark_filename=files)
    if (settings["eval_args"] or {}).get("order") == "TO" and col.TIME not in tables.checkins:
        raise SettingsError(
            "eval_args orders by time, but the data has no timestamp. Use order: RO."
        )
    return SplitData.from_tables(_filtered(tables, settings), rule)


def _filtered(tables: Tables, settings: Mapping[str, Any]) -> Tables:
    if not any(settings[name] for name in _INTERVALS):
        return tables
    per_user, per_place = (_interval(name, settings[name]) for name in _INTERVALS)
    users, places = (pd.factorize(tables.checkins[name])[0] for name in (col.USER, col.PLACE))
    checkins = tables.checkins[active_rows(users, places, per_user=per_user, per_place=per_place)]
    if checkins.empty:
        raise DataError(f"No check-in is left by {' and '.join(_INTERVALS)}. Widen them.")
    listed = tables.places[col.PLACE]
    never_visited = ~listed.isin(tables.checkins[col.PLACE].unique())
    kept = listed.isin(checkins[col.PLACE].unique()) | (never_visited & (per_place[0] <= 0))
    return replace(tables, checkins=checkins, places=tables.places[kept])


def _interval(name: str, text: str | None) -> tuple[float, float]:
    """Return the closed ends of an interval of counts, such as `[5,inf)`."""
    if not text:
        return 0, math.inf
    with suppress(ValueError):
        if match := _INTERVAL.fullmatch(text.strip()):
            low = float(match[2])
            high = float(match[3])
            return (
                low if match[1] == "[" else math.nextafter(low, math.inf),
                high if match[4] == "]" else math.nextafter(high, -math.inf),
            )
    raise SettingsError(f"{name} must be one interval, such as [5,inf), not {text!r}.")


def _split_rule(eval_args: Mapping[str, Any]) -> SplitRule | None:
    keys = ("split", "order", "group_by", "mode")
    for key in eval_args.keys() - keys:
        hint = did_you_mean(key, keys) or f" It takes {', '.join(keys)}."
        raise SettingsError(f"eval_args has no key {key!r}.{hint}")
    mode = eval_args.get("mode", "full")
    if any(value != "full" for value in (mode.values() if isinstance(mode, dict) else [mode])):
        raise SettingsError("The mode of eval_args must be full: every place is always ranked.")
    if not eval_args.keys() - {"mode"}:
        return None
    order, group = eval_args.get("order", "TO"), eval_args.get("group_by", "user")
    if order not in ("TO", "RO") or group not in ("user", None):
        raise SettingsError("In eval_args, order is TO or RO, and group_by is user or none.")
    split = eval_args.get("split")
    valid, test = (SplitRule.valid, SplitRule.test) if split is None else _shares(split)
    leave_one_out = split is not None and "LS" in split
    if leave_one_out and group is None:
        raise SettingsError(
            "The split LS of eval_args holds out rows of each user. Remove group_by."
        )
    return SplitRule(valid, test, leave_one_out, order == "TO", group == "user")


def _shares(split: Any) -> tuple[float, float]:
    match split:
        case {"LS": str(which), **rest} if which in _LEAVE_ONE_OUT and not rest:
            return _LEAVE_ONE_OUT[which]
        case {"RS": [_, _, _] as ratios, **rest} if not rest:
            if all(isinstance(r, int | float) and r >= 0 for r in ratios) and ratios[0] > 0:
                return ratios[1] / sum(ratios), ratios[2] / sum(ratios)
    raise SettingsError(
        f"The split of eval_args cannot be {split}. "
        "Give {RS: [0.7, 0.1, 0.2]} or {LS: valid_and_test}."
    )
