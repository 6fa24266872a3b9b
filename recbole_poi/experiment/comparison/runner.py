"""Running a comparison: every model and seed on one split, keeping what is done already."""

import hashlib
import json
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from recbole_poi.data.columns import TEST
from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import UserError, WriteError, cause_of, did_you_mean
from recbole_poi.experiment.comparison.entries import Entry, plan_entries
from recbole_poi.experiment.comparison.measures import measure
from recbole_poi.experiment.comparison.outcome import Comparison, Failure
from recbole_poi.experiment.comparison.report import write_report
from recbole_poi.experiment.comparison.tables import write_tables
from recbole_poi.experiment.plan import gather_settings, reads_text
from recbole_poi.experiment.result import Result
from recbole_poi.experiment.run_folder import RESULT, choose_folder, read_result, read_settings
from recbole_poi.experiment.train import cases_of, require_test_cases, run_hashes, train
from recbole_poi.experiment.workspace import (
    COMMON_SETTINGS,
    read_record,
    require_same,
    take_options,
)
from recbole_poi.files import lock_folder, write_text
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.loading import dataset_folder, load_data
from recbole_poi.properties_folder import PROPERTIES, preset_file
from recbole_poi.settings import merged, read_yaml

logger = logging.getLogger(__name__)

_RECORD = "comparison.json"
_FINISHED = f"runs/*/seed-*/{RESULT}"


def compare(
    models: str | Sequence[str] | Mapping[str, Any] | None = None,
    dataset: str | None = None,
    **settings: Any,
) -> Comparison:
    """Train and test several models on one split, and write tables and a report.

    A model that fails is listed in the outcome's `failures`, and the others go on. If `output`
    holds a comparison, its finished runs are kept.

    Args:
        models: Names such as `GRU+CAPE`, each of which may be written `NAME=MODEL:FILE`; or a
            mapping from names to settings, such as `{"small": {"model": "BPR", ...}}`.
        dataset: A data set under `data_path`.
        **settings: The options of `recbole-poi compare`, such as `seeds` and `preset`, and any
            setting of `train`, which applies to the models that know it.

    Raises:
        UserError: A setting or the data is wrong. Nothing has been trained.
    """
    named = {"models": models, "dataset": dataset}
    entries, options = _plan({k: v for k, v in named.items() if v is not None} | settings)
    configs = [entry.config() for entry in entries]
    common, with_text = configs[0], any(map(reads_text, configs))
    seeds = range(common["seed"], common["seed"] + options["seeds"])
    entries[0].config(seed=seeds[-1])
    folder = _folder(options, common)
    data = load_data(common.settings, with_text=with_text)
    cases = cases_of(common, data, TEST)
    require_test_cases(common, cases)

    with lock_folder(folder):
        _check_record(folder, common)
        _check_rows(folder, entries)
        planned = [
            (e, e.config(seed=s, output=_home(folder, e, s))) for e in entries for s in seeds
        ]
        for _, config in planned:
            _check_run(config, data)
        runs, failures = _run_all(planned, data)
        against = options["against"] if options["against"] in runs else None
        measures = measure(runs, common, data, cases, against) if runs else None
        comparison = Comparison(runs, failures, common["valid_metric"], measures, folder)
        write_tables(comparison)
        write_report(comparison, entries, data)
    return comparison


def _plan(flags: dict[str, Any]) -> tuple[list[Entry], dict[str, Any]]:
    preset, files = flags.pop("preset", None), flags.pop("config_files", None)
    layers = [read_yaml(preset_file("compare", preset))] if preset else []
    layers.append(gather_settings({"config_files": files}))
    # These replace one another whole: a later list of models is not added to an earlier one.
    own = ["models", *read_yaml(PROPERTIES / "compare.yaml")]
    given = {name: layer.pop(name) for layer in (*layers, flags) for name in own if name in layer}
    if "model" in flags:
        raise UserError("compare takes --models, as in --models=CARec,BPR.")
    options, from_files = take_options("compare", given), merged(*layers)
    from_files.pop("model", None)
    tuned, vary = options["tuned"], options["vary"]
    entries = plan_entries(
        given.get("models"), from_files=from_files, flags=flags, tuned=tuned, vary=vary
    )
    names = [entry.name for entry in entries]
    if options["against"] not in (None, *names):
        hint = did_you_mean(options["against"], names) or f" Choose from: {', '.join(names)}."
        raise UserError(f"against is {options['against']}, which is not compared here.{hint}")
    return entries, options


