"""Running a comparison: every model and seed on one split, keeping what is done already."""

import hashlib
import json
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from recbole_poi.artifacts.layout import RESULT, choose_folder, reading
from recbole_poi.artifacts.result import Result, read_result
from recbole_poi.artifacts.run_folder import read_settings
from recbole_poi.config.run_settings import CompareOptions
from recbole_poi.config.schema import Schema
from recbole_poi.config.yaml_files import (
    merged,
    read_preset,
    take_files,
)
from recbole_poi.data.columns import TEST
from recbole_poi.data.indexed import SplitData
from recbole_poi.dataset import Dataset
from recbole_poi.errors import (
    RunFolderError,
    SettingsError,
    WriteError,
    cause_of,
    did_you_mean,
)
from recbole_poi.experiment.comparison.entries import Entry, plan_entries
from recbole_poi.experiment.comparison.measures import measure
from recbole_poi.experiment.comparison.outcome import Comparison, Failure
from recbole_poi.experiment.comparison.report import write_report
from recbole_poi.experiment.comparison.tables import write_tables
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import Model, as_settings
from recbole_poi.experiment.resuming import COMMON_SETTINGS, require_same
from recbole_poi.experiment.train import cases_of, require_test_cases, run_hashes, train
from recbole_poi.files import lock_folder, write_text
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.resolve import reads_text

logger = logging.getLogger(__name__)

_RECORD = "comparison.json"
_FINISHED = f"runs/*/seed-*/{RESULT}"


def compare(
    models: Model | Sequence[Model] | Mapping[str, Any] | None = None,
    dataset: str | Dataset | None = None,
    **settings: Any,
) -> Comparison:
    """Train and test several models on one split, and write tables and a report.

    A model that fails is listed in the outcome's `failures`, and the others go on. If `output`
    holds a comparison, its finished runs are kept.

    Args:
        models: Classes, or names such as `GRU+CAPE`, which may be written `NAME=MODEL:FILE`; or a
            mapping from names to settings, such as `{"small": {"model": "BPR", ...}}`.
        dataset: A `Dataset`, or a name under `data_path`.
        **settings: The options of `recbole-poi compare`, such as `seeds` and `preset`, and any
            setting of `train`, which applies to the models that know it.

    Raises:
        UserError: A setting or the data is wrong. Nothing has been trained.

    Example:
        >>> comparison = compare(["Pop", "EASE"], "demo")
        >>> comparison.ranking()
        ['EASE', 'Pop']
        >>> comparison.to_frame()[["model", "seed"]].values.tolist()
        [['Pop', 2020], ['EASE', 2020]]
    """
    entries, options = _plan(as_settings(dataset, models=models) | settings)
    configs = [entry.config() for entry in entries]
    common, with_text = configs[0], any(map(reads_text, configs))
    seeds = range(common["seed"], common["seed"] + options["seeds"])
    entries[0].config(seed=seeds[-1])
    folder = _folder(options, common)
    data = load_data(common.settings, dataset, with_text=with_text)
    cases = cases_of(common, data, TEST)
    require_test_cases(common, cases)

    with lock_folder(folder):
        _check_finished_runs(folder, common)
        write_text(folder / _RECORD, json.dumps({n: common.settings[n] for n in COMMON_SETTINGS}))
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
    layers = [read_preset("compare", flags.pop("preset", None))]
    layers.append(take_files(flags))
    # These replace one another whole: a later list of models is not added to an earlier one.
    own = ["models", *CompareOptions.model_fields]
    given = {name: layer.pop(name) for layer in (*layers, flags) for name in own if name in layer}
    if "model" in flags:
        raise SettingsError("compare takes --models, as in --models=CARec,BPR.")
    options, from_files = Schema(CompareOptions).take(given), merged(*layers)
    from_files.pop("model", None)
    tuned, vary = options["tuned"], options["vary"]
    entries = plan_entries(
        given.get("models"), from_files=from_files, flags=flags, tuned=tuned, vary=vary
    )
    names = [entry.name for entry in entries]
    if options["against"] not in (None, *names):
        hint = did_you_mean(options["against"], names) or f" Choose from: {', '.join(names)}."
        raise SettingsError(f"against is {options['against']}, which is not compared here.{hint}")
    return entries, options


def _folder(options: Mapping[str, Any], config: PlaceConfig) -> Path:
    given = options["output"] and Path(options["output"]).expanduser()
    if given and (given / _RECORD).is_file():
        return given
    if options["resume"]:
        raise RunFolderError("There is no comparison to resume. Give its folder as --output.")
    return choose_folder(given, f"compare-{Path(config.dataset).name}", config.checkpoint_dir)


def _check_rows(folder: Path, entries: Sequence[Entry]) -> None:
    listed = {_home(folder, entry, 0).parent for entry in entries}
    if others := {file.parents[1] for file in folder.glob(_FINISHED)} - listed:
        raise RunFolderError(
            f"{folder} also holds {', '.join(sorted(row.name for row in others))}, which its "
            "tables would lose. List them in --models too, or give another --output."
        )


def _check_finished_runs(folder: Path, config: PlaceConfig) -> None:
    """Refuse a folder whose runs had other data, another protocol or other metrics."""
    if any(folder.glob(_FINISHED)):
        with reading(folder, _RECORD):
            before = json.loads((folder / _RECORD).read_bytes())
            now = {name: config.settings[name] for name in COMMON_SETTINGS}
            require_same(folder, {name: before.get(name) for name in now}, now)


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
            raise RunFolderError(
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
