"""Shortlisting places for each history, and gathering every signal of the shortlist."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from recbole_poi.data.cache import Arrays
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import DAY, HOUR, Histories, is_weekend, slices
from recbole_poi.models.locus import crowd, habit, likeness, nearness
from recbole_poi.models.locus.asked import Asked, ask
from recbole_poi.models.locus.rough import best_places, rough_scores

GROUPS = {
    "habit": habit.NAMES,
    "crowd": crowd.VISITORS + crowd.NEIGHBOURS,
    "moves": crowd.MOVES,
    "trend": crowd.TREND,
    "taste": likeness.TASTE,
    "distance": nearness.NAMES,
    "text": likeness.LIKENESS,
    "category": likeness.LIKENESS,
    "opinion": ("mean",),
}
N_CONTEXT = 10
_ROUGH_KM = {"next": 0.5, "discover": 2.0}
_CELLS_PER_BLOCK = 1 << 18


@dataclass(frozen=True)
class Shortlists:
    """What the network reads.

    Attributes:
        places: `[cases, candidates]`, padded with 0.
        values: `[cases, candidates, signals]`.
        context: `[cases, N_CONTEXT]`, facts of the history and the moment.
        last_place: Each history's last place.
    """

    places: np.ndarray
    values: np.ndarray
    context: np.ndarray
    last_place: np.ndarray


def usable_groups(data: TrainingData, task: str) -> list[str]:
    """Return the groups that the data has input for."""
    timed, places = data.visits.time is not None, data.places
    opinions = any(column is not None for column in (data.rating, data.sentiment, data.text))
    usable = {
        "habit": task == "next",
        "trend": timed,
        "distance": places.has_coordinates,
        "text": data.text is not None or any(places.names) or "tags" in places.table,
        "category": any(places.categories),
        "opinion": opinions,
    }
    return [group for group in GROUPS if usable.get(group, True)]


class Signals:
    """Computes the signals of the chosen groups."""

    def __init__(self, data: TrainingData, groups: Sequence[str], task: str, size: int) -> None:
        self.groups, self.task, self.n_places = groups, task, len(data.places)
        self.size, self.timed = min(size, self.n_places - 1), data.visits.time is not None
        self.names = [f"{group}: {name}" for group in groups for name in GROUPS[group]]
        self.crowd = crowd.index_crowd(data)
        self.position = nearness.place_positions(data.places.coordinates)
        self.kind = pd.factorize(pd.Series(map(tuple, data.places.categories)))[0]

    def blocks(self, n_cases: int) -> list[slice]:
        """Cut cases into blocks whose tables over all places stay small."""
        return slices(n_cases, max(4, _CELLS_PER_BLOCK // self.n_places))

    def shortlist(self, histories: Histories, profiles: Arrays) -> tuple[Shortlists, np.ndarray]:
        """Return the shortlists, and the `[cases, places]` rough scores that chose them."""
        asked = ask(histories, self.n_places, timed=self.timed)
        wide: Arrays = {}
        if "crowd" in self.groups:
            wide["visitors"] = crowd.other_visitors(asked, self.crowd)
            wide["neighbours"] = crowd.neighbours(asked, self.crowd, wide["visitors"])
        if "moves" in self.groups:
            wide["moves"] = crowd.moves(asked, self.crowd)
        near, rough = None, np.empty((len(histories), self.n_places), dtype=np.float32)
        if "distance" in self.groups:
            near = nearness.rough_nearness(asked, self.position, _ROUGH_KM[self.task])
        rough_scores(rough, wide.get("visitors"), wide.get("neighbours"), wide.get("moves"), near)
        places = best_places(
            histories, rough, self.size, revisits=self.task == "next", habit="habit" in self.groups
        )
        cells = places + self.n_places * np.arange(len(places))[:, None]
        narrow = {k: table.reshape(rough.size, -1).take(cells, axis=0) for k, table in wide.items()}
        parts = [self._group(group, asked, places, narrow, profiles) for group in self.groups]
        # NumPy converts to half precision in software, ten times as slowly.
        values = torch.from_numpy(np.concatenate(parts, axis=2)).half().numpy()
        return Shortlists(places, values, _context(asked), asked.anchors[:, 0]), rough

    def _group(
        self, group: str, asked: Asked, places: np.ndarray, narrow: Arrays, profiles: Arrays
    ) -> np.ndarray:
        match group:
            case "habit":
                return habit.habit(asked, places, self.kind, self.position)
            case "crowd":
                counts = narrow["visitors"], 1000 * narrow["neighbours"]
                return np.log1p(np.concatenate(counts, axis=2))
            case "moves":
                return np.log1p(300 * narrow["moves"])
            case "trend":
                return crowd.trend(asked, places, self.crowd)
            case "taste":
                return np.arcsinh(30 * likeness.taste(asked, places, profiles[group]))
            case "distance":
                return np.log(nearness.nearness(asked, places, self.position) + 1e-3)
            case "opinion":
                return profiles[group][places][:, :, None]
            case _:
                return likeness.likeness(asked, places, profiles[group])


def _context(asked: Asked) -> np.ndarray:
    last, length = asked.stop - 1, asked.stop - asked.start
    previous = np.maximum(last - 1, asked.start)
    angle = 2 * np.pi * (asked.local_now % DAY) / DAY
    distinct = np.count_nonzero(asked.anchors, axis=1)
    facts = [
        np.log(length) / 3,
        np.log(distinct) / 3,
        np.log1p((asked.now - asked.time[last]) / HOUR) / 2,
        np.log1p((asked.time[last] - asked.time[previous]) / HOUR) / 3,
        np.log1p((asked.now - asked.time[np.maximum(last - 10, asked.start)]) / HOUR) / 3,
        *(np.sin(angle), np.cos(angle), np.sin(2 * angle), np.cos(2 * angle)),
        is_weekend(asked.local_now),
    ]
    return np.stack(facts, axis=1).astype(np.float32)
