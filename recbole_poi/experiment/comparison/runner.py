"""Running a comparison: every model and seed on one split, keeping what is done already."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from recbole_poi.artifacts.layout import RESULT, choose_folder
from recbole_poi.artifacts.result import Result, read_result
from recbole_poi.config.run_settings import CompareOptions
from recbole_poi.config.schema import Schema
from recbole_poi.config.yaml_files import (
    merged,
    read_preset,
    take_files,
)
from recbole_poi.dataset import Dataset
from recbole_poi.errors import (
    RunFolderError,
    SettingsError,
    WriteError,
    cause_of,
    did_you_mean,
)
from recbole_poi.experiment.comparison.entries import Entry, plan_entries
from recbole_poi.experiment.comparison.imports import add_imports, read_imports
from recbole_poi.experiment.comparison.measures import measure
from recbole_poi.experiment.comparison.outcome import Comparison, Comparisons, Failure
from recbole_poi.experiment.comparison.print_tables import check_columns, write_print_tables
from recbole_poi.experiment.comparison.report import write_report
from recbole_poi.experiment.comparison.sheet import RECORD, PlannedRun, Sheet, folder_name
from recbole_poi.experiment.comparison.tables import write_tables
from recbole_poi.experiment.plan import Model, as_settings
from recbole_poi.experiment.train import train
from recbole_poi.files import lock_folder, write_text
from recbole_poi.host.config import PlaceConfig
from recbole_poi.reports.tables import to_csv

logger = logging.getLogger(__name__)


def compare(
    models: Model | Sequence[Model] | Mapping[str, Any] | None = None,
    dataset: str | Dataset | Sequence[str | Dataset] | None = None,
    **settings: Any,
) -> Any:
    """Train and test several models on one split, and write tables and a report.

    A model that fails is listed in the outcome's `failures`, and the others go on. If `output`
    holds a comparison, its finished runs are kept.

    Args:
        models: Classes, or names such as `GRU+CAPE`, which may be written `NAME=MODEL:FILE`; or a
            mapping from names to settings, such as `{"small": {"model": "BPR", ...}}`.
        dataset: A `Dataset`, a name under `data_path`, or several of either.
        **settings: The options of `recbole-poi compare`, such as `seeds` and `trials`, and any
            setting of `train`, which applies to the models that know it.

    Returns:
        A `Comparison` or, for several data sets, `Comparisons`.

    Raises:
        UserError: A setting or the data is wrong. Nothing has been trained.

    Example:
        >>> comparison = compare(["Pop", "EASE"], "demo")
        >>> comparison.ranking()
        ['EASE', 'Pop']
        >>> comparison.to_frame()[["model", "seed"]].values.tolist()
        [['Pop', 2020], ['EASE', 2020]]
    """
    flags = dict(settings) | ({} if models is None else {"models": models})
    datasets = _datasets(dataset)
    plans = [_plan(flags | as_settings(own)) for own in datasets]
    options, common = plans[0][1], plans[0][0][0].config()
    plans[0][0][0].config(seed=common.seed + options["seeds"] - 1)
    check_columns(options["columns"], common)
    names = [entries[0].config().dataset for entries, _ in plans]
    if len(set(names)) < len(names) or (len(names) > 1 and options["predictions"]):
        raise SettingsError("List each data set once, and only one with --predictions.")
    folder = _folder(options, common, several=len(names) > 1)
    homes = [folder] if len(names) == 1 else [folder / folder_name(name) for name in names]
    sheets = [
        Sheet(plan[0], own, home) for plan, own, home in zip(plans, datasets, homes, strict=True)
    ]
    imported = read_imports(options["predictions"] or [], sheets[0])

    with ExitStack() as stack:
        for sheet in sheets:
            stack.enter_context(lock_folder(sheet.folder))
            sheet.claim()
        _carry_out(sheets, options)
        add_imports(imported, sheets[0])
        outcomes = {name: _write(sheet, options) for name, sheet in zip(names, sheets, strict=True)}
        write_print_tables(outcomes, options["columns"], folder)
        if len(sheets) == 1:
            return outcomes[names[0]]
        combined = Comparisons(outcomes, folder)
        write_text(folder / "results.csv", to_csv(combined.to_frame()))
    return combined


def _datasets(given: Any) -> list[Any]:
    if isinstance(given, str):
        return [name.strip() for name in given.strip("[]").split(",") if name.strip()] or [None]
    return list(given) or [None] if isinstance(given, list | tuple) else [given]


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
    names += [written.partition("=")[0] for written in options["predictions"] or ()]
    if options["against"] not in (None, *names):
        hint = did_you_mean(options["against"], names) or f" Choose from: {', '.join(names)}."
        raise SettingsError(f"against is {options['against']}, which is not compared here.{hint}")
    return entries, options


def _folder(options: Mapping[str, Any], config: PlaceConfig, *, several: bool) -> Path:
    given = options["output"] and Path(options["output"]).expanduser()
    if given and any(given.glob(f"*/{RECORD}" if several else RECORD)):
        return given
    if options["resume"]:
        raise RunFolderError("There is no comparison to resume. Give its folder as --output.")
    return choose_folder(given, f"compare-{Path(config.dataset).name}", config.checkpoint_dir)


def _carry_out(sheets: Sequence[Sheet], options: Mapping[str, Any]) -> None:
    """Tune if there is a budget, and train. That is on Ray if it tunes, or is given a cluster."""
    tunes = options["trials"] or options["time_budget_s"]
    if not (tunes or options["address"]):
        _run_all(sheets, options["seeds"], _train_here)
        return
    from recbole_poi.experiment.comparison.on_ray import train_all, tune_all
    from recbole_poi.experiment.tuning.cluster import check_gpus, ray_session, trial_resources

    given = sheets[0].entries[0].settings
    check_gpus(options, given)
    gpus = options["gpus_per_trial"] if sheets[0].common.use_gpu else 0
    with ray_session(
        options["address"], gpu_id=sheets[0].common.gpu_id if "gpu_id" in given else None
    ) as scratch:
        resources = trial_resources(options["cpus_per_trial"], gpus)
        if tunes:
            tune_all(sheets, options, resources, scratch)
        _run_all(sheets, options["seeds"], partial(train_all, resources=resources))


def _train_here(planned: Sequence[PlannedRun]) -> Iterator[tuple[PlannedRun, Result | str]]:
    for run in planned:
        try:
            yield run, train(run.config, run.sheet.data)
        except WriteError:  # No other model would fare better.
            raise
        except Exception as error:  # Any model can fail in any way, and the others must finish.
            yield run, cause_of(error)


def _run_all(sheets: Sequence[Sheet], n_seeds: int, train_each: Callable[..., Any]) -> None:
    planned = [run for sheet in sheets for run in sheet.plan(n_seeds)]
    ended: dict[str, Result | str] = {
        run.key: read_result(run.folder) for run in planned if (run.folder / RESULT).exists()
    }
    left = list({run.key: run for run in reversed(planned) if run.key not in ended}.values())[::-1]
    say = logger.info if sheets[0].common.show_progress else logger.debug
    if ended:
        say("Keeping %d runs that are done already", len(ended))
    for number, (run, outcome) in enumerate(train_each(left), 1):
        ended[run.key] = outcome
        heading = (
            f"[{number}/{len(left)}] {run.name} on {run.config.dataset}, seed {run.config.seed}"
        )
        if isinstance(outcome, str):
            logger.warning("%s failed: %s", heading, outcome)
        else:
            metric = run.config.valid_metric
            say(
                "%s: test %s %.4f (%.1f s)",
                heading,
                metric,
                outcome.test[metric],
                outcome.seconds["total"],
            )
    for run in planned:
        if isinstance(outcome := ended[run.key], str):
            run.sheet.failures.append(Failure(run.name, run.config.seed, outcome))
        else:
            run.sheet.runs.setdefault(run.name, []).append(outcome)


def _write(sheet: Sheet, options: Mapping[str, Any]) -> Comparison:
    runs, metric = sheet.runs, sheet.common.valid_metric
    against = options["against"] if options["against"] in runs else None
    measures = measure(runs, sheet.common, sheet.data, sheet.cases, against) if runs else None
    from_files = {entry.name for entry in sheet.entries if entry.was_tuned}
    comparison = Comparison(
        runs, sheet.failures, metric, measures, sheet.folder, sheet.tuning, from_files
    )
    write_tables(comparison)
    write_report(comparison, sheet.entries, sheet.data)
    return comparison
