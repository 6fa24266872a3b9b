"""Building a model: fresh and ready to train, or from saved weights."""

import random
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from recbole.utils import init_seed

from recbole_poi.data.cases import longest_history
from recbole_poi.errors import UserError
from recbole_poi.host.dataset import PlaceDataset, require_columns
from recbole_poi.host.pretrained import start_from_vectors
from recbole_poi.host.queries import make_query
from recbole_poi.host.weights import load_weights

_ROUNDING = 2e-3  # cuDNN computes recurrent layers with ten bits of precision.


def new_model(dataset: PlaceDataset) -> Any:
    """Build a model and fit its fixed parts."""
    config, training = dataset.config, dataset.training
    require_columns(training, dataset.traits.needs, config["model"])
    init_seed(config["seed"], config["reproducibility"])
    with training.stages.timed("preparation"):
        model = _construct(dataset)
        if hasattr(model, "prepare"):
            model.prepare(dataset)
        if config["poi_embedding"]:
            model.starting_vectors = start_from_vectors(model, dataset)
    model = model.to(config["device"])
    if dataset.traits.causal:
        _require_causal(model, dataset)
    return model


def saved_model(dataset: PlaceDataset, weights: Path) -> Any:
    """Build a model and give it saved weights."""
    # Some of RecBole's models draw state that they do not save, so loading repeats the seed.
    # init_seed would also reset the GPU generators and cuDNN flags of the program that loads.
    for seed in (random.seed, np.random.seed, torch.default_generator.manual_seed):
        seed(dataset.config["seed"])
    model = _construct(dataset).to(dataset.config["device"])
    load_weights(model, weights)
    return model.eval()


def _construct(dataset: PlaceDataset) -> Any:
    config = dataset.config
    try:
        return config.model_class(config, dataset)
    except Exception as error:
        if isinstance(error, UserError) or not _raised_by_recbole(error):
            raise
        raise UserError(f"{config['model']} refuses these settings or data: {error!r}") from error


@torch.no_grad()
def _require_causal(model: Any, dataset: PlaceDataset) -> None:
    """Refuse a model that could read its targets, in training and in evaluation."""
    whole, config = longest_history(dataset.training.visits), dataset.config
    length = min(int(whole.stop[0] - whole.start[0]), config["MAX_ITEM_LIST_LENGTH"])
    if length < 2:
        return
    model.eval()
    windows = (replace(whole, stop=whole.start + n) for n in (length // 2, length))
    short, long = (model.encode(make_query(dataset, w).to(config["device"])) for w in windows)
    model.train()
    if (short - long[:, : length // 2]).abs().max() > _ROUNDING * short.abs().max():
        raise UserError(
            f"{config['model']} declares that it is causal, but later check-ins change its "
            "earlier states. Mask them in encode."
        )


def _raised_by_recbole(error: BaseException) -> bool:
    """RecBole's constructors check settings with plain exceptions; a user's own bug is not one."""
    trace, modules = error.__traceback__, []
    while trace:
        modules.append(trace.tb_frame.f_globals.get("__name__", ""))
        trace = trace.tb_next
    return any(module.startswith("recbole.model.") for module in modules)
