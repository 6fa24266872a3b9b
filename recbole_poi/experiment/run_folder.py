"""Writing and reading a run folder. Nothing in one is pickled."""

import json
import time
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from recbole_poi.data.indexed import SplitData
from recbole_poi.embeddings.vectors import save_word2vec
from recbole_poi.errors import UserError
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.result import Result
from recbole_poi.host.building import saved_model
from recbole_poi.host.collector import Ranks
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.trainer import Epoch
from recbole_poi.host.weights import save_weights

FORMAT_VERSION = 1
RESULT, SETTINGS, WEIGHTS, RANKS = "result.json", "settings.yaml", "weights.npz", "test_ranks.npz"
VECTORS = "place_vectors.txt"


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
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is not an empty folder. Remove it, or give another --output.")
    return folder


def write_model(folder: Path, model: Any, dataset: PlaceDataset, data: SplitData) -> None:
    """Write the settings, the weights, the check-ins and the places."""
    settings = {key: value for key, value in dataset.config.settings.items() if key != "output"}
    (folder / SETTINGS).write_text(yaml.safe_dump(settings, sort_keys=False), "utf-8")
    save_weights(model, folder / WEIGHTS)
    data.save(folder)
    if dataset.config["poi_embedding"]:
        save_word2vec(folder / VECTORS, data.training.places.ids[1:], model.starting_vectors[1:])


def write_result(folder: Path, result: Result, ranks: Ranks) -> None:
    """Write the result and the rank of every test target."""
    np.savez_compressed(folder / RANKS, **vars(ranks))
    fields = {key: value for key, value in asdict(result).items() if key != "output"}
    text = json.dumps({**fields, "format_version": FORMAT_VERSION}, indent=2)
    (folder / RESULT).write_text(text + "\n", "utf-8")


def read_result(folder: Path) -> Result:
    """Read a run folder's result."""
    if not (folder / RESULT).is_file():
        raise UserError(f"{folder} is not a run folder: it has no {RESULT}. `train` writes one.")
    with _reading(folder):
        fields = json.loads((folder / RESULT).read_bytes())
        if (version := fields.pop("format_version")) > FORMAT_VERSION:
            raise UserError(
                f"{folder} has format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade recbole-poi."
            )
        fields["curve"] = [Epoch(**point) for point in fields["curve"]]
        return Result(**fields, output=folder)


def read_ranks(folder: Path) -> Ranks:
    """Read the ranks of a run's test targets."""
    with _reading(folder), (folder / RANKS).open("rb") as stream:
        return Ranks(**np.load(stream))


def read_run(folder: Path) -> SavedRun:
    """Rebuild a run's model. It needs neither the data set nor a GPU."""
    result = read_result(folder)
    config = plan_run({"config_files": folder / SETTINGS, "use_gpu": False})
    with _reading(folder):
        data = SplitData.load(folder)
        dataset = PlaceDataset(config, data.training)
        return SavedRun(result, saved_model(dataset, folder / WEIGHTS), dataset, data)


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    damage = OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, AttributeError
    try:
        yield
    except UserError:
        raise
    except (*damage, zipfile.BadZipFile) as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"{folder} is damaged ({cause}). Copy it again, or retrain.") from error
