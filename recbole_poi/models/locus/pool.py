"""The pool of a query: the places that its neighbours, moves and surroundings lead to.

Only those places are touched, so the cost does not grow with the catalogue.
"""

from typing import NamedTuple

import numpy as np

from recbole_poi.data.visits import DAY
from recbole_poi.jit import jit
from recbole_poi.models.locus.city import City, InteractionIndex, rows_before, squared_distances
from recbole_poi.models.locus.queries import (
    N_WEIGHTINGS,
    QueryBatch,
    Weighting,
    column_numbers,
    per_weighting,
    rational_kernel,
)

VOTES = [
    *per_weighting("neighbours"),
    *("close_neighbours_ever", "close_neighbours_latest", "walk", "closest_neighbour"),
]
MOVES = ("next", "around", "around_latest")
MOVE_STEPS = 4  # A move is this many visits long at most, forwards or backwards.
Vote, Move = column_numbers(VOTES), column_numbers(MOVES)

_N_VOTES, _N_MOVES = len(VOTES), len(MOVES)
_MAX_VISITORS = 500  # Read of each recent place, however popular it is.
_WALK = N_WEIGHTINGS  # A user's overlap has a column for each weighting, and then this one.
_ORIGINS = 6  # How many of the user's latest places are looked up for moves.
_MAX_ROWS = 200  # Read of each of them, the latest first.
_PLACES_FOR_DENSITY = 24
_SAMPLE_STEP = 32
_HABIT_PRIORITY = 1e9


class Pool(NamedTuple):
    """`[queries, places]` arrays on each query's best places, in no order and padded with 0.

    Attributes:
        places: Which they are.
        visitors: How many others have been to each.
        votes: Similar users' votes, with a last axis for `VOTES`.
        moves: Shares of others' moves, with a last axis for `MOVES`.
        density: A kernel density around the user's latest places.
        squared_km: The squared distance from the last of them.
        rough: A positive score: votes, popularity and moves, times nearness.
        is_allowed: Whether the query's filters let it through.
        is_habit: Whether it is among the user's own likeliest places.
    """

    places: np.ndarray
    visitors: np.ndarray
    votes: np.ndarray
    moves: np.ndarray
    density: np.ndarray
    squared_km: np.ndarray
    rough: np.ndarray
    is_allowed: np.ndarray
    is_habit: np.ndarray

    def take(self, slots: np.ndarray) -> Pool:
        """Keep `[queries, kept]` of each query's slots."""
        cells = slots + self.places.shape[1] * np.arange(len(slots))[:, None]
        return Pool(*(own.reshape(-1, *own.shape[2:]).take(cells, axis=0) for own in self))


class Sources(NamedTuple):
    """What counts towards the pool.

    Attributes:
        votes: Whether neighbours' votes do.
        moves: Whether others' moves do.
        width_km: The width of the density, or 0 to do without it.
        n_habits: How many of the user's own places are sure to get in.
        revisits: Whether visited places may be in it at all.
    """

    votes: bool
    moves: bool
    width_km: float
    n_habits: int
    revisits: bool


class _Workspace(NamedTuple):
    """One query's places, each in a slot. Slot 0 is padding, and `size[0]` counts the slots."""

    slot_of: np.ndarray
    is_own: np.ndarray
    size: np.ndarray
    places: np.ndarray
    votes: np.ndarray
    moves: np.ndarray
    overlap: np.ndarray
    neighbours: np.ndarray


def gather_pool(
    queries: QueryBatch, city: City, sources: Sources, further: np.ndarray, size: int
) -> Pool:
    """Return the `size` places with the best rough scores. `[queries, n]` further ones compete."""
    shape = len(queries.user), size
    pool = Pool(
        places=np.zeros(shape, dtype=np.int64),
        visitors=np.zeros(shape, dtype=np.float32),
        votes=np.zeros((*shape, _N_VOTES), dtype=np.float32),
        moves=np.zeros((*shape, _N_MOVES), dtype=np.float32),
        density=np.ones(shape, dtype=np.float32),
        squared_km=np.zeros(shape, dtype=np.float32),
        rough=np.ones(shape, dtype=np.float32),
        is_allowed=np.zeros(shape, dtype=bool),
        is_habit=np.zeros(shape, dtype=bool),
    )
    _fill(
        pool, queries, city.index, city.points, city.place_group, sources, further, _workspace(city)
    )
    return pool


