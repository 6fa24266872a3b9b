"""One run: train a model, evaluate it, and write its folder."""

import logging
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from recbole_poi import __version__
from recbole_poi.artifacts.layout import RESULT, choose_folder
from recbole_poi.artifacts.result import Result, write_result
from recbole_poi.artifacts.run_folder import TrainedRun, write_model
from recbole_poi.code_hash import code_hash, library_versions
from recbole_poi.config.run_settings import NEXT, TrainOptions
from recbole_poi.config.schema import Schema
from recbole_poi.data.cases import Cases, make_cases
from recbole_poi.data.columns import TEST, VALID
from recbole_poi.data.indexed import SplitData
from recbole_poi.dataset import Dataset
from recbole_poi.errors import DataError, RunFolderError, SettingsError
from recbole_poi.experiment.loading import describe_split, load_data
from recbole_poi.experiment.notes import run_notes
from recbole_poi.experiment.plan import Model, as_settings, plan_run
from recbole_poi.experiment.resuming import changed_hash, require_same
from recbole_poi.files import checksum, create_folder, writing
from recbole_poi.host.batches import sequence_batches
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.resolve import reads_text
from recbole_poi.training.checkpoint import Checkpoint
from recbole_poi.training.trainer import PlaceTrainer, train_model

logger = logging.getLogger(__name__)

_ALWAYS_ALLOWED_CUT_OFF = 50  # The largest default, which must work on any catalogue.


def run(
    model: Model | None = None, dataset: str | Dataset | None = None, **settings: Any
) -> Result:
    """Train and evaluate one model, and write its run folder.

    Args:
        model: A name, such as `CARec`, `LightGCN` or `GRU+CAPE`, or a class. The default is CARec.
        dataset: A `Dataset`, or a name under `data_path`. The default is the synthetic `demo`.
        **settings: Any setting of the command line, `config_files` and `preset` included.
            `resume=True` continues the interrupted run in `output`, with its own settings.

    Raises:
        UserError: A setting or the data is wrong. The message gives the cause and the remedy.

    Example:
        >>> result = run("EASE", "demo", reg_weight=50)
        >>> result.test["ndcg@10"] > 0.1
        True
        >>> list(result.predictions())
        ['case', 'user_id', 'item_id', 'rank', 'top']
    """
    given = as_settings(dataset, model=model) | settings
    resume = Schema(TrainOptions).take(given)["resume"]
    if resume:
        given = _interrupted_settings(given.get("output")) | given
    config = plan_run(given)
    choose_folder(config.output, "")  # Refuse a folder in use before reading the data.
    start = time.perf_counter()
    data = load_data(config.settings, dataset, with_text=reads_text(config))
    return train(config, data, loading_seconds=time.perf_counter() - start, resume=resume)


def _interrupted_settings(output: str | Path | None) -> dict[str, Any]:
    earlier = Checkpoint.read(Path(output).expanduser()) if output else None
    if earlier is None:
        raise RunFolderError(
            "There is no run to resume. Give its folder as --output or, if it stopped before it "
            "had saved an epoch, leave out --resume."
        )
    return earlier.run["settings"]


def _checkpoint(
    config: PlaceConfig, folder: Path, hashes: dict[str, str], *, resume: bool
) -> Checkpoint:
    identity = {"settings": config.settings, "hashes": hashes}
    earlier = Checkpoint.read(folder) if resume else None
    if earlier is None:
        return Checkpoint(folder, identity)
    require_same(folder, earlier.run["settings"], config.settings)
    if what := changed_hash(earlier.run["hashes"], hashes):
        raise RunFolderError(
            f"{folder} cannot be continued: its {what} has changed. Leave out --resume."
        )
    return Checkpoint(folder, identity, earlier.state)


