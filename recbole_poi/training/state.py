"""All that must be put back for a training to go on as if it had never stopped."""

import random
from dataclasses import astuple
from typing import Any

import numpy as np
import torch

from recbole_poi.artifacts.result import Epoch
from recbole_poi.host.traits import learned_attributes
from recbole_poi.training.loader import Loader

_OF_TRAINER = (
    *("cur_step", "stopping_step", "best_epoch", "best_state"),
    *("best_valid_score", "best_valid_result", "plateau_epochs"),
)


def capture_state(trainer: Any, loader: Loader, *, epochs_done: int) -> dict[str, Any]:
    """Return the state between two epochs."""
    model = trainer.model
    on_gpu = trainer.device.type == "cuda"
    return {
        "trainer": {name: getattr(trainer, name) for name in _OF_TRAINER},
        "epochs_done": epochs_done,
        "curve": [astuple(point) for point in trainer.curve],
        "weights": model.state_dict(),
        "others": learned_tensors(model),
        # Counters, such as the step by which an autoencoder anneals its loss.
        "numbers": {name: v for name, v in vars(model).items() if type(v) in (int, float)},
        "optimizers": {name: own.state_dict() for name, own in _optimizers(trainer).items()},
        "generators": {
            "python": random.getstate(),
            "numpy": np.random.get_state(),
            "batches": loader.rng.bit_generator.state,
            "torch": torch.get_rng_state(),
            "cuda": torch.cuda.get_rng_state(trainer.device) if on_gpu else None,
        },
    }


def restore_state(trainer: Any, loader: Loader, state: dict[str, Any]) -> None:
    """Undo `capture_state`, on a trainer whose model has just been prepared."""
    vars(trainer).update(state["trainer"])
    trainer.start_epoch = state["epochs_done"]
    trainer.curve = [Epoch(*point) for point in state["curve"]]
    trainer.model.load_state_dict(state["weights"])
    trainer.model.load_other_parameter(
        {k: v.to(trainer.device) for k, v in state["others"].items()}
    )
    vars(trainer.model).update(state["numbers"])
    for name, optimizer in _optimizers(trainer).items():
        optimizer.load_state_dict(state["optimizers"][name])

    generators = state["generators"]
    random.setstate(generators["python"])
    np.random.set_state(generators["numpy"])
    loader.rng.bit_generator.state = generators["batches"]
    torch.set_rng_state(generators["torch"])
    if generators["cuda"] is not None and trainer.device.type == "cuda":
        torch.cuda.set_rng_state(generators["cuda"], trainer.device)


def learned_tensors(model: Any) -> dict[str, torch.Tensor]:
    """Return what training can change outside `state_dict`. `prepare` makes the rest again."""
    return {name: v for name, v in learned_attributes(model).items() if isinstance(v, torch.Tensor)}


def _optimizers(trainer: Any) -> dict[str, torch.optim.Optimizer]:
    """Return each optimiser once. RecVAE's trainer has two, and points `optimizer` at either."""
    found = {n: v for n, v in vars(trainer).items() if isinstance(v, torch.optim.Optimizer)}
    return {name: own for name, own in found.items() if len(found) == 1 or name != "optimizer"}