def _workspace(city: City) -> _Workspace:
    """Return this thread's workspace, which each query leaves as it found it."""
    if not hasattr(city.of_thread, "workspace"):
        n_users, n_places = city.data.shape
        city.of_thread.workspace = _Workspace(
            slot_of=np.zeros(n_places, dtype=np.int32),
            is_own=np.zeros(n_places, dtype=bool),
            size=np.ones(1, dtype=np.int64),
            places=np.zeros(n_places, dtype=np.int64),
            votes=np.zeros((n_places, _N_VOTES), dtype=np.float32),
            moves=np.zeros((n_places, _N_MOVES), dtype=np.float32),
            overlap=np.zeros((n_users, _WALK + 1), dtype=np.float32),
            neighbours=np.zeros(n_users, dtype=np.int64),
        )
    return city.of_thread.workspace


@jit
def _fill(
    pool: Pool,
    queries: QueryBatch,
    index: InteractionIndex,
    points: np.ndarray,
    place_group: np.ndarray,
    sources: Sources,
    further: np.ndarray,
    work: _Workspace,
) -> None:
    for query, asker in enumerate(queries.user):
        own = index.places[index.place_indptr[asker] : index.place_indptr[asker + 1]]
        history = queries.place[queries.start[query] : queries.stop[query]]
        work.is_own[own] = True
        _add_places(history, work)
        n_visited = work.size[0]
        _add_sources(queries, query, index, sources, further[query], work)

        size = work.size[0]
        places, votes, moves = work.places[:size], work.votes[:size], work.moves[:size]
        visitors = np.zeros(size, dtype=np.float32)
        for slot in range(1, size):
            if place_group[places[slot]] == queries.hidden_group[query]:
                votes[slot] = moves[slot] = 0
            else:
                visitors[slot] = _other_visitors(index, places[slot], work)
        density, squared_km = _nearness(queries, query, points, places, sources.width_km)
        rough = _rough_scores(visitors, votes, moves, sources) * np.sqrt(density)

        is_allowed = np.ones(size, dtype=np.bool_)
        if queries.allowed.size:
            is_allowed = queries.allowed[query][places]
        is_allowed[: n_visited if queries.new_only else 1] = False
        priority = np.where(is_allowed, rough, -1 / rough)
        priority[_habits(history, is_allowed[:n_visited], sources.n_habits, work)] = _HABIT_PRIORITY

        first = 1 if sources.revisits and not queries.new_only else n_visited
        kept = first + _largest(priority[first:], pool.places.shape[1])
        for at, slot in enumerate(kept):
            pool.places[query, at], pool.visitors[query, at] = places[slot], visitors[slot]
            for column in range(_N_VOTES):
                pool.votes[query, at, column] = votes[slot, column]
            for column in range(_N_MOVES):
                pool.moves[query, at, column] = moves[slot, column]
            pool.density[query, at], pool.squared_km[query, at] = density[slot], squared_km[slot]
            pool.rough[query, at], pool.is_allowed[query, at] = rough[slot], is_allowed[slot]
            pool.is_habit[query, at] = priority[slot] >= _HABIT_PRIORITY

        work.is_own[own] = False
        for place in places:
            work.slot_of[place] = 0
        votes.fill(0)
        moves.fill(0)
        work.size[0] = 1


