"""What RecBole's training loops iterate, once per epoch."""

from collections.abc import Iterator

import numpy as np
from recbole.data.interaction import Interaction
from recbole.utils import KGDataLoaderState

from recbole_poi.host.batches import epoch_batches, graph_batches
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.traits import PlaceModel
from recbole_poi.terminal import progress_bar


class Loader:
    """Stands in for RecBole's training data loaders, and draws the progress bar."""

    def __init__(self, model: PlaceModel, dataset: PlaceDataset) -> None:
        self.model = model
        self.dataset = dataset
        self.rng = np.random.default_rng(dataset.config.seed)
        self.n_batches = 0
        self.bar = progress_bar(show=dataset.config.show_progress)
        self._task = self.bar.add_task("Training", total=None)
        self._mode = KGDataLoaderState.RS

    def set_mode(self, mode: KGDataLoaderState) -> None:
        """Choose visits, a knowledge graph's edges, or both. RecBole's trainers call this."""
        self._mode = mode

    def __iter__(self) -> Iterator[Interaction]:
        self.n_batches = 0
        for batch in self._batches():
            yield batch
            self.n_batches += 1
            self.model.after_step()
            self.bar.update(self._task, completed=self.n_batches)
        self.bar.update(self._task, total=self.n_batches)

    def _batches(self) -> Iterator[Interaction]:
        if self._mode == KGDataLoaderState.KG:
            yield from graph_batches(self.dataset, self.rng)
            return
        edges = self._endless_edges()
        for batch in epoch_batches(self.model, self.dataset, self.rng):
            if self._mode == KGDataLoaderState.RSKG:
                batch.update(next(edges))
            yield batch

    def _endless_edges(self) -> Iterator[Interaction]:
        while True:
            yield from graph_batches(self.dataset, self.rng)
