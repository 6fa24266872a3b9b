"""A seeded synthetic city of any size, for the demo, the tests and the scale benchmarks.

It shows that code works. It says nothing about which model is better on real data.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock

from recbole_poi.data import columns as col
from recbole_poi.data.store import write_dataset
from recbole_poi.data.tables import Tables
from recbole_poi.data.visits import DAY, HOUR
from recbole_poi.files import writing

DEMO = "demo"

# A category's usual hour of the day, and what its reviews mention.
_CATEGORIES = {
    "Cafe": (8, "espresso latte cappuccino barista roast mocha beans terrace"),
    "Bakery": (9, "croissant sourdough baguette pastry muffin scone brioche tart"),
    "Gym": (7, "treadmill weights trainer lockers yoga rowing sauna circuit"),
    "Park": (11, "lawn fountain trail playground pond picnic benches garden"),
    "Taqueria": (13, "tacos salsa burrito guacamole carnitas tortillas quesadilla nachos"),
    "Museum": (14, "gallery sculpture exhibit paintings fossils curator portraits archive"),
    "Bookshop": (16, "novels poetry shelves paperbacks comics atlases readings biographies"),
    "Pizzeria": (19, "pizza crust mozzarella pepperoni calzone basil oven margherita"),
    "Sushi": (20, "sashimi nigiri wasabi tuna miso tempura sake salmon"),
    "Bar": (22, "cocktails whiskey bartender lager jukebox martini darts stout"),
}
_STREETS = ("Harbour", "Maple", "Station", "Market", "Canal", "Orchard", "Foundry", "Meadow")
# Three ways to say each mood, from one star to five.
_MOODS = (
    ("terrible", "awful", "horrible"),
    ("disappointing", "poor", "dull"),
    ("ordinary", "average", "as expected"),
    ("good", "nice", "pleasant"),
    ("wonderful", "excellent", "amazing"),
)
_CENTRE = (41.0, -87.0)
_FIRST_DAY = 19_723  # 2024-01-01
_UTC_OFFSET_MINUTES = -360
_PLACES_PER_NEIGHBOURHOOD = 80
_REVISIT_SHARE = 0.35
_HOME_SHARE = 0.8


def synthetic_city(
    *, users: int = 600, places: int = 480, checkins: int = 18_000, seed: int = 0
) -> Tables:
    """Make a city with neighbourhoods, categories, tastes, daily routines, revisits and reviews."""
    rng = np.random.default_rng(seed)
    n_areas = max(2, places // _PLACES_PER_NEIGHBOURHOOD)
    area, kind = np.arange(places) % n_areas, np.arange(places) // n_areas % len(_CATEGORIES)
    quality = rng.normal(size=places)

    activity = rng.lognormal(sigma=0.6, size=users)
    others = rng.choice(users, checkins - users, p=activity / activity.sum())
    user = np.sort(np.r_[np.arange(users), others])
    taste = rng.dirichlet(np.full(len(_CATEGORIES), 0.4), size=users)
    wanted = (taste.cumsum(axis=1)[user, :-1] < rng.random((checkins, 1))).sum(axis=1)
    home = rng.integers(n_areas, size=users)[user]
    where = np.where(rng.random(checkins) < _HOME_SHARE, home, rng.integers(n_areas, size=checkins))
    place = _draw_places(rng, area * len(_CATEGORIES) + kind, quality, where, wanted)
    place = _add_revisits(rng, user, place)

    liking = quality[place] + 3 * taste[user, kind[place]] + rng.normal(0, 0.7, checkins)
    stars = np.clip(np.rint(2.4 + 0.8 * liking), 1, 5).astype(np.int64)
    table = pd.DataFrame(
        {
            col.USER: pd.Categorical.from_codes(user, [f"u{index}" for index in range(users)]),
            col.PLACE: pd.Categorical.from_codes(place, [f"p{index}" for index in range(places)]),
            col.TIME: _local_times(rng, user, kind[place]) - 60 * _UTC_OFFSET_MINUTES,
            col.UTC_OFFSET: _UTC_OFFSET_MINUTES,
            col.RATING: stars.astype(np.float64),
            col.TEXT: _reviews(rng, kind[place], stars),
        }
    )
    table = table.sort_values(col.TIME, kind="stable", ignore_index=True)
    return Tables(table, _places(rng, area, kind))


def ensure_demo(folder: Path) -> None:
    """Write the built-in city on first use."""
    if not folder.exists():
        lock = folder.with_name(f".{folder.name}.lock")
        with writing(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(lock):
                if not folder.exists():
                    write_dataset(folder, synthetic_city(), {"synthetic": True})
            lock.unlink(missing_ok=True)


def _draw_places(
    rng: np.random.Generator,
    cell: np.ndarray,
    quality: np.ndarray,
    area: np.ndarray,
    kind: np.ndarray,
) -> np.ndarray:
    """Draw a place of each wanted area and kind, the better ones more often."""
    order = np.argsort(cell, kind="stable")
    edges = np.r_[0, np.exp(0.7 * quality[order]).cumsum()]
    wanted = area * len(_CATEGORIES) + kind
    low, high = (edges[np.searchsorted(cell[order], wanted + step)] for step in (0, 1))
    drawn = np.searchsorted(edges, rng.uniform(low, high), side="right") - 1
    return order[np.minimum(drawn, len(order) - 1)]


def _add_revisits(rng: np.random.Generator, user: np.ndarray, place: np.ndarray) -> np.ndarray:
    """Make some rows repeat one of their user's earlier rows."""
    rows, first = np.arange(len(user)), np.searchsorted(user, user)
    earlier = first + (rng.random(len(rows)) * (rows - first)).astype(np.int64)
    source = np.where(rng.random(len(rows)) < _REVISIT_SHARE, earlier, rows)
    while (source != source[source]).any():
        source = source[source]
    return place[source]


