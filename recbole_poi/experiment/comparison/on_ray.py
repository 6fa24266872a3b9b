"""A comparison's trials and final runs, sharing this machine's cores and GPUs or a cluster's."""

import copy
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import ray
import torch

from recbole_poi.artifacts.layout import RESULT
from recbole_poi.artifacts.result import Result, read_result
from recbole_poi.data.cache import ArrayCache
from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import DataError, ModelError, cause_of
from recbole_poi.experiment.comparison.outcome import Tuning
from recbole_poi.experiment.comparison.sheet import PlannedRun, Sheet, folder_name
from recbole_poi.experiment.train import train
from recbole_poi.experiment.tuning.planning import SweepPlan
from recbole_poi.experiment.tuning.search import RETRIES, WORKER_LOST, Job, search_together
from recbole_poi.experiment.tuning.trial import TrialConfig
from recbole_poi.files import create_folder, writing

logger = logging.getLogger(__name__)


def tune_all(
    sheets: Sequence[Sheet],
    options: Mapping[str, Any],
    resources: Mapping[str, float],
    scratch: Path,
) -> None:
    """Give every row the same budget, and then the settings that won."""
    sweeps, jobs = [], []
    for sheet in sheets:
        for entry in sheet.entries:
            try:
                plan = SweepPlan.of(entry.settings, {}, options)
                inputs = replace(plan.inputs(sheet.data), use_gpu=resources["gpu"] > 0)
            except DataError as error:  # The model lacks a column, which its runs will report.
                logger.warning("%s is not tuned: %s", entry.name, error)
                continue
            if plan.space.dimensions:
                folder = sheet.folder / "tuning" / folder_name(entry.name)
                with writing(folder):
                    folder.mkdir(parents=True, exist_ok=True)
                study = plan.open_study(folder, sheet.data)
                sweeps.append((sheet, entry, plan, study, folder))
                jobs.append(Job(study, inputs, plan.trials_left(study), options["time_budget_s"]))
    if any(job.trials is None or job.trials > 0 for job in jobs):
        search_together(jobs, resources, scratch)

    for sheet, entry, plan, study, folder in sweeps:
        try:
            trials, best, _ = plan.write_outcome(study, folder)
        except ModelError as error:
            logger.warning("%s keeps its defaults: %s", entry.name, error)
            continue
        n_scored = sum(trial.score is not None for trial in trials)
        seconds = sum(trial.seconds for trial in trials)
        sheet.tuning[entry.name] = Tuning(
            n_scored, seconds, best.point, plan.space.edges(best.point)
        )
        won = replace(entry, settings=entry.settings | plan.config.settings(best.point))
        sheet.entries[sheet.entries.index(entry)] = won


def train_all(
    planned: Sequence[PlannedRun], resources: Mapping[str, float]
) -> Iterator[tuple[PlannedRun, Result | str]]:
    """Yield each run as it ends, with its result or the cause of its failure."""
    asked: dict[str, Any] = {"num_cpus": resources["cpu"], "num_gpus": resources["gpu"]}
    remote: Any = ray.remote(**asked, max_retries=RETRIES)(_train)
    stored = {sheet: ray.put(sheet.data) for sheet in {run.sheet for run in planned}}
    pending = {}
    for run in planned:
        config = run.config
        model = TrialConfig(config.model, config.model_class, config.settings)
        cache = run.sheet.data.training.cache.folder
        task = remote.remote(model, stored[run.sheet], cache and cache.resolve(), resources)
        pending[task] = run
    while pending:
        (task,), _ = ray.wait(list(pending))
        run = pending.pop(task)
        try:
            files = ray.get(task)
        except ray.exceptions.RayError:
            files = WORKER_LOST
        yield run, files if isinstance(files, str) else _written(files, run.folder)


def _train(
    model: TrialConfig, data: SplitData, cache: Path | None, resources: Mapping[str, float]
) -> dict[str, bytes] | str:
    """Carry out a run on a worker, and return its folder's files, since no disk need be shared."""
    torch.set_num_threads(int(resources["cpu"]))
    try:
        with tempfile.TemporaryDirectory() as folder:
            local = {"output": folder, "use_gpu": resources["gpu"] > 0, "gpu_id": 0}
            config = model.resolve({}, show_progress=False, **local)
            shared = ArrayCache(cache if cache and cache.parent.is_dir() else None)
            train(config, copy.deepcopy(data).for_run(with_text=True, cache=shared))
            return {file.name: file.read_bytes() for file in Path(folder).iterdir()}
    except Exception as error:  # Any model can fail in any way, and the others must finish.
        return cause_of(error)


def _written(files: Mapping[str, bytes], folder: Path) -> Result:
    with create_folder(folder, last=RESULT) as draft, writing(folder):
        for name, content in files.items():
            (draft / name).write_bytes(content)
    return read_result(folder)
