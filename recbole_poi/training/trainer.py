"""RecBole's trainer for a model, with our evaluation and no files of its own."""

import logging
import math
import os
import time
from collections.abc import Callable
from typing import Any

import torch
from recbole.trainer import trainer as recbole_trainer
from recbole.utils import get_tensorboard, get_trainer

from recbole_poi.artifacts.result import Epoch
from recbole_poi.data.cases import Cases
from recbole_poi.data.indexed import SplitData
from recbole_poi.errors import ModelError
from recbole_poi.evaluation.metrics import higher_is_better, mean_values
from recbole_poi.evaluation.ranks import Ranks, rank_cases
from recbole_poi.host.compat.quirks import clear_cached_embeddings
from recbole_poi.host.compat.recbole_models import recbole_ancestors
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.training.building import new_model
from recbole_poi.training.checkpoint import Checkpoint
from recbole_poi.training.loader import Loader
from recbole_poi.training.state import capture_state, learned_tensors, restore_state

logger = logging.getLogger(__name__)
_recbole_logger = logger.getChild("recbole")
_recbole_logger.setLevel(logging.WARNING)

_FUSED_OPTIMIZERS = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}


class _NoTensorBoard:
    """Takes the place of the TensorBoard log that RecBole would open in the working directory."""

    def add_scalar(self, *_: Any) -> None:
        """Log nothing."""


def _tensorboard_for(trainers_logger: logging.Logger) -> Any:
    """Give our trainers no log, and leave any other RecBole trainer in the process as it is."""
    return (
        _NoTensorBoard() if trainers_logger is _recbole_logger else get_tensorboard(trainers_logger)
    )


recbole_trainer.get_tensorboard = _tensorboard_for


class PlaceTrainer:
    """A mixin for any of RecBole's trainers. Their loops and their early stopping stay.

    Attributes:
        curve: The loss and the validation score after each epoch that was validated.
        best_epoch: The epoch whose weights the model is left with, from 1.
        plateau_epochs: The epochs after which the learning rate falls by `plateau_decay`.
    """

    config: PlaceConfig
    model: Any
    epochs: int
    start_epoch: int
    cur_step: int
    optimizer: Any
    eval_collector: Any
    train_loss_dict: dict[int, float]
    best_valid_result: dict[str, float] | None
    fit: Callable[..., Any]
    # RecBole assigns the root logger. This one is how `_tensorboard_for` knows our trainers.
    logger = property(lambda _: _recbole_logger, lambda *_: None)

    def __init__(self, dataset: PlaceDataset, model: Any) -> None:
        self.dataset = dataset
        config = dataset.config
        config["checkpoint_dir"] = os.curdir  # RecBole would make the folder, and not use it.
        config["valid_metric_bigger"] = higher_is_better(config.valid_metric)
        super().__init__(config, model)  # type: ignore[call-arg]
        self.curve: list[Epoch] = []
        self.best_epoch = 0
        self.plateau_epochs: list[int] = []
        self._checkpoint: Checkpoint | None = None
        self.best_state: tuple[dict[str, Any], dict[str, Any]] | None = None

    def train(
        self,
        valid: Cases | None,
        on_epoch: Callable[[Epoch], None] | None = None,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        """Run RecBole's loop, and leave the model at its best epoch or, with no cases, its last."""
        config = self.config
        loader = Loader(self.model, self.dataset)
        self._checkpoint = checkpoint
        earlier = checkpoint.state if checkpoint else None
        start = time.perf_counter() - (
            earlier["curve"][-1][1] if earlier and earlier["curve"] else 0
        )

        def validated(index: int, score: float) -> None:
            point = Epoch(
                index + 1, time.perf_counter() - start, self.train_loss_dict[index], score
            )
            self.curve.append(point)
            if self.cur_step and config["plateau_decay"]:
                self.plateau_epochs.append(index + 1)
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
            self._pretrain(loader, epochs=0 if earlier else config["pretrain_epochs"])
            if earlier:
                restore_state(self, loader, earlier)
            self.fit(loader, valid, verbose=False, callback_fn=validated)
        if self.best_state:
            weights, others = self.best_state
            self.model.load_state_dict(weights)
            self.model.load_other_parameter(others)
        clear_cached_embeddings(self.model)
        self.model.finish_training()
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

    def _pretrain(self, loader: Loader, *, epochs: int) -> None:
        """Take a staged model through every stage but its last, with a new optimiser for each."""
        for stage in self.model.stages:
            self.model.begin_stage(stage)
            self.optimizer = self._build_optimizer()
            if stage != self.model.stages[-1]:
                for epoch in range(min(epochs, self.config.epochs)):
                    super()._train_epoch(loader, epoch)  # type: ignore[misc]

    def _train_epoch(self, loader: Loader, epoch: int, **options: Any) -> Any:
        if self.model.closed_form:
            return 0.0
        if epoch > self.start_epoch and self._checkpoint and self._checkpoint.is_due():
            self._checkpoint.save(capture_state(self, loader, epochs_done=epoch))
        if epoch in self.plateau_epochs:
            for group in self.optimizer.param_groups:
                group["lr"] *= self.config.plateau_decay
        return super()._train_epoch(loader, epoch, **options)  # type: ignore[misc]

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
            {name: value.detach().clone() for name, value in state.items()}
            for state in (self.model.state_dict(), learned_tensors(self.model))
        )
        self.best_state = weights, others
        self.best_epoch = epoch + 1

    def _add_hparam_to_tensorboard(self, best_valid_result: float) -> None:
        """Log nothing."""

    def _check_nan(self, loss: torch.Tensor) -> None:
        if not torch.isfinite(loss):
            raise ModelError("The training loss is no longer finite. Try a lower learning_rate.")


def make_trainer(model: Any, dataset: PlaceDataset) -> PlaceTrainer:
    """Return the trainer that RecBole would choose for this model, with our mixin."""
    base = get_trainer(model.type, next(iter(recbole_ancestors(type(model))), "Other"))
    return type(f"Place{base.__name__}", (PlaceTrainer, base), {})(dataset, model)


def train_model(
    config: PlaceConfig,
    data: SplitData,
    valid: Cases | None,
    *,
    repeating: PlaceTrainer | None = None,
    on_epoch: Callable[[Epoch], None] | None = None,
    checkpoint: Checkpoint | None = None,
) -> PlaceTrainer:
    """Build and train a model, and return its trainer. It is given no test case.

    Args:
        config: The run's settings.
        data: The rows, of which the model sees the training part.
        valid: The cases that choose the best epoch. With none, the last epoch is kept.
        repeating: An earlier training to follow: up to its best epoch, at its learning rates.
        on_epoch: Called after each validation.
        checkpoint: Where to keep the state now and then, and what to continue from.
    """
    dataset = PlaceDataset(config, data.training)
    if not config.model_class.closed_form:
        # A process's first optimiser imports much of torch, which is no part of training's time.
        torch.optim.SGD([torch.zeros(1)])
    model = new_model(dataset)
    with data.training.timer.timed("training"):
        trainer = make_trainer(model, dataset)
        if repeating:
            trainer.epochs = repeating.best_epoch or trainer.epochs
            trainer.plateau_epochs = repeating.plateau_epochs
        trainer.train(valid, on_epoch, checkpoint)
    return trainer
