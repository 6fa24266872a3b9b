"""Why Locus recommended a place: the signals that raised its score, in words."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch

from recbole_poi.data.cache import Arrays
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.geo import distance_km
from recbole_poi.data.visits import DAY, HOUR, Histories, is_weekend
from recbole_poi.host.traits import UndatedVisits
from recbole_poi.models.locus.signals import Shortlists, Signals

_MOST_REASONS = 3
_VISITS_TO_NAME = 40  # A reason names a place among this many latest visits.
_FEWEST_PEOPLE = 3  # A reason about fewer would tell one user where another has been.
_LEAST_EFFECT = 0.1  # In log-odds.
_PARTS_OF_DAY = ("nights", "mornings", "afternoons", "evenings")
_PART_STARTS = (5, 12, 17, 22)


def topic_of(signal: str) -> str:
    """Return the reason that a signal counts towards: its group, with `habit` cut in three."""
    group, name = signal.split(": ")
    if group == "habit" and name.startswith(("follows", "precedes")):
        return "follows"
    if group == "habit" and name.startswith(("hour", "weekday")):
        return "routine"
    return "crowd" if group == "taste" else group


def effects(
    rerank: Callable[[Shortlists], torch.Tensor],
    lists: Shortlists,
    names: list[str],
    shown: np.ndarray,
) -> dict[str, np.ndarray]:
    """Return, by topic, how far each shown candidate's score falls without it.

    A topic is taken away by giving the candidates marked in `shown` the shortlist's mean values.
    """
    topics, scores = np.array([topic_of(name) for name in names]), rerank(lists)
    values = lists.values.astype(np.float32)
    usual, falls = values.mean(axis=1, keepdims=True), {}
    for topic in dict.fromkeys(topics.tolist()):
        without = np.where(shown[:, :, None] & (topics == topic), usual, values)
        falls[topic] = (scores - rerank(replace(lists, values=without))).numpy()
    return falls


@dataclass(frozen=True)
class Teller:
    """Words the reasons for one history. Each topic's method states a fact, or returns nothing."""

    history: Histories
    places: Catalogue
    signals: Signals
    profiles: Arrays

    def reasons(self, place: int, values: np.ndarray, falls: dict[str, float]) -> list[str]:
        """Return the sentences of the topics that raised a place's score most."""
        named = dict(zip(self.signals.names, values.tolist(), strict=True))
        sentences: list[str] = []
        for topic in sorted(falls, key=lambda topic: -falls[topic]):
            if falls[topic] >= _LEAST_EFFECT and len(sentences) < _MOST_REASONS:
                sentences += filter(None, [getattr(self, f"_{topic}")(place, named)])
        return sentences

    @property
    def _rows(self) -> slice:
        return slice(self.history.start[0], self.history.stop[0])

    @property
    def _visited(self) -> np.ndarray:
        return self.history.visits.place[self._rows]

    @property
    def _dated(self) -> bool:
        return self.signals.timed and not isinstance(self.history.visits, UndatedVisits)

    def _name(self, place: int) -> str:
        return self.places.names[place] or f"place {self.places.ids[place]}"

    def _others(self, place: int) -> np.ndarray:
        return np.setdiff1d(self._visited[-_VISITS_TO_NAME:], [place])

    def _most_alike(self, group: str, place: int) -> int | None:
        others, vectors = self._others(place), self.profiles[group]
        cosines = vectors[others] @ vectors[place]
        return int(others[cosines.argmax()]) if (cosines > 0).any() else None

    def _habit(self, place: int, values: dict[str, float]) -> str | None:
        count = np.count_nonzero(self._visited == place)
        return f"You have been here {_times(count)}." if count else None

    def _follows(self, place: int, values: dict[str, float]) -> str | None:
        visited = self._visited
        count = np.count_nonzero((visited[:-1] == visited[-1]) & (visited[1:] == place))
        return f"You came here after {self._name(visited[-1])} {_times(count)}." if count else None

    def _routine(self, place: int, values: dict[str, float]) -> str | None:
        if not self._dated:
            return None
        local = self.history.visits.clocks()[1][self._rows][self._visited == place]
        part = np.digitize(local % DAY // HOUR, _PART_STARTS) % len(_PARTS_OF_DAY)
        counts = np.bincount(2 * part + is_weekend(local), minlength=1)
        if counts.max() < 3:
            return None
        usual, weekend = divmod(counts.argmax(), 2)
        return (
            f"You often come here on {'weekend' if weekend else 'weekday'} {_PARTS_OF_DAY[usual]}."
        )

    def _distance(self, place: int, values: dict[str, float]) -> str | None:
        others = self._others(place)
        if self.signals.task == "next" and place != self._visited[-1]:
            others = self._visited[-1:]
        km = distance_km(self.places.coordinates[others], self.places.coordinates[place])
        if np.isnan(km).all():
            return None
        nearest, name = np.nanmin(km), self._name(others[np.nanargmin(km)])
        if nearest < 0.05:
            return f"In the same area as {name}."
        return (
            f"{round(nearest, 2) * 1000:.0f} m from {name}."
            if nearest < 1
            else f"{nearest:.1f} km from {name}."
        )

    def _text(self, place: int, values: dict[str, float]) -> str | None:
        alike = self._most_alike("text", place)
        return f"It is described in words like those for {self._name(alike)}." if alike else None

    def _category(self, place: int, values: dict[str, float]) -> str | None:
        alike, categories = self._most_alike("category", place), self.places.categories
        shared = [name for name in categories[place] if name in categories[alike or 0]]
        return f"{shared[-1]}, like {self._name(alike)}." if alike and shared else None

    def _shared_visitors(self, place: int, others: np.ndarray) -> list[int]:
        crowd = self.signals.crowd

        def visitors(of: int) -> np.ndarray:
            return crowd.visitors[crowd.visitor_ends[of] : crowd.visitor_ends[of + 1]]

        comes = np.zeros(len(crowd.place_ends), dtype=bool)
        comes[visitors(place)], comes[self.history.user[0]] = True, False
        return [int(np.count_nonzero(comes[visitors(other)])) for other in others]

    def _crowd(self, place: int, values: dict[str, float]) -> str | None:
        others = self._others(place)
        shared = self._shared_visitors(place, others)
        if max(shared, default=0) < _FEWEST_PEOPLE:
            return None
        return f"{max(shared)} visitors of {self._name(others[np.argmax(shared)])} came here too."

    def _moves(self, place: int, values: dict[str, float]) -> str | None:
        [shared] = self._shared_visitors(place, self._visited[-1:])
        if values["moves: move around"] <= 0 or shared < _FEWEST_PEOPLE:
            return None
        return f"People come here a few visits before or after {self._name(self._visited[-1])}."

    def _trend(self, place: int, values: dict[str, float]) -> str | None:
        rising = self._dated and values["trend: newcomers 90"] > np.log1p(3)
        return "It had new visitors in the last few months." if rising else None

    def _opinion(self, place: int, values: dict[str, float]) -> str | None:
        return (
            "Its visitors like it more than most places." if values["opinion: mean"] > 0 else None
        )


def _times(count: int | np.integer) -> str:
    return {1: "once", 2: "twice"}.get(int(count), f"{count} times")
