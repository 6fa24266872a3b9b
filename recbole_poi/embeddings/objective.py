"""What an embedding method is, and the loop that fits one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from pydantic import Field

from recbole_poi.config.schema import Settings
from recbole_poi.data.cache import Arrays
from recbole_poi.data.training import TrainingData
from recbole_poi.terminal import progress_bar

# Batches grow with the data: Adam touches every row of every table at each step.
_SMALLEST_BATCH = 1024
_MAX_STEPS_PER_EPOCH = 100


class ObjectiveSettings(Settings):
    embedding_epochs: int = Field(ge=1, description="Passes over the training check-ins.")
    embedding_learning_rate: float = Field(gt=0, description="Adam's step size for the vectors.")
    context_window: int = Field(
        ge=1, le=100, description="Check-ins on each side that are context."
    )


class Objective(torch.nn.Module):
    """A loss over place vectors, in which each training check-in is one example.

    Attributes:
        settings_class: Its settings, which `default_settings` has the defaults of.
        search_space: What `tune` searches, in addition to the recommender's own space.
        needs: The columns it cannot work without.
        reads_text: Whether it needs the training texts loaded.
        places: The `[places, size]` vectors being fitted.
    """

    settings_class: type[Settings] = ObjectiveSettings
    default_settings: dict[str, Any]
    search_space: dict[str, Any]
    needs: tuple[str, ...] = ("timestamp",)
    reads_text = False

    def __init__(
        self, data: TrainingData, size: int, settings: Mapping[str, Any], seed: int
    ) -> None:
        super().__init__()
        self.size, self.rng = size, np.random.default_rng(seed)
        self.places = self.table(len(data.places))

    def table(self, rows: int, rng: np.random.Generator | None = None) -> torch.nn.Parameter:
        """Return a table of small random vectors."""
        start = (rng or self.rng).normal(0, 0.1 / np.sqrt(self.size), (rows, self.size))
        return torch.nn.Parameter(torch.from_numpy(start).float())

    def tensor(self, values: np.ndarray) -> torch.Tensor:
        """Move an array to the vectors' device."""
        return torch.from_numpy(values).to(self.places.device)

    def word_vectors(self) -> Arrays:
        """Return `words` and their `word_vectors` in the places' space, if the method has any."""
        return {}

    def loss(self, rows: np.ndarray) -> torch.Tensor:
        """Return the mean loss of some training rows."""
        raise NotImplementedError


def fit(
    objective: Objective, n_rows: int, *, epochs: int, learning_rate: float, show_progress: bool
) -> None:
    """Minimise an objective with one Adam optimiser."""
    optimizer = torch.optim.Adam(objective.parameters(), lr=learning_rate, fused=True)
    steps = min(-(-n_rows // _SMALLEST_BATCH), _MAX_STEPS_PER_EPOCH)
    with progress_bar(show=show_progress) as bar:
        task = bar.add_task("Embedding", total=epochs * steps)
        for _ in range(epochs):
            for rows in np.array_split(objective.rng.permutation(n_rows), steps):
                optimizer.zero_grad()
                objective.loss(rows).backward()
                optimizer.step()
                bar.advance(task)
