"""RecBole's trainer for a model, with our evaluation and no files of its own."""

import logging
import math
import os
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.trainer import trainer as recbole_trainer
from recbole.utils import get_tensorboard, get_trainer

from recbole_poi.artifacts.result import Epoch
from recbole_poi.data.cases import Cases
from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import ModelError
from recbole_poi.evaluation.metrics import higher_is_better, mean_values
from recbole_poi.evaluation.ranks import Ranks, rank_cases
from recbole_poi.host.batches import epoch_batches
from recbole_poi.host.compat.quirks import clear_cached_embeddings
from recbole_poi.host.compat.recbole_models import recbole_ancestors
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.traits import PlaceModel, learned_attributes
from recbole_poi.terminal import progress_bar
from recbole_poi.training.building import new_model

logger = logging.getLogger(__name__)

_FUSED_OPTIMIZERS = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}


class _NoTensorBoard:
    """Takes the place of the TensorBoard log that RecBole would open in the working directory."""

    def add_scalar(self, *_: Any) -> None:
        """Log nothing."""


def _tensorboard_for(trainers_logger: logging.Logger) -> Any:
    """Give our trainers no log, and leave any other RecBole trainer in the process as it is."""
    return _NoTensorBoard() if trainers_logger is logger else get_tensorboard(trainers_logger)


recbole_trainer.get_tensorboard = _tensorboard_for


class _Loader:
    """What RecBole's training loop iterates, once per epoch."""

    def __init__(self, model: PlaceModel, dataset: PlaceDataset) -> None:
        self.model = model
        self.dataset = dataset
        self.rng = np.random.default_rng(dataset.config.seed)
        self.n_batches = 0
        self.bar = progress_bar(show=dataset.config.show_progress)
        self._task = self.bar.add_task("Training", total=None)

    def __iter__(self) -> Iterator[Interaction]:
        self.n_batches = 0
        for batch in epoch_batches(self.model, self.dataset, self.rng):
            yield batch
            self.n_batches += 1
            self.model.after_step()
            self.bar.update(self._task, completed=self.n_batches)
        self.bar.update(self._task, total=self.n_batches)