@jit
def _add_sources(
    queries: QueryBatch,
    query: int,
    index: InteractionIndex,
    sources: Sources,
    further: np.ndarray,
    work: _Workspace,
) -> None:
    if sources.votes:
        _add_votes(queries, query, index, work)
    if sources.moves:
        _add_moves(queries, query, index, work)
    _add_places(further, work)
    if queries.allowed.size:
        _add_places(np.flatnonzero(queries.allowed[query]), work)


@jit
def _add_places(places: np.ndarray, work: _Workspace) -> None:
    """Give a slot to each place that has none."""
    slot_of, listed, size = work.slot_of, work.places, work.size[0]
    for place in places:
        if place and not slot_of[place]:
            slot_of[place], listed[size] = size, place
            size += 1
    work.size[0] = size


@jit
def _other_visitors(index: InteractionIndex, place: int, work: _Workspace) -> int:
    return index.visitor_indptr[place + 1] - index.visitor_indptr[place] - work.is_own[place]


@jit
def _add_votes(queries: QueryBatch, query: int, index: InteractionIndex, work: _Workspace) -> None:
    """Let each user who shares a recent place vote for all their own."""
    vote = np.zeros(_N_VOTES, dtype=np.float32)
    slot_of, listed, votes, overlap = work.slot_of, work.places, work.votes, work.overlap
    size, indptr, places = work.size[0], index.place_indptr, index.places
    for user in work.neighbours[: _add_overlaps(queries, query, index, work)]:
        n_places = indptr[user + 1] - indptr[user]
        for weighting in range(N_WEIGHTINGS):
            vote[Vote.neighbours_ever + weighting] = overlap[user, weighting] / np.sqrt(n_places)
            overlap[user, weighting] = 0
        similarity = vote[Vote.neighbours_ever]
        vote[Vote.close_neighbours_ever] = 1e3 * similarity**3
        vote[Vote.close_neighbours_latest] = 30 * vote[Vote.neighbours_latest] ** 2
        vote[Vote.walk] = overlap[user, _WALK] / n_places
        overlap[user, _WALK] = 0
        for cell in range(indptr[user], indptr[user + 1]):
            place = np.uint64(places[cell])  # An unsigned index needs no check for wrapping.
            if not slot_of[place]:
                slot_of[place], listed[size] = size, place
                size += 1
            slot = np.uint64(slot_of[place])
            totals = votes[slot]
            closest = max(totals[Vote.closest_neighbour], similarity)
            for column in range(_N_VOTES):
                totals[column] += vote[column]
            totals[Vote.closest_neighbour] = closest
    work.size[0] = size


