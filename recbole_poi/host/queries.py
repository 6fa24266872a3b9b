"""Histories in the form that RecBole's models take."""

from typing import Any

import numpy as np
import torch
from recbole.data.interaction import Interaction

from recbole_poi.data.columns import LOCAL_HOUR, PLACE, USER
from recbole_poi.data.visits import HOUR, Histories
from recbole_poi.host.dataset import PlaceDataset

# Fields of a sequential batch: `[cases, positions]`, oldest first, padded on the right with 0.
PLACES = "item_id_list"
LENGTHS = "item_length"
TIMES = "timestamp_list"
LOCAL_TIMES = "local_time_list"
# When the visit after each position is asked for: the position's own time unless it is revealed.
QUERY_TIMES = "query_time_list"
# How many earlier check-ins of its own trajectory each position has, if the model reads that.
STEPS = "trajectory_step_list"
# The sampled negatives of a training batch.
NEGATIVE = "neg_item_id"
# In a causal model's training batch, the positions whose next visit is learned from.
HAS_TARGET = "has_target_list"


class Query(Interaction):
    """An Interaction that also carries whole histories, which would not fit in padded tensors."""

    def __init__(self, fields: dict[str, torch.Tensor], histories: Histories) -> None:
        super().__init__(fields)
        self.histories = histories

    def to(self, device: torch.device, selected_field: Any = None) -> Query:
        """Move the tensors. The histories stay in main memory."""
        return Query(super().to(device, selected_field).interaction, self.histories)


def make_query(dataset: PlaceDataset, histories: Histories) -> Query:
    """Return the fields that the dataset's model reads. None of them tells of the target."""
    if dataset.config.is_plugin:
        histories = histories.detached()
    fields = {USER: histories.user}
    if dataset.gives_hour:
        fields[LOCAL_HOUR] = hour_tokens(histories.local_now())
    if dataset.config.model_class.sequential:
        fields |= _sequence_fields(dataset, histories)
    return Query({name: torch.from_numpy(values) for name, values in fields.items()}, histories)


def hour_tokens(local_time: np.ndarray) -> np.ndarray:
    """Return the hour of the day from 1, since 0 is padding."""
    return local_time // HOUR % 24 + 1


def with_places(query: Query, cases: np.ndarray, places: np.ndarray) -> Query:
    """Return the query that `predict` takes: one row for each given case and place."""
    fields = {name: query[name][cases] for name in query.columns}
    fields[PLACE] = torch.from_numpy(places).to(fields[USER].device)
    return Query(fields, query.histories.take(cases))


def _sequence_fields(dataset: PlaceDataset, histories: Histories) -> dict[str, np.ndarray]:
    longest = dataset.config["MAX_ITEM_LIST_LENGTH"]
    lengths = np.minimum(histories.stop - histories.start, longest)
    positions = np.arange(lengths.max() if dataset.config.model_class.causal else longest)
    real = positions < lengths[:, None]
    rows = np.where(real, (histories.stop - lengths)[:, None] + positions, 0)
    visits = histories.visits
    times, local_times = (np.where(real, column[rows], 0) for column in visits.clocks())
    asked = times
    if histories.query_time is not None:
        asked = np.where(real, np.roll(times, -1, axis=1), 0)
        asked[np.arange(len(lengths)), lengths - 1] = histories.query_time
    fields = {
        PLACES: np.where(real, visits.place[rows], 0),
        LENGTHS: lengths,
        TIMES: times,
        LOCAL_TIMES: local_times,
        QUERY_TIMES: asked,
    }
    if dataset.config.model_class.reads_trajectories:
        steps = np.minimum(rows - visits.trajectory_start[rows], positions)
        fields[STEPS] = np.where(real, steps, 0)
    return fields
