"""CARec's new users and its reasons."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from helpers import tables

from recbole_poi.models.content.carec.explain import shared_topics, topic_sentences
from recbole_poi.models.content.carec.folding import fold_in, folding_matrix


def test_folding_in_solves_the_ridge_regression():
    places = np.random.default_rng(0).normal(size=(30, 4))
    visited = np.isin(np.arange(30), [2, 7, 9]).astype(float)
    ridge = np.sqrt((places[1:] ** 2).sum() / 4) * np.eye(4)
    expected = np.linalg.lstsq(np.vstack([places[1:], ridge]), np.r_[visited[1:], np.zeros(4)])[0]
    vectors = fold_in(sp.csr_array(visited[None]), places, folding_matrix(places))
    np.testing.assert_allclose(vectors[0], expected)


def test_a_new_user_is_sent_to_the_planted_group_of_their_visits(loaded):
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"{'abc'[user % 3]}{place}")
        for user in range(90)
        for place in rng.permutation(12)[:8]
    ]
    planted = tables(rows, "user_id item_id")
    carec = loaded("CARec", planted, epochs=30, eval_step=0, learning_rate=0.02)
    for group in "abc":
        answer = carec.recommend(visited=[f"{group}{place}" for place in range(4)], top=5)
        assert answer["item_id"].str[0].tolist() == [group] * 5


def test_newer_visits_are_folded_in_with_the_whole_history(carec, visits_of):
    everything = [*visits_of("u3")["item_id"], "p1", "p2"]
    newer = carec.recommend("u3", ["p1", "p2"])
    pd.testing.assert_frame_equal(newer, carec.recommend(visited=everything))


def test_a_reason_needs_a_topic_of_both_and_words_that_the_place_has():
    users = np.array([[0.55, 0.4, 0.05, 0.0]])
    shares = np.array([[[0.4, 0.6, 0, 0], [0.1, 0.1, 0.8, 0], [0.25] * 4, [1, 0, 0, 0]]])
    topics = shared_topics(users, shares)
    assert topics.tolist() == [[1, -1, -1, 0]]
    words = np.array(list("abcdefghijkl")).reshape(4, 3)
    counts = sp.csr_array(([9, 1, 5], ([1, 1, 1], [0, 3, 5])), shape=(5, 12))
    reasons = topic_sentences(topics, np.array([[1, 2, 3, 4]]), words, counts, np.ones((1, 4)))
    assert reasons == [[["You and this place share a topic: f, d."], [], [], []]]
    reasons = topic_sentences(topics, np.array([[1, 2, 3, 4]]), words, counts, np.full((1, 4), 3))
    assert reasons[0][0] == ["You and this place share a topic: f."]


def test_the_words_of_a_reason_come_from_the_places_own_text(carec, town):
    texts = town.checkins.astype("str").groupby("item_id")["text"].agg(" ".join)
    answers = [carec.recommend_many(reasons=True), carec.recommend(visited=["p0"], top=90)]
    for answer in answers:
        explained = answer.explode("reasons").dropna(subset="reasons")
        assert len(explained)
        for row in explained.itertuples():
            document = f"{row.name} {texts.get(row.item_id)}".lower()
            assert all(word in document for word in row.reasons.split(": ")[1][:-1].split(", "))


def test_a_model_with_no_reason_gives_none(loaded, carec):
    for recommender in (loaded("CARec", use_topics=False), loaded("BPR"), loaded("Pop")):
        assert recommender.recommend("u1")["reasons"].tolist() == [[]] * 10
    assert not any(carec.recommend_many()["reasons"])