@jit
def _add_overlaps(
    queries: QueryBatch, query: int, index: InteractionIndex, work: _Workspace
) -> int:
    """Add each other user's weighted share of the recent places. List and count those users."""
    count, overlap, neighbours = 0, work.overlap, work.neighbours
    for slot, place in enumerate(queries.recent_places[query]):
        if place == 0:
            break
        start, stop = index.visitor_indptr[place], index.visitor_indptr[place + 1]
        weights = queries.weights[query, slot]
        popularity = max(_other_visitors(index, place, work), 1)
        rarity = popularity**-0.5
        for user in index.visitors[start : stop : 1 + (stop - start) // _MAX_VISITORS]:
            if user == queries.user[query]:
                continue
            if overlap[user, Weighting.ever] == 0:
                neighbours[count] = user
                count += 1
            for weighting in range(N_WEIGHTINGS):
                overlap[user, weighting] += weights[weighting] * rarity
            overlap[user, _WALK] += weights[Weighting.ever] / popularity
    return count


@jit
def _add_moves(queries: QueryBatch, query: int, index: InteractionIndex, work: _Workspace) -> None:
    """Add where others went around their visits to the latest places, before the query's time."""
    now, user, time, moves = queries.now[query], index.user, index.time, work.moves
    slot_of, listed, size = work.slot_of, work.places, work.size[0]
    for origin in range(_ORIGINS):
        start, stop = rows_before(index, queries.recent_places[query, origin], now)
        rows = index.rows[max(start, stop - _MAX_ROWS) : stop]
        rows = rows[user[rows] != queries.user[query]]
        recency = queries.weights[query, origin, Weighting.latest]
        for row in rows:
            for other in range(max(row - MOVE_STEPS, 0), min(row + MOVE_STEPS + 1, len(user))):
                if other == row or user[other] != user[row] or time[other] >= now:
                    continue
                place = index.place[other]
                if not slot_of[place]:
                    slot_of[place], listed[size] = size, place
                    size += 1
                days = (time[other] - time[row]) / DAY
                weight = (0.1 + rational_kernel(days, 0.4)) / (len(rows) + 3)
                moves[slot_of[place], Move.around_latest] += weight * recency
                if origin == 0:
                    moves[slot_of[place], Move.around] += weight
                if origin == 0 and other == row + 1:
                    moves[slot_of[place], Move.next] += weight
    work.size[0] = size


@jit
def _nearness(
    queries: QueryBatch, query: int, points: np.ndarray, places: np.ndarray, km: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the density around the latest places, and the squared distance from the last."""
    squared = np.zeros(len(places), dtype=np.float32)
    if km == 0:
        return np.ones_like(squared), squared
    density = np.full(len(places), 1e-6, dtype=np.float32)
    own = np.empty((len(points), len(places)), dtype=np.float32)
    for axis in range(len(points)):
        for slot, place in enumerate(places):
            own[axis, slot] = points[axis, place]
    width = np.float32(km**2)
    for slot in range(_PLACES_FOR_DENSITY - 1, -1, -1):
        recent = queries.recent_places[query, slot]
        if recent:
            squared_distances(own, points[:, recent], squared)
            weights = queries.weights[query, slot]
            weight = width * (weights[Weighting.ever] + weights[Weighting.latest])
            for at in range(len(density)):
                density[at] += weight / (width + squared[at])
    return density, squared


@jit
def _rough_scores(
    visitors: np.ndarray, votes: np.ndarray, moves: np.ndarray, sources: Sources
) -> np.ndarray:
    """Add neighbours' votes and others' moves to a floor of popularity that lets in any place."""
    scores = np.ones(len(visitors), dtype=np.float32)
    if sources.votes:
        highest = np.float32(1e-9)
        for slot in range(len(scores)):
            scores[slot] = votes[slot, Vote.neighbours_ever] + votes[slot, Vote.neighbours_latest]
            highest = max(highest, scores[slot])
        scores = np.float32(20) / highest * scores + np.float32(0.1) * np.sqrt(
            visitors + np.float32(1)
        )
    for slot in range(len(scores)):
        scores[slot] += np.float32(100) * moves[slot, Move.around_latest]
    return scores


@jit
def _habits(
    history: np.ndarray, is_allowed: np.ndarray, count: int, work: _Workspace
) -> np.ndarray:
    """Return the slots of the allowed places that the user has visited most, and most lately."""
    recency = np.zeros(len(is_allowed), dtype=np.float32)
    for age, place in enumerate(history[::-1] if count else history[:0]):
        recency[work.slot_of[place]] += (age + 6) ** -0.7
    slots = np.flatnonzero(is_allowed)
    return slots[_largest(recency[slots], count)]


@jit
def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the positions of the largest values, in no order."""
    if len(values) <= count or count == 0:
        return np.arange(min(len(values), count))
    # A sample gives a floor that most values are below, so that few have to be partitioned.
    sample = np.sort(values[::_SAMPLE_STEP])[::-1]
    floor = sample[min(len(sample) - 1, 3 * count // (2 * _SAMPLE_STEP) + 4)]
    kept = np.flatnonzero(values >= floor)
    if len(kept) < count:
        kept = np.arange(len(values))
    contenders = values[kept]
    least = np.partition(contenders, len(kept) - count)[len(kept) - count]
    above = kept[contenders > least]
    return np.concatenate((above, kept[contenders == least][: count - len(above)]))
