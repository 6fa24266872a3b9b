"""Item kNN on a fading history, times how many people have lately discovered each place."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pydantic import Field

from recbole_poi.config.yaml_files import read_properties
from recbole_poi.data.visits import DAY, Histories
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.jit import jit
from recbole_poi.models.general.itemknn import ItemKNN, ItemKNNSettings


class TimeKNNSettings(ItemKNNSettings):
    history_half_life_days: float = Field(gt=0, description="How fast the user's visits fade.")
    trend_half_life_days: float = Field(gt=0, description="How fast a place's first visits fade.")
    trend_power: float = Field(ge=0, le=8, description="The exponent of one plus their count.")


class TimeKNN(ItemKNN):
    """A first visit counts only for the cases that come after it."""

    settings_class = TimeKNNSettings
    default_settings = read_properties("model/TimeKNN")
    search_space = read_properties("search/TimeKNN")
    needs = ("timestamp",)
    reads_query_time = True

    def __init__(self, config: Any, dataset: PlaceDataset) -> None:
        super().__init__(config, dataset)
        self.history_half_life = config.history_half_life_days * DAY
        self.trend_half_life = config.trend_half_life_days * DAY
        self.trend_power = config.trend_power
        visits = dataset.training.visits
        rows = pd.DataFrame({"user": visits.user, "place": visits.place, "time": visits.time})
        first = rows.drop_duplicates(["user", "place"]).sort_values("time", kind="stable")
        self.first_visits = first["place"].to_numpy(), first["time"].to_numpy()

    def score(self, histories: Histories) -> np.ndarray:
        """Sum the similarities of the places visited, each faded since its latest visit."""
        history, rows = histories.rows()
        times = histories.visits.clocks()[0]
        age = pd.Series(times[histories.stop - 1][history] - times[rows])
        latest = age.groupby([history, histories.visits.place[rows]]).min()
        cells = tuple(latest.index.get_level_values(level) for level in (0, 1))
        weights = 0.5 ** (latest.to_numpy() / self.history_half_life)
        faded = sp.csr_array((weights, cells), shape=(len(histories), self.n_items))
        recent = _faded_counts(
            *self.first_visits, histories.now(), self.trend_half_life, self.n_items
        )
        return (faded @ self.similarity).toarray() * (1 + recent) ** self.trend_power


@jit
def _faded_counts(
    places: np.ndarray, times: np.ndarray, moments: np.ndarray, half_life: float, n_places: int
) -> np.ndarray:
    """Return `[moments, places]` faded counts of the earlier events, in one pass over them."""
    counts = np.zeros((len(moments), n_places))
    running, event, clock = np.zeros(n_places), 0, moments.min()
    for row in np.argsort(moments):
        running *= 0.5 ** ((moments[row] - clock) / half_life)
        clock = moments[row]
        while event < len(times) and times[event] < clock:
            running[places[event]] += 0.5 ** ((clock - times[event]) / half_life)
            event += 1
        counts[row] = running
    return counts
