"""Each next-place baseline finds a pattern that needs its own idea, and that a GRU misses."""

import numpy as np
import pytest
import torch
from helpers import tables, trained

from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.indexed import SplitData
from recbole_poi.models.sequential.layers import transitions
from recbole_poi.models.sequential.rotan import quadkey_grams
from recbole_poi.models.sequential.sthgcn import SimilarTrajectories

HOUR, DAY = 3600, 86400
N = 200
PLACES = {
    "item_id": [f"p{n:03}" for n in range(N)],
    "latitude": 40 + np.arange(N) // 4 / 20,  # Places stand in fours, 5 km from the next four.
    "longitude": 10.0,
    "categories": [[f"c{n % 4}"] for n in range(N)],
}


def source(trips):
    """A trip is a user, its start, its places and whether it is held out, with one target."""
    rows = []
    for user, start, places, held_out in trips:
        parts = ["valid"] * (len(places) - 1) + ["test"] if held_out else ["train"] * len(places)
        for step, (place, part) in enumerate(zip(places, parts, strict=True)):
            rows.append((f"u{user}", f"p{place:03}", start + 600 * step, part))
    return tables(rows, places=PLACES)


def recall(model, data, cut_off, **settings):
    quick = {"epochs": 25, "embedding_size": 32, "train_batch_size": 64, "learning_rate": 0.01}
    trainer, split = trained(data, model, topk=[cut_off], **quick | settings)
    return trainer.evaluate(make_cases(split, TEST, trainer.config.protocol))[f"recall@{cut_off}"]


def by_the_hour(rng):
    """The place follows from the hour of the visit, and the hours are random."""
    rows = [
        (f"u{user}", f"p{slot:03}", DAY * day + 6 * HOUR * slot, "test" if day == 9 else "train")
        for user in range(60)
        for day, slot in enumerate(rng.integers(4, size=10))
    ]
    return tables(rows, places=PLACES)


def next_door(rng):
    """People go on to the first of their four places. Nobody was seen at the last of any four."""
    origins = [place for place in range(N) if place % 4]
    return source([(p, 0, [p, p - p % 4], p % 4 == 3) for p in origins])


def by_category(rng):
    """The current place's category tells the next place. Test users are at places never left."""
    trips = [(u, 0, [p, p % 4], False) for u, p in enumerate(rng.integers(4, 140, 400))]
    return source(trips + [(999 + p, 0, [p, p % 4], True) for p in range(140, N)])


def last_week(rng):
    """After the hub, people go where they went on an earlier trip. Test users are never targets."""
    kinds = rng.integers(1, 5, 260)
    earlier = [(user, 0, [kind], False) for user, kind in enumerate(kinds)]
    return source(earlier + [(u, 7 * DAY, [0, kind], u >= 200) for u, kind in enumerate(kinds)])


def word_of_mouth(rng):
    """Each day, one person at the hub goes on to where another has just come from."""
    trips = []
    for day, event in enumerate(rng.integers(1, 5, 300)):
        trips.append((f"a{day}", DAY * day, [event, 0], False))
        trips.append((f"b{day}", DAY * day + HOUR, [0, event], day >= 250))
    return source(trips)


PLANTED = [
    ("ROTAN", by_the_hour, 1, {"query_time": "target", "epochs": 10}),
    ("STAN", next_door, 5, {"learning_rate": 0.03, "weight_decay": 0.01}),
    ("PRME", next_door, 10, {"embedding_size": 200, "epochs": 2}),
    ("PLSPL", by_category, 1, {}),
    ("GETNext", by_category, 1, {"learning_rate": 0.003, "epochs": 15}),
    ("STHGCN", word_of_mouth, 1, {"other_neighbours": 1, "epochs": 6, "learning_rate": 0.003}),
]


@pytest.mark.parametrize(("model", "pattern", "cut_off", "settings"), PLANTED)
def test_it_finds_its_own_pattern(model, pattern, cut_off, settings):
    data = pattern(np.random.default_rng(0))
    assert recall(model, data, cut_off, **settings) > 0.7
    assert recall("GRU", data, cut_off, epochs=10) < 0.5


def test_rotan_cannot_see_the_hour_unless_the_protocol_gives_it():
    assert recall("ROTAN", by_the_hour(np.random.default_rng(0)), 1, epochs=10) < 0.5


def test_deepmove_recalls_an_earlier_trajectory_that_getnext_does_not_read():
    data = last_week(np.random.default_rng(0))
    assert recall("DeepMove", data, 1) > 0.9
    assert recall("GETNext", data, 1, epochs=8) < 0.5


def test_getnext_adds_the_current_places_row_of_the_transition_map(town):
    trainer, data = trained(town, "GETNext", use_gpu=False)
    model, visits = trainer.model, data.training.visits
    moves = np.zeros((91, 91))
    for row in range(1, len(visits)):
        if (
            visits.user[row] == visits.user[row - 1]
            and visits.time[row] - visits.time[row - 1] <= DAY
        ):
            moves[visits.place[row - 1], visits.place[row]] += 1
    np.testing.assert_array_equal(transitions(data.training).toarray(), moves)

    flow = (moves + np.eye(91)) / (moves.sum(axis=1, keepdims=True) + 1)
    with torch.no_grad():
        model.map_weights.normal_()
        source, destination = model.features(model.map_weights).T.numpy()
        states = torch.zeros(91, model.place_head.in_features)
        added = model._place_logits(states, torch.arange(91)) - model.place_head.bias
    sums = source[:, None] + destination
    np.testing.assert_allclose(added, np.maximum(sums, 0.2 * sums) * (1 + flow), atol=1e-4)


def test_sthgcns_neighbours_are_other_users_earlier_trajectories_by_jaccard(town):
    data = SplitData.from_tables(town).training
    visits, similar = data.visits, SimilarTrajectories(data)
    groups = [
        np.flatnonzero(visits.trajectory_start == s) for s in np.unique(visits.trajectory_start)
    ]
    own, user, began = {3, 8, 20, 41}, 5, int(np.median(visits.time))
    alike = [
        (
            -len(own & set(visits.place[rows])) / len(own | set(visits.place[rows])),
            -visits.time[rows[-1]],
            number,
        )
        for number, rows in enumerate(groups)
        if visits.user[rows[0]] != user and visits.time[rows[-1]] < began
    ]
    found = similar.find(np.array([[3, 8, 8, 20, 41, 0]]), np.array([user]), np.array([began]), 5)
    assert found[0].tolist() == [number for *_, number in sorted(alike)[:5]]


def test_a_quadkey_starts_as_bing_maps_documents_it():
    grams = quadkey_grams(np.array([[-50.0, -20.0]]))  # In the tile 3, 5 of level 3: "213".
    assert np.base_repr(grams[0, 0], 4).startswith("213") and grams.shape == (1, 20)
