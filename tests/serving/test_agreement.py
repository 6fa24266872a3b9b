"""Evaluation and `recommend` rank one history alike."""

import inspect
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from recbole_poi import Recommender, UserError
from recbole_poi.artifacts.result import read_ranks
from recbole_poi.artifacts.run_folder import TrainedRun, read_run
from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.tables import Tables
from recbole_poi.experiment.plan import plan_run
from recbole_poi.host.compat.recbole_models import missing_packages, recbole_models
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models import OUR_MODELS
from recbole_poi.models.registry import find_model
from recbole_poi.serving.probes import Probes
from recbole_poi.training.building import new_model

RUNS = [(model, task, "last") for model in OUR_MODELS for task in ("discover", "next")]
RUNS += [(model, "next", "target") for model in OUR_MODELS]
RUNS += [("BPR", "discover", "last"), ("LightGCN", "next", "last"), ("NeuMF", "discover", "last")]
RUNS += [(model, "next", "last") for model in ("FPMC", "NARM", "SHAN", "GRU+CAPE")]
SEQUENTIAL = [
    n for n in recbole_models() if not missing_packages(n) and find_model(n)[1].sequential
]


def assert_same_ranking(answer, expected):
    """Scores are summed in another order in a batch, which may swap two that all but tie."""
    scores = dict(zip(answer["item_id"], answer["score"], strict=True))
    assert len(answer) >= len(expected) > 0
    for ours, theirs in zip(answer["item_id"], expected, strict=False):
        assert ours == theirs or 0 < abs(scores[ours] - scores[theirs]) < 1e-5


def assert_agreement(folder):
    saved, evaluated = read_run(folder), read_ranks(folder).top
    training, reads_history = saved.data.training, saved.model.reads_history
    cases, ids = make_cases(saved.data, TEST, saved.dataset.config.protocol), training.places.ids
    # With the held-out rows taken away, those in a case's history can come as newer visits.
    bare = SplitData(training.visits, np.zeros(len(training.visits)), training)
    recommender = Recommender(replace(saved, data=bare))
    # Such a place does not count in a new user's history, since it points to its one visitor.
    has_one_visitor = training.visited.sum(axis=0) == 1

    for case in range(0, len(cases), len(cases) // 5):
        history = cases.histories.take(slice(case, case + 1))
        rows, user = history.rows()[1], history.user[0]
        places, times = history.visits.place, history.visits.time
        visits = [(ids[places[row]], None if times is None else times[row]) for row in rows]
        newer = visits[(training.visits.user == user).sum() :] if reads_history else []
        options = {"top": 90, "at": None if history.query_time is None else history.query_time[0]}
        answers = [recommender.recommend(training.user_ids[user], newer, **options)]
        # Some other models use the id, but only to keep a user from being their own neighbour.
        takes_new_users = saved.model.sequential and recommender.serves_new_users
        if takes_new_users and not has_one_visitor[places[rows]].any():
            answers.append(recommender.recommend(visited=visits, **options))
        masked = [ids[place] for place in cases.masked[[case]].indices]
        for answer in answers:
            expected = [ids[place] for place in evaluated[case] if place]
            assert_same_ranking(answer[~answer["item_id"].isin(masked)], expected)


@pytest.mark.parametrize(("model", "task", "query_time"), RUNS)
def test_recommend_gives_the_ranking_that_training_evaluated(model, task, query_time, folder_of):
    assert_agreement(folder_of(model, task=task, query_time=query_time))


@pytest.mark.parametrize("model", OUR_MODELS)
def test_they_agree_on_data_without_times_too(model, town, folder_of):
    if "timestamp" in find_model(model)[1].needs:
        pytest.skip("it needs times")
    undated = Tables(town.checkins.drop(columns=["timestamp", "utc_offset"]), town.places)
    assert_agreement(folder_of(model, undated, task="discover"))


@pytest.mark.parametrize("model", OUR_MODELS)
def test_a_new_user_is_served_or_told_of_a_model_that_can(model, loaded):
    recommender = loaded(model, task="discover", query_time="last")
    if model in ("CARec", "EASE", "GRU", "ItemKNN", "Locus", "MostVisited", "Pop", "SASRec"):
        assert recommender.serves_new_users
    if model in ("STELLAR", "STRNN"):
        assert not recommender.serves_new_users
    if recommender.serves_new_users:
        answer = recommender.recommend(visited=["p3", "p4"], top=100)
        assert len(answer) == 88
        assert set(answer["source"]) == {model}
    else:
        with pytest.raises(UserError, match=f"{model} cannot serve a new user.*CARec"):
            recommender.recommend(visited=["p3"])


@pytest.mark.parametrize("model", OUR_MODELS)
def test_the_batch_call_gives_each_users_own_answer(model, loaded):
    recommender = loaded(model, task="next", query_time="last")
    users, options = ["u9", "u2", "u40"], {"category": ["Cafe", "Bar"], "new_only": True}
    together = recommender.recommend_many(users, top=4, reasons=True, **options)
    assert together["user_id"].tolist() == np.repeat(users, 4).tolist()
    for user, rows in together.groupby("user_id"):
        alone = recommender.recommend(user, top=90, **options)
        assert_same_ranking(alone, rows["item_id"].tolist())
        pd.testing.assert_frame_equal(
            rows.iloc[:1, 1:].reset_index(drop=True), alone[:1], atol=1e-4
        )


@pytest.mark.parametrize("model", SEQUENTIAL)
def test_recboles_sequential_models_serve_new_users_unless_they_read_the_id(model, town):
    data = SplitData.from_tables(town)
    dataset = PlaceDataset(plan_run({"model": model, "use_gpu": False}), data.training)
    run = TrainedRun(None, new_model(dataset).eval(), dataset, data)
    reads_id = "self.USER_ID" in inspect.getsource(type(run.model).full_sort_predict)
    reads_id |= model == "DIEN"  # It has no `full_sort_predict` of its own.
    assert Probes(run).serves_new_users != reads_id
