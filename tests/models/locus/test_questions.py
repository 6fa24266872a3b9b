"""One trained Locus answers what an app asks, on a city where each answer is plain."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import trained

import recbole_poi
from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.synthetic import synthetic_city
from recbole_poi.evaluation.ranks import rank_cases
from recbole_poi.models.locus.queries import build_queries
from recbole_poi.ops.shortlists import Shortlists
from recbole_poi.ops.topk import target_ranks, top_places

KINDS = ["Indian", "Burgers", "Sushi", "Pizza", "Bar"]


@pytest.fixture(scope="module")
def app():
    """People mostly keep to one kind of place, in one of two towns that are 60 km apart."""
    rng = np.random.default_rng(0)
    number = np.arange(400)
    places = pd.DataFrame(
        {
            "item_id": [f"p{n}" for n in number],
            "name": [f"Place {n}" for n in number],
            "categories": [KINDS[n % 5] for n in number],
            "latitude": 40 + 0.54 * (number >= 200) + rng.uniform(0, 0.02, 400),
            "longitude": 10 + rng.uniform(0, 0.02, 400),
        }
    )
    rows = []
    for user in range(300):
        for day, pick in enumerate(rng.permutation(40)[:10]):
            kind = user % 5 if rng.random() < 0.6 else rng.integers(5)
            place = user % 2 * 200 + kind + 5 * pick
            rows.append((f"u{user}", f"p{place}", 10**9 + 86400 * day, 3 + pick % 3))
    checkins = pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp", "rating"])
    city = recbole_poi.Dataset.from_frames(checkins, places)
    settings = {"epochs": 4, "eval_step": 0, "shortlist_size": 128, "show_progress": False}
    return recbole_poi.fit("Locus", city, **settings), places


def test_near_with_no_radius_gives_the_users_kind_in_the_other_town(app):
    answer = app[0].recommend(user="u0", near=(40.55, 10.01), top=5)
    assert answer["distance_km"].max() < 2
    assert [kinds[0] for kinds in answer["categories"]].count("Indian") >= 4


def test_a_place_that_opened_today_ranks_among_those_of_the_users_kind(app):
    recommender, places = app
    opened = recommender.update(places=places.iloc[[0]].assign(item_id="new", name="Taj"))
    answer = opened.recommend(user="u0", near="new", radius_km=1, top=200)
    assert len(answer) > 30 and answer["item_id"].tolist().index("new") < len(answer) / 4


def test_the_users_own_ratings_change_the_list(app):
    def burgers(rating):
        visits = pd.DataFrame({"item_id": [f"p{1 + 5 * n}" for n in range(6)], "rating": rating})
        return sum(kinds == ["Burgers"] for kinds in app[0].recommend(visited=visits)["categories"])

    assert burgers(5) >= 9 and burgers(1) <= 1


def test_no_row_after_a_history_is_in_a_features_reach(town):
    trainer, data = trained(town, "Locus", task="next")
    histories = make_cases(data, TEST, trainer.config.protocol).histories.take(slice(5, 6))
    queries = build_queries(histories, trainer.model.city, None)
    assert queries.place.tolist() == [*histories.visits.place[histories.rows()[1]], 0]


@pytest.mark.parametrize("settings", [{"task": "discover"}, {"task": "next", "targets": "new"}])
def test_shortlists_rank_as_dense_scores_do_in_a_catalogue_larger_than_the_pool(settings):
    city = synthetic_city(users=100, places=1500, checkins=2000, seed=2)
    trainer, data = trained(city, "Locus", shortlist_size=16, **settings)
    model, cases = trainer.model, make_cases(data, TEST, trainer.config.protocol)
    sparse = rank_cases(model, trainer.dataset, cases, top_size=20)
    model.gives_shortlists = False
    dense = rank_cases(model, trainer.dataset, cases, top_size=20)
    assert sparse.rank.max() > model.extractor.retriever.pool_size
    np.testing.assert_array_equal(sparse.rank, dense.rank)
    np.testing.assert_array_equal(sparse.top, dense.top)


def test_shortlists_break_ties_as_dense_scores_do():
    rng = np.random.default_rng(0)
    places = np.array([rng.permutation(30)[:12] for _ in range(50)])
    masked = sp.csr_array(rng.random((50, 30)) < 0.2 * (np.arange(30) > 0))
    listed = Shortlists(places, rng.integers(3, size=(50, 12)).astype("f4"), 30).without(masked)
    scores = listed.dense()
    scores[:, 0] = scores[masked.nonzero()] = -np.inf
    cases, targets = np.isfinite(scores).nonzero()
    expected = target_ranks(scores, cases, targets)
    np.testing.assert_array_equal(listed.ranks(cases, targets, masked), expected)
    np.testing.assert_array_equal(listed.top(3)[0], top_places(scores, 3))


def test_a_few_outsized_ratings_do_not_turn_the_rest_into_dislikes(town):
    checkins = town.checkins.assign(rating=4.0)
    checkins.loc[checkins.index[::100], "rating"] = 10.0
    assert SplitData.from_tables(replace(town, checkins=checkins)).training.neutral_rating == 4
