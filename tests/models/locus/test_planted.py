"""For each group of features, a pattern that Locus finds with that group and not with all others.

A user's last visit is their test row. Where all rows share one time, none is earlier than a case,
so the groups that read others' earlier rows have nothing to read.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from helpers import tables, trained

from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.tables import Tables

# The other groups serve filters, new places and large catalogues: see test_questions.py.
GROUPS = ["habit", "crowd", "moves", "trend", "taste", "distance", "text", "category", "opinion"]
HOUR, DAY = 3600, 86_400


@dataclass
class Pattern:
    city: Tables
    task: str
    metric: str


def city(tours, n_places, *, times=None, **place_columns):
    """Tables from each user's list of places and, if they differ, of times."""
    rows = []
    for user, tour in enumerate(tours):
        for step, place in enumerate(tour):
            part = "test" if step == len(tour) - 1 else "train"
            rows.append((f"u{user}", f"p{place}", times[user][step] if times else 0, part))
    places = {"item_id": [f"p{place}" for place in range(n_places)], **place_columns}
    return tables(rows, places=places)


def hourly(tours, rng):
    return [rng.integers(300 * DAY) + HOUR * np.arange(len(tour)) for tour in tours]


def habit(rng):
    """Everybody goes to the same 12 places, and each has their own idea of which follows which."""
    tours = []
    for _ in range(40):
        following, firsts = rng.permutation(12), rng.integers(12, size=60)
        tours.append(np.column_stack([firsts, following[firsts]]).ravel())
    return Pattern(city(tours, 12, times=hourly(tours, rng)), "next", "recall@1")


def crowd(rng):
    """Pairs of users share four places, which nobody else visits."""
    tours = [4 * (user // 2) + np.roll(np.arange(4), user % 2) for user in range(500)]
    return Pattern(city(tours, 1000), "discover", "recall@1")


def moves(rng):
    """Everybody has been everywhere. After that, each place leads to the next in number."""
    tours = []
    for _ in range(200):
        pairs = [(place, (place + 1) % 20) for place in rng.permutation(20)[:8]]
        tours.append(np.r_[rng.permutation(20), np.ravel(pairs)])
    return Pattern(city(tours, 20, times=hourly(tours, rng)), "next", "recall@1")


def trend(rng):
    """One place at a time is in fashion, and a user's visits are far apart."""
    tours = [np.sort(rng.permutation(60)[:4]) for _ in range(500)]
    times = [100 * DAY * tour + rng.integers(10 * DAY, size=4) for tour in tours]
    return Pattern(city(tours, 60, times=times), "next", "recall@1")


def taste(rng):
    """Users keep to one of eight sets of 50 places, so thinly that few places share a visitor."""
    tours = [50 * (user % 8) + rng.permutation(50)[:4] for user in range(560)]
    return Pattern(city(tours, 400), "discover", "recall@50")


def lone_visitors(rng, describe):
    """Each of 50 users has six places that nobody else visits, and that are alike in one way."""
    tours = [6 * user + rng.permutation(6) for user in range(50)]
    return Pattern(city(tours, 300, **describe(np.arange(300) // 6)), "discover", "recall@1")


def distance(rng):
    return lone_visitors(rng, lambda owners: {"latitude": 40 + owners / 20, "longitude": 9.0})


def text(rng):
    return lone_visitors(rng, lambda owners: {"name": [f"dish{owner}" for owner in owners]})


def category(rng):
    return lone_visitors(rng, lambda owners: {"categories": [[f"{owner}"] for owner in owners]})


def opinion(rng):
    """100 places have ten visitors each, and regulars go on to those with five stars."""
    rows = []
    for user in range(1000):
        place = user % 100
        if place < 10:
            rows.append((f"u{user}", f"own{user}", 0, "train", 3))
            rows.append((f"u{user}", f"p{place}", 1, "train", 5))
            rows.append((f"u{user}", f"p{(place + rng.integers(1, 10)) % 10}", 2, "test", 5))
        else:
            rows.append((f"u{user}", f"p{place}", 1, "train", 1))
    source = tables(rows, "user_id item_id timestamp split rating")
    return Pattern(source, "discover", "recall@10")


def score(pattern, groups):
    settings = {"task": pattern.task, "topk": [1, 10, 50], "signals": groups}
    settings |= {"shortlist_size": 400, "training_cases": 1000, "train_batch_size": 32, "epochs": 4}
    if pattern.task == "next":
        settings["query_time"] = "target"
    trainer, data = trained(pattern.city, "Locus", **settings)
    return trainer.evaluate(make_cases(data, TEST, trainer.config.protocol))[pattern.metric]


@pytest.mark.parametrize("group", GROUPS)
def test_only_this_group_finds_its_pattern(group):
    pattern = globals()[group](np.random.default_rng(0))
    # Given enough candidates, a factorisation also finds who shares places with whom.
    finders = {"crowd", "taste"} if group == "crowd" else {group}
    assert score(pattern, [group]) > 0.75
    assert score(pattern, [other for other in GROUPS if other not in finders]) < 0.5
