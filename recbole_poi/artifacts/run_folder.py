"""Saving a trained model with its rows, and loading it again. Nothing is pickled."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import yaml

from recbole_poi.artifacts.layout import (
    CHECKINS,
    PLACES,
    RANKS,
    RESULT,
    SETTINGS,
    VECTORS,
    WEIGHTS,
    WORD_VECTORS,
    WORDS,
    check_files,
    choose_folder,
    read_record,
    reading,
)
from recbole_poi.artifacts.result import Result, read_result, write_result
from recbole_poi.artifacts.weights import load_weights, save_weights
from recbole_poi.config.yaml_files import read_yaml
from recbole_poi.data.cases import Protocol
from recbole_poi.data.indexed import SplitData
from recbole_poi.embeddings.vectors import save_word2vec
from recbole_poi.errors import RunFolderError
from recbole_poi.files import create_folder, replace_folder, writing
from recbole_poi.host.compat.recbole_models import quirks_of
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.registry import configure, model_names
from recbole_poi.text.review_words import review_words

_OPTIONAL = {RANKS, VECTORS, WORD_VECTORS}


@dataclass(frozen=True)
class TrainedRun:
    """A model that is ready to score, with the rows that it was trained beside.

    `stored_words` are those of `review_words`, where the texts themselves are no longer at hand.
    `other_files` are those of its folder that scoring does not need, kept for saving it again.
    """

    result: Result
    model: Any
    dataset: PlaceDataset
    data: SplitData
    stored_words: pd.DataFrame | None = None
    other_files: Mapping[str, bytes] = field(default_factory=dict)

    def review_words(self) -> pd.DataFrame | None:
        """Return the words that reviewers use for each place, if the run read any text."""
        return review_words(self.data.training) if self.stored_words is None else self.stored_words


def write_model(folder: Path, run: TrainedRun) -> None:
    """Write the settings, the weights, the check-ins and the places."""
    model, dataset, data = run.model, run.dataset, run.data
    settings = {key: value for key, value in dataset.config.settings.items() if key != "output"}
    (folder / SETTINGS).write_bytes(yaml.safe_dump(settings, sort_keys=False).encode())
    save_weights(model, folder)
    data.save(folder, with_graph=model.reads_graph)
    if (words := run.review_words()) is not None:
        words.to_parquet(folder / WORDS, index=False)
    if model.word_vectors is not None:
        save_word2vec(folder / WORD_VECTORS, *model.word_vectors)
    if model.starting_vectors is not None:
        save_word2vec(folder / VECTORS, data.training.places.ids[1:], model.starting_vectors[1:])


def save_run(run: TrainedRun, folder: Path, *, replace: bool = False) -> None:
    """Write a run folder, into a new or empty folder or in place of a run's."""
    if replace and (folder / RESULT).exists():
        own = {RESULT, *read_record(folder)["checksums"]}
        if others := sorted(file.name for file in folder.iterdir() if file.name not in own):
            raise RunFolderError(f"Replacing {folder} would lose {others[0]}. Move that first.")
        drafting = replace_folder(folder)
    else:
        drafting = create_folder(choose_folder(folder, ""), last=RESULT)
    with drafting as draft, writing(folder):
        write_model(draft, run)
        for name, content in run.other_files.items():
            (draft / name).write_bytes(content)
        write_result(draft, run.result, None)


def read_settings(folder: Path) -> dict[str, Any]:
    """Read the settings that a run was trained with."""
    check_files(folder, [SETTINGS])
    with reading(folder, SETTINGS):
        return dict(yaml.safe_load((folder / SETTINGS).read_bytes()))


def read_run(folder: Path) -> TrainedRun:
    """Rebuild a run's model. It needs neither the data set nor a GPU."""
    result = read_result(folder)
    listed = read_record(folder)["checksums"]
    absent = {name for name in _OPTIONAL if not (folder / name).exists()}
    check_files(folder, {SETTINGS, WEIGHTS, CHECKINS, PLACES, *listed} - absent)

    name = result.model.partition("+")[0]
    if name not in model_names():
        raise RunFolderError(
            f"{folder} was trained with {name}, which is not available here. Install the package "
            "that provides it, or call register_model before loading."
        )
    config = configure(read_yaml(folder / SETTINGS) | {"use_gpu": False})
    if result.model != config.label or Protocol(result.task, **result.protocol) != config.protocol:
        raise RunFolderError(
            f"{folder / RESULT} does not match {SETTINGS}. Copy it again, or retrain."
        )
    for key, value in quirks_of(config.model_class).on_load.items():
        config[key] = value

    with reading(folder, "the model"), seeded(config.seed):
        data = SplitData.load(folder)
        dataset = PlaceDataset(config, data.training)
        model = config.model_class(config, dataset)
        load_weights(model, folder)
        words = pd.read_parquet(folder / WORDS) if WORDS in listed else None
        others = {name: (folder / name).read_bytes() for name in _OPTIONAL & listed.keys() - absent}
    return TrainedRun(result, model.eval(), dataset, data, words, others)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators inside a block, and then give the program its own state back.

    Some of RecBole's models draw state that they do not save, so loading repeats training's seed.
    """
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(seed)
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
