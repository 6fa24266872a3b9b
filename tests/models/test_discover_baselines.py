"""ChebyCF, ALS, TimeKNN and RankGeoFM, beside slow readings of their definitions."""

import numpy as np
from helpers import scores, tables, trained

from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.geo import distance_km
from recbole_poi.models.geographic.rankgeofm import neighbour_weights

DAY = 86400


def fitted(town, model, **settings):
    trainer, data = trained(town, model, use_gpu=False, **settings)
    histories = make_cases(data, TEST, trainer.config.protocol).histories
    return trainer, data.training, histories


def test_chebycf_is_its_filter_of_the_spectrum(town):
    trainer, data, histories = fitted(town, "ChebyCF", rank=10, order=8, flatness=3)
    visited = data.visited.toarray().astype(float)
    users, places = (np.maximum(visited.sum(axis=axis), 1) for axis in (1, 0))
    scaled = visited / np.sqrt(users[:, None] * places)
    strengths, vectors = np.linalg.eigh(scaled.T @ scaled)
    plateau = 0.5 - 0.5 * (1 - 2 * strengths) ** 3  # A cubic, which the polynomial fits exactly.
    response = plateau + 0.2 * (np.arange(91) >= 81)
    matrix = (vectors * response) @ vectors.T * places**0.4 / places[:, None] ** 0.4
    np.testing.assert_allclose(
        scores(trainer, histories), (visited[histories.user] @ matrix)[:, 1:], atol=5e-3
    )


def test_als_gives_each_history_its_weighted_least_squares_fit(town):
    trainer, data, histories = fitted(town, "ALS", embedding_size=8, penalty=1, zero_weight=0.1)
    factors = trainer.model.place_factors
    for row, found in zip(
        data.visited[histories.user].toarray(), scores(trainer, histories), strict=True
    ):
        weighted = factors.T * np.where(row, 1, 0.1)
        user = np.linalg.solve(weighted @ factors + np.eye(8), weighted @ row)
        np.testing.assert_allclose(found, (factors @ user)[1:], atol=1e-3)


def test_timeknn_fades_the_history_and_counts_only_earlier_first_visits(town):
    settings = {"history_half_life_days": 30, "trend_half_life_days": 20, "trend_power": 0.7}
    trainer, data, histories = fitted(town, "TimeKNN", **settings)
    visits, first = data.visits, {}
    for user, place, time in zip(visits.user, visits.place, visits.time, strict=True):
        first.setdefault((user, place), time)
    for case, found in enumerate(scores(trainer, histories)):
        rows = range(histories.start[case], histories.stop[case])
        now, faded, recent = visits.time[rows[-1]], np.zeros(91), np.zeros(91)
        for row in rows:
            faded[visits.place[row]] = 0.5 ** ((now - visits.time[row]) / (30 * DAY))
        for (_, place), time in first.items():
            recent[place] += 0.5 ** ((now - time) / (20 * DAY)) if time < now else 0
        expected = (faded @ trainer.model.similarity) * (1 + recent) ** 0.7
        np.testing.assert_allclose(found, expected[1:], rtol=1e-5, atol=1e-9)


def test_rankgeofms_neighbours_are_weighted_by_inverse_distance(town):
    places = fitted(town, "Pop")[1].places
    apart = distance_km(places.coordinates[7], places.coordinates[1:])
    nearest = np.argsort(apart)[1:6]
    expected = np.zeros(90)
    expected[nearest] = 1 / np.maximum(apart[nearest], 0.5)
    found = neighbour_weights(places, 5).toarray()[7, 1:]
    np.testing.assert_allclose(found, expected / expected.sum(), atol=1e-5)


def test_rankgeofm_finds_the_unvisited_places_of_a_users_district():
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user:02}", f"p{user % 4 + 4 * pick:03}", 0, "train")
        for user in range(80)
        for pick in rng.permutation(20)[:10]
    ]
    rows += [(f"u{user:02}", "p119", 1, "test") for user in range(80)]
    places = {"item_id": [f"p{n:03}" for n in range(120)], "latitude": 40.0 + np.arange(120) % 4}
    source = tables(rows, places=places | {"longitude": 10.0})
    settings = {"neighbours": 20, "epochs": 10, "train_batch_size": 128}
    trainer, _, histories = fitted(source, "RankGeoFM", **settings)
    trainer.model.user_embedding.weight.data[:] = 0  # Only the geographic factors are left.
    best = scores(trainer, histories)[:, 80:].argmax(axis=1)
    assert np.mean(best % 4 == np.arange(80) % 4) > 0.9
    assert trainer.model.geo_embedding.weight.norm(dim=1).max() <= 0.2001