class PlaceTrainer:
    """A mixin for any of RecBole's trainers. Their loops and their early stopping stay.

    Attributes:
        curve: The loss and the validation score after each epoch that was validated.
        best_epoch: The epoch whose weights the model is left with, from 1.
    """

    config: PlaceConfig
    model: Any
    epochs: int
    eval_collector: Any
    train_loss_dict: dict[int, float]
    best_valid_result: dict[str, float] | None
    fit: Callable[..., Any]
    # RecBole assigns the root logger. This one is how `_tensorboard_for` knows our trainers.
    logger = property(lambda _: logger, lambda *_: None)

    def __init__(self, dataset: PlaceDataset, model: Any) -> None:
        self.dataset = dataset
        config = dataset.config
        config["checkpoint_dir"] = os.curdir  # It must exist, and stays unused.
        config["valid_metric_bigger"] = higher_is_better(config.valid_metric)
        super().__init__(config, model)  # type: ignore[call-arg]
        self.curve: list[Epoch] = []
        self.best_epoch = 0
        self._best_state: tuple[dict[str, Any], dict[str, Any]] | None = None

    def train(self, valid: Cases | None, on_epoch: Callable[[Epoch], None] | None = None) -> None:
        """Run RecBole's loop, and leave the model at its best epoch or, with no cases, its last."""
        config = self.config
        loader = _Loader(self.model, self.dataset)
        start = time.perf_counter()

        def validated(index: int, score: float) -> None:
            point = Epoch(
                index + 1, time.perf_counter() - start, self.train_loss_dict[index], score
            )
            self.curve.append(point)
            # On a small table a few epochs are too few steps to tell a plateau from noise.
            steps_per_validation = max(loader.n_batches, 1) * config.eval_step
            validations = math.ceil((config["stopping_batches"] or 0) / steps_per_validation)
            self.stopping_step = max(config.stopping_step, validations)
            if config.show_progress and not self.model.closed_form:
                line = "epoch %3d  loss %9.4f  valid %s %.4f"
                logger.info(line, point.epoch, point.loss, config.valid_metric, score)
            if on_epoch:
                on_epoch(point)

        with loader.bar:
            self.fit(loader, valid, verbose=False, callback_fn=validated)
        if self._best_state:
            weights, others = self._best_state
            self.model.load_state_dict(weights)
            self.model.load_other_parameter(others)
        clear_cached_embeddings(self.model)
        self.model.eval()

    def rank(self, cases: Cases, *, keep_top: bool = False) -> tuple[dict[str, float], Ranks]:
        """Score every case against the whole catalogue, and return the metrics and the ranks."""
        self.model.eval()
        clear_cached_embeddings(self.model)
        needs_top = keep_top or self.eval_collector.register.need("rec.items")
        top_size = max(self.config.topk) if needs_top else 0
        with self.dataset.training.timer.timed("evaluation"):
            ranks = rank_cases(self.model, self.dataset, cases, top_size=top_size)
            return mean_values(ranks, self.eval_collector, self.config), ranks

    def evaluate(self, eval_data: Cases, **_: Any) -> dict[str, float]:
        """Return the metrics of the current weights. RecBole's loop calls this to validate."""
        return self.rank(eval_data)[0]

    def _train_epoch(self, *arguments: Any, **options: Any) -> Any:
        if self.model.closed_form:
            return 0.0
        return super()._train_epoch(*arguments, **options)  # type: ignore[misc]

    def _build_optimizer(self, **options: Any) -> Any:
        config = self.config
        if self.model.closed_form:
            return None
        if config.learner not in _FUSED_OPTIMIZERS:
            return super()._build_optimizer(**options)  # type: ignore[misc]
        return _FUSED_OPTIMIZERS[config.learner](
            options.get("params", self.model.parameters()),
            lr=config.learning_rate,
            weight_decay=config.weight_decay,
            fused=True,  # The same update as RecBole's, in one pass over memory.
        )

    def _save_checkpoint(self, epoch: int, **_: Any) -> None:
        """Keep the best state in memory. RecBole's file would pickle the whole config."""
        weights, others = (
            {name: _snapshot(value) for name, value in state.items()}
            for state in (self.model.state_dict(), learned_attributes(self.model))
        )
        self._best_state = weights, others
        self.best_epoch = epoch + 1

    def _add_hparam_to_tensorboard(self, best_valid_result: float) -> None:
        """Log nothing."""

    def _check_nan(self, loss: torch.Tensor) -> None:
        if not torch.isfinite(loss):
            raise ModelError("The training loss is no longer finite. Try a lower learning_rate.")


def _snapshot(value: Any) -> Any:
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


def make_trainer(model: Any, dataset: PlaceDataset) -> PlaceTrainer:
    """Return the trainer that RecBole would choose for this model, with our mixin."""
    base = get_trainer(model.type, next(iter(recbole_ancestors(type(model))), "Other"))
    return type(f"Place{base.__name__}", (PlaceTrainer, base), {})(dataset, model)


def train_model(
    config: PlaceConfig,
    data: SplitData,
    valid: Cases | None,
    *,
    epochs: int | None = None,
    on_epoch: Callable[[Epoch], None] | None = None,
) -> PlaceTrainer:
    """Build and train a model, and return its trainer. It is given no test case.

    Args:
        config: The run's settings.
        data: The rows, of which the model sees the training part.
        valid: The cases that choose the best epoch. With none, the last epoch is kept.
        epochs: Train for this many, whatever the settings say.
        on_epoch: Called after each validation.
    """
    dataset = PlaceDataset(config, data.training)
    model = new_model(dataset)
    with data.training.timer.timed("training"):
        trainer = make_trainer(model, dataset)
        trainer.epochs = epochs or trainer.epochs
        trainer.train(valid, on_epoch)
    return trainer
