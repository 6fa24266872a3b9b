"""Writing and reading a run folder. Nothing in one is pickled."""

import hashlib
import json
import random
import time
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml

from recbole_poi.data.indexed import SplitData
from recbole_poi.embeddings.vectors import save_word2vec
from recbole_poi.errors import UserError
from recbole_poi.experiment.plan import label, plan_run
from recbole_poi.experiment.result import Result
from recbole_poi.files import checksum, has_checksum, is_empty
from recbole_poi.host.building import saved_model
from recbole_poi.host.collector import Ranks
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.trainer import Epoch
from recbole_poi.host.traits import recbole_ancestors
from recbole_poi.host.weights import save_weights
from recbole_poi.models.registry import find_model

# Version 2 adds checksums of the result and the ranks, and the ratings of held-out rows.
FORMAT_VERSION = 2
RESULT, SETTINGS, WEIGHTS, RANKS = "result.json", "settings.yaml", "weights.npz", "test_ranks.npz"
VECTORS = "place_vectors.txt"
# What a model is rebuilt from. The result holds a checksum of each.
_MODEL_FILES = (SETTINGS, WEIGHTS, "checkins.parquet", "places.parquet")
# These models would unpickle a checkpoint that the settings name, only to start training from it.
_NO_CHECKPOINT: dict[str, dict[str, Any]] = {
    "ConvNCF": {"train_method": "no_pretrain"},
    "NAIS": {"pretrain_path": None},
    "NeuMF": {"use_pretrain": False},
}


@dataclass(frozen=True)
class SavedRun:
    """A run folder's model, ready to score on the CPU, with the rows it was trained beside."""

    result: Result
    model: Any
    dataset: PlaceDataset
    data: SplitData


def choose_folder(output: str | Path | None, name: str) -> Path:
    """Return the folder to write: the given one if it is new or empty, else one under `saved/`."""
    if output is None:
        return Path("saved") / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    folder = Path(output).expanduser()
    if folder.exists() and (not folder.is_dir() or not is_empty(folder)):
        raise UserError(f"{folder} is not an empty folder. Remove it, or give another --output.")
    return folder


def write_model(folder: Path, model: Any, dataset: PlaceDataset, data: SplitData) -> None:
    """Write the settings, the weights, the check-ins and the places."""
    settings = {key: value for key, value in dataset.config.settings.items() if key != "output"}
    (folder / SETTINGS).write_bytes(yaml.safe_dump(settings, sort_keys=False).encode())
    save_weights(model, folder / WEIGHTS)
    data.save(folder)
    if dataset.config["poi_embedding"]:
        save_word2vec(folder / VECTORS, data.training.places.ids[1:], model.starting_vectors[1:])


def write_result(folder: Path, result: Result, ranks: Ranks) -> None:
    """Write the result and the rank of every test target. It comes last: it completes a folder."""
    np.savez_compressed(folder / RANKS, **vars(ranks))
    fields = {key: value for key, value in asdict(result).items() if key != "output"}
    fields["checksums"] = {file.name: checksum(file) for file in sorted(folder.iterdir())}
    fields["format_version"] = FORMAT_VERSION
    fields = json.loads(json.dumps(fields))
    fields["checksums"][RESULT] = _content_checksum(fields)
    (folder / RESULT).write_text(json.dumps(fields, indent=2) + "\n", "utf-8")


def read_result(folder: Path) -> Result:
    """Read a run folder's result."""
    with _reading(folder):
        fields = _result_fields(folder)
        del fields["checksums"]
        fields["curve"] = [Epoch(**point) for point in fields["curve"]]
        return Result(**fields, output=folder)


def read_settings(folder: Path) -> dict[str, Any]:
    """Read the settings that a run was trained with."""
    _check_files(folder, SETTINGS)
    with _reading(folder):
        return dict(yaml.safe_load((folder / SETTINGS).read_bytes()))


def read_ranks(folder: Path) -> Ranks:
    """Read the ranks of a run's test targets."""
    _check_files(folder, RANKS)
    with _reading(folder), (folder / RANKS).open("rb") as stream:
        return Ranks(**np.load(stream))


def read_run(folder: Path) -> SavedRun:
    """Rebuild a run's model. It needs neither the data set nor a GPU."""
    result = read_result(folder)
    optional = [name for name in (RANKS, VECTORS) if (folder / name).exists()]
    _check_files(folder, *_MODEL_FILES, *optional)
    try:
        find_model(name := result.model.partition("+")[0])
    except UserError:
        raise UserError(
            f"{folder} was trained with {name}, which is not available here. Install the package "
            "that provides it, or call register_model before loading."
        ) from None
    config = plan_run({"config_files": folder / SETTINGS, "use_gpu": False})
    described = {"task": result.task, **result.protocol}
    if result.model != label(config) or described != asdict(config.protocol):
        raise UserError(f"{folder / RESULT} does not match {SETTINGS}. Copy it again, or retrain.")
    for ancestor in recbole_ancestors(config.model_class):
        config.final_config_dict.update(_NO_CHECKPOINT.get(ancestor, {}))
    with _reading(folder), _random_state_kept():
        data = SplitData.load(folder)
        dataset = PlaceDataset(config, data.training)
        return SavedRun(result, saved_model(dataset, folder / WEIGHTS), dataset, data)


def _result_fields(folder: Path) -> dict[str, Any]:
    if not (folder / RESULT).is_file():
        cause = f"it has no {RESULT}" if folder.is_dir() else "there is no such folder"
        raise UserError(f"{folder} is not a run folder: {cause}. `train --output=DIR` writes one.")
    try:
        fields = json.loads((folder / RESULT).read_bytes())
    except ValueError:
        raise ValueError(f"{RESULT} is not JSON") from None
    if (version := fields["format_version"]) > FORMAT_VERSION:
        raise UserError(
            f"{folder} has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade recbole-poi."
        )
    expected = fields["checksums"].pop(RESULT, None)
    if (expected or version > 1) and expected != _content_checksum(fields):
        raise ValueError(f"{RESULT} is not as training wrote it")
    del fields["format_version"]
    return fields


def _check_files(folder: Path, *names: str) -> None:
    """Refuse files that are missing or changed. Such a file can still parse, and even fit."""
    with _reading(folder):
        expected = _result_fields(folder)["checksums"]
        for name in names:
            if not (folder / name).is_file():
                raise ValueError(f"{name} is missing")
            is_listed = name in expected or name in _MODEL_FILES  # Version 1 lists no others.
            if is_listed and not has_checksum(folder / name, expected[name]):
                raise ValueError(f"{name} is not as training wrote it")


def _content_checksum(fields: dict[str, Any]) -> str:
    """Hash what a result says, however its JSON is laid out."""
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


@contextmanager
def _random_state_kept() -> Iterator[None]:
    """Building a model seeds the global generators, which belong to the program that loads it."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    damage = OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, AttributeError
    try:
        yield
    except UserError:
        raise
    except (*damage, zipfile.BadZipFile, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"{folder} is damaged ({cause}). Copy it again, or retrain.") from error