def _local_times(rng: np.random.Generator, user: np.ndarray, kind: np.ndarray) -> np.ndarray:
    """Put two or three visits on a day, each near its category's usual hour."""
    gaps = (rng.random(len(user)) < 0.4) * rng.geometric(0.15, len(user))
    days = gaps.cumsum()
    days += rng.integers(120, size=user.max() + 1)[user] - days[np.searchsorted(user, user)]
    usual = np.array([hour for hour, _ in _CATEGORIES.values()])
    hours = np.clip(rng.normal(usual[kind], 1), 0, 23.9)
    return (_FIRST_DAY + days) * DAY + (hours * HOUR).astype(np.int64)


def _reviews(rng: np.random.Generator, kind: np.ndarray, stars: np.ndarray) -> pd.Series:
    def pick(options: list, row: np.ndarray) -> pa.Array:
        flat = pa.array([word for words in options for word in words])
        return flat.take(row * len(options[0]) + rng.integers(len(options[0]), size=len(row)))

    things = [words.split() for _, words in _CATEGORIES.values()]
    first, second, third = (pick(things, kind) for _ in range(3))
    mood, verdict = (pick(list(_MOODS), stars - 1) for _ in range(2))
    pieces = ("We came for the ", first, " and found the ", second, " ", mood, ". With the ", third)
    return pc.binary_join_element_wise(*pieces, " the visit was ", verdict, ".", "").to_pandas()


def _places(rng: np.random.Generator, area: np.ndarray, kind: np.ndarray) -> pd.DataFrame:
    n_areas = area.max() + 1
    centres = rng.normal(_CENTRE, 0.015 * np.sqrt(n_areas), size=(n_areas, 2))
    coordinates = np.round(rng.normal(centres[area], 0.004), 6)
    categories = np.array(list(_CATEGORIES))[kind].tolist()
    streets = np.array(_STREETS)[area % len(_STREETS)]
    return pd.DataFrame(
        {
            col.PLACE: [f"p{index}" for index in range(len(area))],
            col.NAME: [f"{streets[at]} {categories[at]} {at}" for at in range(len(area))],
            col.CATEGORIES: [[category] for category in categories],
            col.LATITUDE: coordinates[:, 0],
            col.LONGITUDE: coordinates[:, 1],
        }
    )
