"""Reading and splitting a data set as RecBole's data settings ask."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import recbole

from recbole_poi.data import columns as col
from recbole_poi.data.cache import ArrayCache
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.split import SplitRule
from recbole_poi.data.storage.atomic import FileSettings
from recbole_poi.data.store import read_dataset
from recbole_poi.data.synthetic import DEMO, ensure_demo
from recbole_poi.dataset import Dataset
from recbole_poi.errors import SettingsError, did_you_mean
from recbole_poi.experiment.filters import FIELDS, filtered

_EXAMPLE = Path(recbole.__file__).parent / "dataset_example" / "ml-100k"
_LEAVE_ONE_OUT = {"valid_and_test": (1, 1), "valid_only": (1, 0), "test_only": (0, 1)}


def load_data(
    settings: Mapping[str, Any], dataset: str | Dataset | None = None, *, with_text: bool
) -> SplitData:
    """Filter, index and split a `Dataset`, or else the stored data set that the settings name."""
    rule = _split_rule(settings["eval_args"] or {})
    files = settings["benchmark_filename"]
    fields = {ours: settings[key] for key, ours in FIELDS.items() if settings[key] != ours}
    if files and rule:
        raise SettingsError("benchmark_filename and eval_args each give a split. Keep one of them.")
    separators = settings["field_separator"], settings["seq_separator"]
    reading = FileSettings(fields, *separators, settings["load_col"])
    if isinstance(dataset, Dataset):
        if files or reading != FileSettings():
            raise SettingsError(
                "A Dataset has no files, so it takes no benchmark_filename, load_col or field."
            )
        tables = dataset.tables
    else:
        folder = Path(settings["data_path"]).expanduser() / settings["dataset"]
        if settings["dataset"] == DEMO:
            ensure_demo(folder)
        is_example = settings["dataset"] == _EXAMPLE.name and not folder.exists()
        tables = read_dataset(
            _EXAMPLE if is_example else folder,
            with_text=with_text,
            settings=reading,
            benchmark_filename=files,
        )
        if is_example:  # Nothing is written inside RecBole's package.
            tables = replace(tables, cache=ArrayCache())
    if (settings["eval_args"] or {}).get("order") == "TO" and col.TIME not in tables.checkins:
        raise SettingsError(
            "eval_args orders by time, but the data has no timestamp. Use order: RO."
        )
    return SplitData.from_tables(
        filtered(tables, settings), rule, cold_share=settings["cold_places"]
    )


def describe_split(settings: Mapping[str, Any], data: SplitData) -> str:
    """Return the whole rule by which the rows were split, in RecBole's terms, and the counts."""
    rule = _split_rule(settings["eval_args"] or {})
    counts = " / ".join(f"{count:,}" for count in np.bincount(data.part, minlength=3))
    if rule is None and data.tables and col.SPLIT in data.tables.checkins:
        return f"the data's own: {counts} rows"
    rule = rule or SplitRule()
    shares = f"RS [{1 - rule.valid - rule.test:.3g}, {rule.valid:.3g}, {rule.test:.3g}]"
    if rule.leave_one_out:
        shares = f"LS {next(k for k, v in _LEAVE_ONE_OUT.items() if v == (rule.valid, rule.test))}"
    order = "TO (by time)" if rule.by_time and data.visits.time is not None else "RO (at random)"
    return f"{shares}, order {order}, group_by {'user' if rule.per_user else 'none'}: {counts} rows"


def _split_rule(eval_args: Mapping[str, Any]) -> SplitRule | None:
    keys = ("split", "order", "group_by", "mode")
    for key in eval_args.keys() - keys:
        hint = did_you_mean(key, keys) or f" It takes {', '.join(keys)}."
        raise SettingsError(f"eval_args has no key {key!r}.{hint}")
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
