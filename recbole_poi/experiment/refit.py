"""Training once more, on every row, for a model that is to be deployed."""

from typing import Any

from recbole_poi.data.indexed import SplitData
from recbole_poi.host.building import new_model
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.trainer import make_trainer


def refit(config: PlaceConfig, data: SplitData, epochs: int) -> tuple[Any, PlaceDataset, SplitData]:
    """Train a fresh model with the same settings and seed, and return what a run folder keeps.

    Args:
        config: The settings of the model that was evaluated.
        data: Its rows.
        epochs: Its best epoch. No row is left to decide when to stop.
    """
    with data.training.stages.timed("refit"):
        data = data.with_nothing_held_out()
        dataset = PlaceDataset(config, data.training)
        trainer: Any = make_trainer(new_model(dataset), dataset)
        trainer.epochs = epochs
        trainer.train(None)
    return trainer.model, dataset, data