def train(
    config: PlaceConfig, data: SplitData, *, loading_seconds: float = 0.0, resume: bool = False
) -> Result:
    """Carry out a planned run on loaded data."""
    start = time.perf_counter() - loading_seconds
    output = choose_folder(
        config.output,
        f"{config.label}-{Path(config.dataset).name}",
        config.settings["checkpoint_dir"],
    )
    data = data.for_run(with_text=reads_text(config))
    timer = data.training.timer
    timer.seconds["data"] = loading_seconds
    with timer.timed("data"):
        valid = cases_of(config, data, VALID)
        test = cases_of(config, data, TEST)
    require_test_cases(config, test)
    announce(config, data)
    hashes = run_hashes(config, data)  # Now, since a plug-in may change its own module's state.

    checkpoint = _checkpoint(config, output, hashes, resume=resume)
    with create_folder(output, last=RESULT) as draft:
        trainer = train_model(config, data, valid, checkpoint=checkpoint)
        test_metrics, ranks = trainer.rank(test, keep_top=True)
        result = describe_run(trainer, data, {"valid": valid, "test": test})
        if config.refit:
            with timer.timed("refit"):
                data = data.with_nothing_held_out()
                trainer = train_model(config, data, None, repeating=trainer)
        with writing(output):
            with timer.timed("saving"):
                write_model(draft, TrainedRun(result, trainer.model, trainer.dataset, data))
            seconds = {"total": time.perf_counter() - start, **timer.seconds}
            rounded = {stage: round(spent, 3) for stage, spent in seconds.items()}
            result = replace(
                result, test=test_metrics, seconds=rounded, output=output, hashes=hashes
            )
            write_result(draft, result, ranks)
    checkpoint.remove()
    return result


def describe_run(trainer: PlaceTrainer, data: SplitData, cases: Mapping[str, Cases]) -> Result:
    """Return the result of a training, without its test metrics, its hashes and its folder."""
    config = trainer.config
    timer = data.training.timer
    valid_metrics = trainer.best_valid_result or {}
    if cases["valid"] and not valid_metrics:
        valid_metrics = trainer.evaluate(cases["valid"])
    not_training = {"data", "evaluation", *timer.was_cached}
    uncached_seconds = sum(s for stage, s in timer.seconds.items() if stage not in not_training)
    return Result(
        model=config.label,
        dataset=config.dataset,
        synthetic=data.manifest.get("synthetic", False),
        task=config.task,
        protocol=config.protocol.stated(),
        seed=config.seed,
        reads_history=trainer.model.reads_history,
        cases={part: len(own) for part, own in cases.items()},
        dropped_cases={part: own.dropped for part, own in cases.items()},
        valid=valid_metrics,
        test={},
        best_epoch=trainer.best_epoch,
        curve=trainer.curve,
        notes=run_notes(trainer, cases),
        seconds=timer.seconds,
        cached=timer.reused,
        manifest=data.manifest,
        versions={"recbole-poi": __version__, **library_versions()},
        output=None,
        refit=config.refit,
        split=describe_split(config.settings, data),
        sequence_batches=sequence_batches(config),
        training_seconds=uncached_seconds + timer.cached_training_seconds,
    )


def run_hashes(config: PlaceConfig, data: SplitData) -> dict[str, str]:
    """Return hashes of the code that a run would execute, and of the data that it would read."""
    rows = data.for_run(with_text=reads_text(config))
    hashes = {"code": code_hash(config.model_class), "data": rows.fingerprint()}
    if (vectors := Path(config["poi_embedding"] or "").expanduser()).suffix and vectors.is_file():
        hashes["poi_embedding file"] = checksum(vectors)[:16]
    return hashes


def cases_of(config: PlaceConfig, data: SplitData, part: int) -> Cases:
    """Return the validation or test cases of a run, having checked that the data can give them."""
    if config.task == NEXT:
        data.training.require(["timestamp"], "--task=next")
    n_places = len(data.training.places) - 1
    if max(config.topk) > max(n_places, _ALWAYS_ALLOWED_CUT_OFF):
        raise SettingsError(f"topk has {max(config.topk)}, but there are only {n_places} places.")
    return make_cases(data, part, config.protocol)


def require_test_cases(config: PlaceConfig, test: Cases) -> None:
    """Raise DataError if there is nothing to test on."""
    if not len(test):
        raise DataError(
            f"No test case is left under --task={config.task}. A case needs a user with a "
            "history, which takes three check-ins; under discover also a place new to that user."
        )


def announce(config: PlaceConfig, data: SplitData) -> None:
    """Log what is about to be trained, if the settings ask for progress."""
    if config.show_progress:
        users, places = (size - 1 for size in data.training.shape)
        name = f"{config.dataset} (synthetic)" if data.manifest.get("synthetic") else config.dataset
        sizes = f"{len(data.visits):,} check-ins, {users:,} users, {places:,} places"
        logger.info("%s on %s, task %s: %s", config.label, name, config.task, sizes)
