"""Training once more, on every row, for a model that is to be deployed."""

from dataclasses import replace
from typing import Any

from recbole_poi.data.indexed import SplitData
from recbole_poi.experiment.plan import reads_text
from recbole_poi.host.building import new_model
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.loading import load_data
from recbole_poi.host.trainer import make_trainer

REFIT_NOTE = (
    "The saved model was refitted on all rows, held-out ones included. "
    "These metrics come from before the refit."
)


def refit(evaluated: PlaceDataset, epochs: int) -> tuple[Any, PlaceDataset, SplitData]:
    """Train a fresh model with the same settings and seed, and return what a run folder keeps.

    Args:
        evaluated: The training rows of the model that was evaluated.
        epochs: Its best epoch. No row is left to decide when to stop.
    """
    config, stages = evaluated.config, evaluated.training.stages
    with stages.timed("refit"):
        with_text = reads_text(config)
        data = load_data(config.settings, with_text=with_text, hold_out=False)
        data = data.for_run(stages, with_text=with_text)
        # With nothing held out, any order would look like the order of the visits.
        dataset = PlaceDataset(config, replace(data.training, in_order=evaluated.training.in_order))
        trainer: Any = make_trainer(new_model(dataset), dataset)
        trainer.epochs = epochs
        trainer.train(None)
    return trainer.model, dataset, data
