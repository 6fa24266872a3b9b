"""RecBole's trainer for a model, with our evaluation and no files of its own."""

import logging
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import torch
from recbole.data.interaction import Interaction
from recbole.utils import get_trainer

from recbole_poi.data.cases import Cases
from recbole_poi.errors import UserError
from recbole_poi.host.batches import epoch_batches
from recbole_poi.host.collector import RankCollector, Ranks
from recbole_poi.host.config import UNCUT_MRR
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.scoring import evaluation_batches, score_places
from recbole_poi.host.traits import recbole_ancestors
from recbole_poi.host.weights import clear_caches, other_state
from recbole_poi.terminal import progress_bar

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Epoch:
    """A point of the learning curve. `seconds` counts from the start of the first epoch."""

    epoch: int
    seconds: float
    loss: float
    valid: float


class _Inert:
    """Stands in for a part of RecBole's trainer that has nothing to do here."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *args, **kwargs: None


class _Loader:
    """What RecBole's training loop iterates, once per epoch."""

    def __init__(self, model: Any, dataset: PlaceDataset) -> None:
        self.model, self.dataset = model, dataset
        self.rng = np.random.default_rng(dataset.config["seed"])
        self.bar = progress_bar(show=dataset.config["show_progress"])
        self.batches = 0
        self.task = self.bar.add_task("Training", total=None)

    def __iter__(self) -> Iterator[Interaction]:
        for done, batch in enumerate(epoch_batches(self.model, self.dataset, self.rng)):
            yield batch
            self.batches = done + 1
            self.bar.update(self.task, completed=done)
        self.bar.update(self.task, total=self.batches)


class PlaceTrainer:
    """A mixin for any of RecBole's trainers. Their loops and optimisers stay."""

    config: Any
    model: Any
    evaluator: Any
    train_loss_dict: dict[int, float]
    best_valid_result: dict[str, float] | None
    fit: Callable[..., Any]

    def __init__(self, dataset: PlaceDataset, model: Any) -> None:
        self.dataset = dataset
        dataset.config["checkpoint_dir"] = tempfile.gettempdir()  # It must exist; it stays unused.
        # RecBole would open a TensorBoard log in the working directory.
        with mock.patch("recbole.trainer.trainer.get_tensorboard", lambda _: _Inert()):
            super().__init__(dataset.config, model)  # type: ignore[call-arg]
        self.eval_collector = RankCollector(self.config)
        self.curve: list[Epoch] = []
        self.best_epoch = 0
        self._best: tuple[dict[str, Any], dict[str, Any]] | None = None

    def train(self, valid: Cases | None, on_epoch: Callable[[Epoch], None] | None = None) -> None:
        """Run RecBole's loop and leave the model at its best epoch, or without cases its last."""
        loader, start = _Loader(self.model, self.dataset), time.perf_counter()

        def validated(index: int, score: float) -> None:
            point = Epoch(
                index + 1, time.perf_counter() - start, self.train_loss_dict[index], score
            )
            self.curve.append(point)
            # On a small table a few epochs are too few steps to tell a plateau from noise.
            between = loader.batches * self.config["eval_step"]
            waits = math.ceil((self.config["stopping_batches"] or 0) / between)
            self.stopping_step = max(self.config["stopping_step"], waits)
            if self.config["show_progress"] and not self.dataset.traits.closed_form:
                line = "epoch %3d  loss %9.4f  valid %s %.4f"
                logger.info(line, point.epoch, point.loss, self.config["valid_metric"], score)
            if on_epoch:
                on_epoch(point)

        with loader.bar:
            self.fit(loader, valid, verbose=False, callback_fn=validated)
        if self._best:
            self.model.load_state_dict(self._best[0])
            self.model.load_other_parameter(self._best[1])
        clear_caches(self.model)
        self.model.eval()

    def rank(self, cases: Cases, *, keep_top: bool = False) -> tuple[dict[str, float], Ranks]:
        """Score every case against the whole catalogue; return the metrics and the ranks."""
        self.model.eval()
        clear_caches(self.model)
        with self.dataset.training.stages.timed("evaluation"):
            score = partial(score_places, self.model, self.dataset)
            scored = (
                (batch, score(cases.histories.take(batch), cases.masked[batch]))
                for batch in evaluation_batches(self.dataset, cases.histories)
            )
            ranks = self.eval_collector.rank(cases.targets, scored, keep_top=keep_top)
            metrics = self.evaluator.evaluate(self.eval_collector.data_struct)
        if self.config["task"] == "next":
            digits = self.config["metric_decimal_place"]
            metrics[UNCUT_MRR] = round(ranks.reciprocal_ranks().mean(), digits)
        return {name: float(value) for name, value in metrics.items()}, ranks

    def evaluate(self, eval_data: Cases, **_: Any) -> dict[str, float]:
        """Return the metrics of the current weights. RecBole's loop calls this to validate."""
        return self.rank(eval_data)[0]

    def _build_optimizer(self, **kwargs: Any) -> Any:
        if self.dataset.traits.closed_form:  # torch's first optimiser takes a second to import.
            return _Inert()
        optimizer = super()._build_optimizer(**kwargs)  # type: ignore[misc]
        if isinstance(optimizer, torch.optim.Adam):
            for group in optimizer.param_groups:
                group["fused"] = True  # The same update in one pass over memory.
        _keep_gradients(self.model, optimizer)
        return optimizer

    def _save_checkpoint(self, epoch: int, **_: Any) -> None:
        """Keep the best state in memory. RecBole's file would pickle the whole config."""
        states = self.model.state_dict(), other_state(self.model)
        weights, other = (
            {k: v.detach().clone() if isinstance(v, torch.Tensor) else v for k, v in state.items()}
            for state in states
        )
        self._best, self.best_epoch = (weights, other), epoch + 1

    def _check_nan(self, loss: torch.Tensor) -> None:
        if not torch.isfinite(loss):
            raise UserError("The training loss is no longer finite. Try a lower learning_rate.")


def _keep_gradients(model: torch.nn.Module, optimizer: Any) -> None:
    """Give each table marked `sparse` one lasting dense gradient, which look-ups add into.

    The update is that of a dense table, which would fill a new gradient for every look-up. On a
    GPU that costs little, so there the table is made dense.
    """
    tables = [m for m in model.modules() if isinstance(m, torch.nn.Embedding) and m.sparse]
    for table in tables:
        table.sparse = table.weight.is_cpu
        table.weight.grad = torch.zeros_like(table.weight)
    if tables:
        optimizer.zero_grad = partial(optimizer.zero_grad, set_to_none=False)


def make_trainer(model: Any, dataset: PlaceDataset) -> PlaceTrainer:
    """Return the trainer that RecBole would choose for this model, with our mixin."""
    base = get_trainer(model.type, recbole_ancestors(type(model))[0])
    return type(f"Place{base.__name__}", (PlaceTrainer, base), {})(dataset, model)
