"""One run: train a model, evaluate it, and write its folder."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from recbole_poi import __version__
from recbole_poi.code_hash import code_hash, library_versions
from recbole_poi.data.cache import Stages
from recbole_poi.data.cases import Cases, make_cases
from recbole_poi.data.columns import TEST, VALID
from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import UserError
from recbole_poi.experiment.notes import run_notes
from recbole_poi.experiment.plan import label, plan_run, reads_text
from recbole_poi.experiment.refit import refit
from recbole_poi.experiment.result import Result
from recbole_poi.experiment.run_folder import RESULT, choose_folder, write_model, write_result
from recbole_poi.files import create_folder, writing
from recbole_poi.host.building import new_model
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.dataset import PlaceDataset, require_columns
from recbole_poi.host.loading import dataset_folder, load_data
from recbole_poi.host.trainer import Epoch, PlaceTrainer, make_trainer

logger = logging.getLogger(__name__)

_ALWAYS_ALLOWED_CUT_OFF = 50  # The largest default, which must work on any catalogue.


def run(model: str | None = None, dataset: str | None = None, **settings: Any) -> Result:
    """Train and evaluate one model, and write its run folder.

    Args:
        model: A model's name, such as `CARec`, `LightGCN` or `GRU+CAPE`. The default is CARec.
        dataset: A data set under `data_path`. The default is the synthetic `demo` city.
        **settings: Any setting of the command line, `config_files` and `preset` included.

    Raises:
        UserError: A setting or the data is wrong. The message gives the cause and the remedy.
    """
    named = {"model": model, "dataset": dataset}
    return train(plan_run({**{k: v for k, v in named.items() if v is not None}, **settings}))


def train(config: PlaceConfig, data: SplitData | None = None) -> Result:
    """Carry out a planned run, on data that is loaded already if that is given."""
    start, source = time.perf_counter(), dataset_folder(config.settings)
    output = choose_folder(config["output"], f"{label(config)}-{source.name}")
    stages = Stages(source / "cache")
    with stages.timed("data"):
        data = data or load_data(config.settings, with_text=reads_text(config))
        data = data.for_run(stages, with_text=reads_text(config))
        manifest, hashes = data.manifest, run_hashes(config, data)
        valid, test = (cases_of(config, data, part) for part in (VALID, TEST))
    require_test_cases(config, test)
    if config["show_progress"]:
        _announce(config, data, manifest)

    with create_folder(output, last=RESULT) as draft:
        trainer = fit(config, data, valid)
        valid_metrics = trainer.best_valid_result or (trainer.evaluate(valid) if valid else {})
        test_metrics, ranks = trainer.rank(test, keep_top=True)
        kept = trainer.model, trainer.dataset, data
        if config["refit"]:
            kept = refit(config, data, trainer.best_epoch)
        with stages.timed("saving"), writing(output):
            write_model(draft, *kept)
        seconds = {"total": time.perf_counter() - start, **stages.seconds}
        result = Result(
            model=label(config),
            dataset=config["dataset"],
            synthetic=manifest.get("synthetic", False),
            task=config["task"],
            protocol={k: v for k, v in asdict(config.protocol).items() if k != "task"},
            seed=config["seed"],
            reads_history=trainer.dataset.traits.reads_history,
            cases={"valid": len(valid), "test": len(test)},
            dropped_cases={"valid": valid.dropped, "test": test.dropped},
            valid=valid_metrics,
            test=test_metrics,
            best_epoch=trainer.best_epoch,
            curve=trainer.curve,
            notes=run_notes(trainer, valid, test),
            seconds={stage: round(spent, 3) for stage, spent in seconds.items()},
            cached=stages.reused,
            manifest=manifest,
            versions={"recbole-poi": __version__, **library_versions()},
            output=Path(output),
            refit=config["refit"],
            hashes=hashes,
        )
        with writing(output):
            write_result(draft, result, ranks)
    return result


def run_hashes(config: PlaceConfig, data: SplitData) -> dict[str, str]:
    """Return hashes of the code that a run would execute, and of the data that it would read."""
    rows = data.for_run(data.training.stages, with_text=reads_text(config))
    return {"code": code_hash(config.model_class), "data": rows.fingerprint()}


def cases_of(config: PlaceConfig, data: SplitData, part: int) -> Cases:
    """Return the validation or test cases of a run, having checked that the data can give them."""
    if config["task"] == "next":
        require_columns(data.training, ("timestamp",), "--task=next")
    n_places = len(data.training.places) - 1
    if max(config["topk"]) > max(n_places, _ALWAYS_ALLOWED_CUT_OFF):
        raise UserError(f"topk has {max(config['topk'])}, but there are only {n_places} places.")
    return make_cases(data, part, config.protocol)


def require_test_cases(config: PlaceConfig, test: Cases) -> None:
    """Raise UserError if there is nothing to test on."""
    if not len(test):
        raise UserError(
            f"No test case is left under --task={config['task']}. A case needs a user with a "
            "history, which takes three check-ins; under discover also a place new to that user."
        )


def fit(
    config: PlaceConfig,
    data: SplitData,
    valid: Cases | None,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> PlaceTrainer:
    """Train a model and return its trainer. It sees no test case and writes only to the cache."""
    dataset = PlaceDataset(config, data.training)
    model = new_model(dataset)
    with data.training.stages.timed("training"):
        trainer = make_trainer(model, dataset)
        trainer.train(valid, on_epoch)
    return trainer


def _announce(config: PlaceConfig, data: SplitData, manifest: Mapping[str, Any]) -> None:
    users, places = (size - 1 for size in data.training.shape)
    name = config["dataset"] + " (synthetic)" * manifest.get("synthetic", False)
    sizes = f"{len(data.visits):,} check-ins, {users:,} users, {places:,} places"
    logger.info("%s on %s, task %s: %s", label(config), name, config["task"], sizes)
