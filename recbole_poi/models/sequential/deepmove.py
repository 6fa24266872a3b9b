"""DeepMove (Feng et al., WWW 2018): the current trajectory attends to the earlier ones."""

from typing import Any

import torch
from recbole.data.interaction import Interaction
from recbole.model.abstract_recommender import SequentialRecommender
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import weekday
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import (
    LOCAL_TIMES,
    PLACES,
    STEPS,
)
from recbole_poi.models.causal import Causal
from recbole_poi.models.sequential.layers import (
    NetworkSettings,
    steps_back,
    time_of_day,
    with_bias,
    with_one,
)


class DeepMove(Causal, SequentialRecommender):
    """The paper's variant with a sequential encoder of the history."""

    settings_class = NetworkSettings
    default_settings = read_properties("model/DeepMove")
    search_space = read_properties("search/DeepMove")
    serves_new_users = True
    reads_query_time = False
    reads_trajectories = True
    window_overlap = 0.5

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        size, slot_size = config.embedding_size, config.embedding_size // 4
        self.item_embedding = nn.Embedding(self.n_items, size, padding_idx=0)
        self.slot_embedding = nn.Embedding(48, slot_size)
        self.history_lstm = nn.LSTM(size + slot_size, size, batch_first=True)
        self.current_lstm = nn.LSTM(size + slot_size, size, batch_first=True)
        self.output = nn.Linear(2 * size, self.n_items)
        self.dropout = nn.Dropout(config.dropout_prob)

    def encode(self, interaction: Interaction) -> torch.Tensor:
        """Return the current state beside what it recalls of earlier trajectories."""
        times, steps = interaction[LOCAL_TIMES], interaction[STEPS]
        slot = self.slot_embedding(time_of_day(times, 24) + 24 * (weekday(times) >= 5))
        tokens = self.dropout(torch.cat([self.item_embedding(interaction[PLACES]), slot], dim=2))
        history, _ = self.history_lstm(tokens)
        current = self._each_trajectory(tokens, steps)
        is_earlier = steps_back(steps) > steps[..., None]
        attention = (current @ history.mT).masked_fill(~is_earlier, -1e9).softmax(dim=2)
        recalled = (attention * is_earlier) @ history
        return with_one(self.dropout(torch.cat([current, recalled], dim=2)))

    def output_table(self) -> torch.Tensor:
        """Return each place's output weights and its bias."""
        return with_bias(self.output)

    def _each_trajectory(self, tokens: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
        """Run the second LSTM, starting afresh with each trajectory."""
        step = steps.flatten()
        trajectory = (step == 0).cumsum(0) - 1
        longest_first = trajectory.bincount().argsort(descending=True, stable=True).argsort()
        # A packed sequence holds every first step, then every second, and so on.
        order = (step * len(longest_first) + longest_first[trajectory]).argsort()
        lengths = trajectory.bincount().sort(descending=True).values.cpu()
        layout = pack_padded_sequence(torch.empty(int(lengths[0]), len(lengths)), lengths)
        states, _ = self.current_lstm(layout._replace(data=tokens.flatten(0, 1)[order]))
        return states.data[order.argsort()].unflatten(0, steps.shape)
