"""Writing a split and its cases under the data's own ids, for a model that runs elsewhere."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from recbole_poi.artifacts.layout import choose_folder
from recbole_poi.data import columns as col
from recbole_poi.data.cases import Cases, Protocol
from recbole_poi.data.indexed import SplitData
from recbole_poi.dataset import Dataset
from recbole_poi.errors import SettingsError
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import as_settings, plan_run
from recbole_poi.experiment.train import cases_of, require_test_cases
from recbole_poi.files import create_folder, writing

_RECORD = "export.json"


def export(dataset: str | Dataset | None = None, **settings: Any) -> Path:
    """Write the training rows, the places and the cases, and return their folder.

    `compare` takes a model's rankings of these test cases back, as `predictions`.

    Args:
        dataset: A `Dataset`, or a name under `data_path`.
        **settings: `output`, and the settings of `run` that decide the split and the cases.
    """
    if "model" in settings:
        raise SettingsError("export writes the same cases for every model. Leave out model.")
    config = plan_run(as_settings(dataset, model="Pop") | settings)
    folder = choose_folder(config.output, f"export-{Path(config.dataset).name}")
    data = load_data(config.settings, dataset, with_text=True)
    cases = {part: cases_of(config, data, part) for part in (col.VALID, col.TEST)}
    require_test_cases(config, cases[col.TEST])
    with create_folder(folder, last=_RECORD) as draft, writing(folder):
        rows = data.checkins()[data.part == col.TRAIN].drop(columns=col.SPLIT)
        if data.training.text is not None:
            rows[col.TEXT] = data.training.text.to_pandas().array
        rows.to_parquet(draft / "train.parquet", index=False)
        data.training.places.table.to_parquet(draft / "places.parquet", index=False)
        for part, own in cases.items():
            ids = case_ids(data, config.protocol, part, len(own))
            _write_lines(draft / f"{col.PARTS[part]}_cases.jsonl", _described(own, ids, data))
            _write_lines(draft / f"{col.PARTS[part]}_targets.jsonl", _targets(own, ids, data))
        record = {"dataset": config.dataset, **asdict(config.protocol)}
        (draft / _RECORD).write_text(json.dumps(record, indent=2), "utf-8")
    return folder


def case_ids(data: SplitData, protocol: Protocol, part: int, count: int) -> list[str]:
    """Name the cases so that an answer to another split's or protocol's cannot pass for theirs."""
    identity = f"{data.for_run(with_text=False).fingerprint()}{protocol}"
    prefix = f"{col.PARTS[part]}-{hashlib.sha256(identity.encode()).hexdigest()[:6]}"
    return [f"{prefix}-{number}" for number in range(count)]


def _described(cases: Cases, ids: list[str], data: SplitData) -> Iterator[dict[str, Any]]:
    places, histories = np.array(data.training.places.ids, dtype=object), cases.histories
    for number, name in enumerate(ids):
        visits = histories.visits.take(np.arange(histories.start[number], histories.stop[number]))
        case = {"case": name, col.USER: data.training.user_ids[histories.user[number]]}
        described: dict[str, Any] = case | {"history": places[visits.place].tolist()}
        if visits.time is not None:
            described["times"], described["local_times"] = (own.tolist() for own in visits.clocks())
        if histories.query_time is not None:
            described["query_time"] = int(histories.query_time[number])
        described["exclude"] = places[cases.masked[[number]].indices].tolist()
        if cases.candidates:
            described["candidates"] = places[1:][
                cases.candidates(np.array([number]))[0, 1:]
            ].tolist()
        yield described


def _targets(cases: Cases, ids: list[str], data: SplitData) -> Iterator[dict[str, Any]]:
    places = np.array(data.training.places.ids, dtype=object)
    each = np.split(places[cases.targets.indices], cases.targets.indptr[1:-1])
    return ({"case": name, "places": own.tolist()} for name, own in zip(ids, each, strict=False))


def _write_lines(file: Path, records: Iterator[dict[str, Any]]) -> None:
    with file.open("w", encoding="utf-8", newline="\n") as stream:
        stream.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
