"""Models find a planted pattern, and find nothing in noise."""

import numpy as np
import pytest
from helpers import tables, trained

from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST

PLACES = {
    "item_id": [f"p{n}" for n in range(60)],
    "latitude": 40 + np.arange(60) / 100,
    "longitude": 10.0,
}


def recall(visits, model, **settings):
    rows = [
        (f"u{user}", f"p{place}", 3600 * (step + user))
        for user, places in enumerate(visits)
        for step, place in enumerate(places)
    ]
    trainer, data = trained(tables(rows, "user_id item_id timestamp", PLACES), model, **settings)
    return trainer.evaluate(make_cases(data, TEST, trainer.config.protocol))["recall@10"]


def clusters(rng):
    return [user % 5 + 5 * rng.permutation(12)[:10] for user in range(150)]


def tours(rng):
    return [(rng.integers(60) + 7 * np.arange(10)) % 60 for _ in range(150)]


def noise(rng):
    return rng.integers(60, size=(400, 10))


DISCOVER = {"CARec": 30, "Locus": 4}
NEXT = {"GRU": 8, "LSTM": 8, "STELLAR": 8, "STRNN": 25, "SASRec": 8, "GRU4Rec": 8, "Locus": 4}
QUICK = {"train_batch_size": 128, "learning_rate": 0.01}


@pytest.mark.parametrize(("model", "epochs"), DISCOVER.items())
def test_it_discovers_the_rest_of_a_users_cluster(model, epochs):
    assert recall(clusters(np.random.default_rng(0)), model, epochs=epochs, **QUICK) > 0.95


@pytest.mark.parametrize("model", ["EASE", "ItemKNN"])
def test_a_closed_form_discovers_it_too(model):
    assert recall(clusters(np.random.default_rng(0)), model) > 0.95


@pytest.mark.parametrize(("model", "epochs"), NEXT.items())
def test_it_learns_where_a_tour_goes_next(model, epochs):
    assert recall(tours(np.random.default_rng(0)), model, task="next", epochs=epochs, **QUICK) > 0.9


def test_a_ranking_loss_learns_it_too():
    assert recall(tours(np.random.default_rng(0)), "GRU", loss_type="BPR", epochs=8, **QUICK) > 0.9


@pytest.mark.parametrize(
    ("model", "task"),
    [("CARec", "discover"), ("GRU+SG", "next"), ("Locus", "discover"), ("Locus", "next")],
)
def test_noise_scores_at_chance(model, task):
    chance = 10 / 60 if task == "next" else 10 / 52.5
    found = recall(noise(np.random.default_rng(0)), model, task=task, epochs=3, **QUICK)
    assert abs(found - chance) < 0.045  # Three standard errors.
