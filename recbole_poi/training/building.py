"""Building a model that is ready to train."""

from dataclasses import replace
from typing import Any

import torch
from recbole.utils import init_seed

from recbole_poi.data.cases import longest_history
from recbole_poi.errors import ModelError, SettingsError, UserError
from recbole_poi.host.compat.recbole_models import recbole_ancestors, recbole_properties
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import make_query
from recbole_poi.training.embedding_init import start_from_vectors

_ROUNDING = 2e-3  # cuDNN computes recurrent layers with ten bits of precision.


def new_model(dataset: PlaceDataset) -> Any:
    """Build a model, and fit the parts of it that gradient descent does not."""
    config = dataset.config
    dataset.training.require(config.model_class.needs, config.model)
    init_seed(config.seed, config.reproducibility)
    with dataset.training.timer.timed("preparation"):
        model = _construct(dataset)
        model.prepare(dataset)
        if config["poi_embedding"]:
            model.starting_vectors = start_from_vectors(model, dataset)
    model = model.to(config.device)
    if model.causal:
        _require_causal(model, dataset)
    return model


def _construct(dataset: PlaceDataset) -> Any:
    """Call a model's constructor. RecBole's refuse a bad setting with any kind of exception."""
    config = dataset.config
    try:
        return config.model_class(config, dataset)
    except Exception as error:
        ancestors = recbole_ancestors(config.model_class)
        of_recbole = [name for model in ancestors for name in recbole_properties(f"model/{model}")]
        changed = [name for name in of_recbole if config.settings[name] != config.defaults[name]]
        if isinstance(error, UserError) or config.is_plugin or not changed:
            raise
        raise SettingsError(f"{config.model} refuses {' or '.join(changed)}: {error!r}") from error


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
        raise ModelError(
            f"{config['model']} declares that it is causal, but later check-ins change its "
            "earlier states. Mask them in encode."
        )
