"""Rankings that a model made elsewhere, checked against the test cases and scored as a row."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from recbole_poi.artifacts.result import read_result, write_result
from recbole_poi.data.columns import TEST, VALID
from recbole_poi.errors import DataError, SettingsError
from recbole_poi.evaluation.metrics import mean_values
from recbole_poi.evaluation.ranks import Ranks
from recbole_poi.experiment.comparison.sheet import Sheet, folder_name
from recbole_poi.experiment.exporting import case_ids
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.resuming import COMMON_SETTINGS
from recbole_poi.experiment.train import cases_of, describe_run
from recbole_poi.files import replace_folder, writing
from recbole_poi.training.trainer import train_model

_FORM = 'Write JSON lines, as in {"case": "test-1a2b3c-0", "places": ["p7", "p2"]}.'


def read_imports(written: Sequence[str], sheet: Sheet) -> dict[str, tuple[Ranks, list[str]]]:
    """Read each `NAME=FILE`, before any model is trained. Return its ranks and notes."""
    imported: dict[str, tuple[Ranks, list[str]]] = {}
    for name, _, file in (own.partition("=") for own in written):
        if not (name and file) or name in [*imported, *(entry.name for entry in sheet.entries)]:
            raise SettingsError("Write predictions as NAME=FILE, each with a name of its own.")
        imported[name] = _ranks(Path(file).expanduser(), sheet)
    return imported


def add_imports(imported: dict[str, tuple[Ranks, list[str]]], sheet: Sheet) -> None:
    """Score the rankings by the formulas of every other row, and add them to the sheet."""
    for name, (ranks, notes) in imported.items():
        # Popularity costs nothing, and supplies the record of the data and of the cases.
        shared = {key: sheet.common.settings[key] for key in COMMON_SETTINGS}
        config = plan_run(shared | {"model": "Pop", "show_progress": False})
        data = sheet.data.for_run(with_text=False)
        trainer = train_model(config, data, None)
        result = describe_run(
            trainer, data, {"valid": cases_of(config, data, VALID), "test": sheet.cases}
        )
        test = mean_values(ranks, trainer.eval_collector, config)
        result = replace(
            result,
            model=name,
            test=test,
            valid={},
            notes=notes,
            reads_history=True,
            seconds={"total": 0.0},
            training_seconds=0.0,
        )
        folder = sheet.folder / "imported" / folder_name(name)
        with replace_folder(folder) as draft, writing(folder):
            write_result(draft, result, ranks)
        sheet.runs[name] = [read_result(folder)]


def _ranks(file: Path, sheet: Sheet) -> tuple[Ranks, list[str]]:
    cases, ids = sheet.cases, sheet.data.training.places.ids
    index = {place: number for number, place in enumerate(ids) if number}
    case, target = (own.astype(np.int64) for own in cases.targets.nonzero())
    top = np.zeros((len(cases), max(sheet.common.topk)), dtype=np.int32)
    # A target that is not listed counts as last, and beyond every cut-off.
    rank = np.full(len(case), max(len(ids) - 1, top.shape[1] + 1))
    n_dropped = n_short = 0
    for number, listed in enumerate(
        _read_lists(file, case_ids(sheet.data, sheet.common.protocol, TEST, len(cases)))
    ):
        if unknown := [place for place in listed if place not in index]:
            raise DataError(f"{file} lists {unknown[0]!r}, which is no place's id. Leave it out.")
        places = pd.unique(np.array([index[place] for place in listed], dtype=np.int64))
        places = places[~np.isin(places, cases.masked[[number]].indices)]
        if cases.candidates:
            places = places[cases.candidates(np.array([number]))[0, places]]
        n_dropped += len(listed) - len(places)
        n_short += len(places) < top.shape[1]
        top[number, : len(places)] = places[: top.shape[1]]
        own = np.arange(cases.targets.indptr[number], cases.targets.indptr[number + 1])
        found = pd.Index(places).get_indexer(target[own])
        rank[own[found >= 0]] = found[found >= 0] + 1

    notes = [f"Imported from {file.name}. What its model was trained on or shown is not checked."]
    if n_dropped:
        notes.append(
            f"Places skipped as repeats, or as none of a case's candidates: {n_dropped:,}."
        )
    if n_short:
        notes.append(f"Lists that are shorter than the largest cut-off: {n_short:,}.")
    return Ranks(case, target, rank, top, cases.histories.user), notes


def _read_lists(file: Path, names: list[str]) -> list[list[str]]:
    pairs = []
    try:
        lines = file.read_text("utf-8-sig").split("\n")
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {file} ({error}). {_FORM}") from None
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                record = json.loads(line)
                pairs.append((str(record["case"]), record["places"]))
        except ValueError, KeyError, TypeError:
            raise DataError(f"Cannot read line {number} of {file}. {_FORM}") from None
    lists = dict(pairs)
    if len(lists) < len(pairs) or not all(isinstance(own, list) for own in lists.values()):
        raise DataError(f"{file} has a case twice, or places that are no list. {_FORM}")
    if strange := lists.keys() - set(names):
        raise DataError(
            f"{file} has the case {min(strange)}, and the test cases here are like {names[0]}. "
            "Export them with the settings of this comparison."
        )
    if missing := [name for name in names if name not in lists]:
        raise DataError(
            f"{file} lacks {len(missing):,} cases, such as {missing[0]}. Give each a list."
        )
    return [list(map(str, lists[name])) for name in names]