def _folder(options: Mapping[str, Any], config: PlaceConfig) -> Path:
    given = options["output"] and Path(options["output"]).expanduser()
    if given and (given / _RECORD).is_file():
        return given
    if options["resume"]:
        raise UserError("There is no comparison to resume. Give its folder as --output.")
    return choose_folder(given, f"compare-{dataset_folder(config.settings).name}")


def _check_rows(folder: Path, entries: Sequence[Entry]) -> None:
    listed = {_home(folder, entry, 0).parent for entry in entries}
    if others := {file.parents[1] for file in folder.glob(_FINISHED)} - listed:
        raise UserError(
            f"{folder} also holds {', '.join(sorted(row.name for row in others))}, which its "
            "tables would lose. List them in --models too, or give another --output."
        )


def _check_record(folder: Path, config: PlaceConfig) -> None:
    now = {name: config.settings[name] for name in COMMON_SETTINGS}
    if any(folder.glob(_FINISHED)):
        before = read_record(folder / _RECORD)
        require_same(folder, {name: before.get(name) for name in now}, now)
    write_text(folder / _RECORD, json.dumps(now, indent=2))


def _home(folder: Path, entry: Entry, seed: int) -> Path:
    """Name a run's folder after its row, safely. A hash keeps apart names that would look alike."""
    name = re.sub(r"[^A-Za-z0-9+_-]+", "-", entry.name)[:60]
    if name != entry.name:
        name += "-" + hashlib.sha256(entry.name.encode()).hexdigest()[:6]
    return folder / "runs" / name / f"seed-{seed}"


def _check_run(config: PlaceConfig, data: SplitData) -> None:
    """Refuse to keep a finished run that other settings, code or data produced."""
    home = Path(config["output"])
    if not (home / RESULT).exists():
        return
    require_same(home.parent, read_settings(home), config.settings)
    before = read_result(home).hashes
    for what, now in run_hashes(config, data).items():
        if before.get(what) != now:
            raise UserError(
                f"{home.parent} cannot be continued: the {what}'s hash has changed since it ran. "
                "Delete that folder to run its model again, or give another --output."
            )


def _run_all(
    planned: Sequence[tuple[Entry, PlaceConfig]], data: SplitData
) -> tuple[dict[str, list[Result]], list[Failure]]:
    runs: dict[str, list[Result]] = {}
    failures: list[Failure] = []
    done: dict[str, Result] = {}  # Rows with equal settings, which `vary` makes, share a run.
    for number, (entry, config) in enumerate(planned, 1):
        seed, home = config["seed"], Path(config["output"])
        say = logger.info if config["show_progress"] else logger.debug
        heading = f"[{number}/{len(planned)}] {entry.name}, seed {seed}"
        key = json.dumps(config.settings | {"output": None}, sort_keys=True)
        try:
            if key not in done and (home / RESULT).exists():
                done[key] = read_result(home)
            kept = key in done
            if not kept:
                say("%s ...", heading)
                done[key] = train(entry.config(seed=seed, output=home, show_progress=False), data)
        except WriteError:  # No other model would fare better.
            raise
        except Exception as error:  # Any model can fail in any way, and the others must finish.
            cause = cause_of(error)
            logger.warning("%s failed: %s", heading, cause)
            failures.append(Failure(entry.name, seed, cause))
            continue
        runs.setdefault(entry.name, []).append(done[key])
        how = "done already" if kept else f"{done[key].seconds['total']:.1f} s"
        metric = config["valid_metric"]
        say("%s: test %s %.4f (%s)", heading, metric, done[key].test[metric], how)
    return runs, failures
