"""Reading and splitting a data set as RecBole's data settings ask."""

import math
from collections.abc import Mapping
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
from recbole_poi.errors import UserError, did_you_mean
from recbole_poi.settings import parse_interval

_FIELDS = {
    "USER_ID_FIELD": col.USER,
    "ITEM_ID_FIELD": col.PLACE,
    "RATING_FIELD": col.RATING,
    "TIME_FIELD": col.TIME,
}
_INTERVALS = ("user_inter_num_interval", "item_inter_num_interval")
# Runs that agree on these settings have the same rows and the same split.
DATA_SETTINGS = ("dataset", "data_path", "eval_args", "benchmark_filename", *_INTERVALS, *_FIELDS)
_LEAVE_ONE_OUT = {"valid_and_test": (1, 1), "valid_only": (1, 0), "test_only": (0, 1)}


def dataset_folder(settings: Mapping[str, Any]) -> Path:
    """Return the folder of the data set that the settings name."""
    return Path(settings["data_path"]).expanduser() / settings["dataset"]


def load_data(settings: Mapping[str, Any], *, with_text: bool) -> SplitData:
    """Read, filter, index and split a data set."""
    rule = _split_rule(settings["eval_args"] or {})
    files = settings["benchmark_filename"]
    if files and rule:
        raise UserError("benchmark_filename and eval_args each give a split. Keep one of them.")
    if settings["dataset"] == DEMO:
        ensure_demo(dataset_folder(settings))
    tables = read_dataset(
        dataset_folder(settings),
        with_text=with_text,
        fields={ours: settings[key] for key, ours in _FIELDS.items() if settings[key] != ours},
        benchmark_filename=files,
    )
    if (settings["eval_args"] or {}).get("order") == "TO" and col.TIME not in tables.checkins:
        raise UserError("eval_args orders by time, but the data has no timestamp. Use order: RO.")
    return SplitData.from_tables(_filtered(tables, settings), rule)


def _filtered(tables: Tables, settings: Mapping[str, Any]) -> Tables:
    if not any(settings[name] for name in _INTERVALS):
        return tables
    per_user, per_place = (_interval(name, settings[name]) for name in _INTERVALS)
    users, places = (pd.factorize(tables.checkins[name])[0] for name in (col.USER, col.PLACE))
    checkins = tables.checkins[active_rows(users, places, per_user=per_user, per_place=per_place)]
    if checkins.empty:
        raise UserError(f"No check-in is left by {' and '.join(_INTERVALS)}. Widen them.")
    listed = tables.places[col.PLACE]
    never_visited = ~listed.isin(tables.checkins[col.PLACE].unique())
    kept = listed.isin(checkins[col.PLACE].unique()) | (never_visited & (per_place[0] <= 0))
    return Tables(checkins, tables.places[kept], tables.manifest)


def _interval(name: str, text: str | None) -> tuple[float, float]:
    try:
        return parse_interval(text) if text else (0, math.inf)
    except ValueError:
        raise UserError(f"{name} must be one interval, such as [5,inf), not {text!r}.") from None


def _split_rule(eval_args: Mapping[str, Any]) -> SplitRule | None:
    keys = ("split", "order", "group_by", "mode")
    for key in eval_args.keys() - keys:
        hint = did_you_mean(key, keys) or f" It takes {', '.join(keys)}."
        raise UserError(f"eval_args has no key {key!r}.{hint}")
    mode = eval_args.get("mode", "full")
    if any(value != "full" for value in (mode.values() if isinstance(mode, dict) else [mode])):
        raise UserError("The mode of eval_args must be full: every place is always ranked.")
    if not eval_args.keys() - {"mode"}:
        return None
    order, group = eval_args.get("order", "TO"), eval_args.get("group_by", "user")
    if order not in ("TO", "RO") or group not in ("user", None):
        raise UserError("In eval_args, order is TO or RO, and group_by is user or none.")
    split = eval_args.get("split")
    valid, test = (SplitRule.valid, SplitRule.test) if split is None else _shares(split)
    leave_one_out = split is not None and "LS" in split
    if leave_one_out and group is None:
        raise UserError("The split LS of eval_args holds out rows of each user. Remove group_by.")
    return SplitRule(valid, test, leave_one_out, order == "TO", group == "user")


def _shares(split: Any) -> tuple[float, float]:
    match split:
        case {"LS": str(which), **rest} if which in _LEAVE_ONE_OUT and not rest:
            return _LEAVE_ONE_OUT[which]
        case {"RS": [_, _, _] as ratios, **rest} if not rest:
            if all(isinstance(r, int | float) and r >= 0 for r in ratios) and ratios[0] > 0:
                return ratios[1] / sum(ratios), ratios[2] / sum(ratios)
    raise UserError(
        f"The split of eval_args cannot be {split}. "
        "Give {RS: [0.7, 0.1, 0.2]} or {LS: valid_and_test}."
    )
