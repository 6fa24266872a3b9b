"""Locus's features are what they say, and see nothing that a prediction must not."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import scores, tables, trained, with_split_column

from recbole_poi import UserError
from recbole_poi.data.cases import histories_before, make_cases, whole_histories
from recbole_poi.data.columns import TEST
from recbole_poi.data.geo import distance_km
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.tables import Tables
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.extractor import FeatureExtractor, feature_names
from recbole_poi.models.locus.features.registry import GROUPS
from recbole_poi.models.locus.folds import fit_tables, fold_of_users, folds_needed

DAY = 86_400


@pytest.fixture(scope="module")
def source(town):
    return with_split_column(town)


def scrambled(source, rows, rng):
    """The rows get other places, words and ratings, and later times."""
    checkins = source.checkins.copy()
    checkins.loc[rows, "item_id"] = rng.choice(source.places["item_id"], rows.sum())
    checkins.loc[rows, ["text", "rating"]] = ["We came for the sashimi and tacos. Awful.", 1.0]
    checkins.loc[rows, "timestamp"] += rng.integers(1, 40 * DAY, rows.sum())
    return Tables(checkins, source.places)


def features_of(data, histories, task, fitted, groups=GROUPS):
    """Every feature of every place, by place index."""
    extractor = FeatureExtractor(City(data.training, task), feature_names(groups), 1000)
    candidates, _ = extractor.extract(histories, fitted)
    order = np.argsort(candidates.places, axis=1, kind="stable")
    values = np.take_along_axis(candidates.features, order[:, :, None], axis=1)
    return dict(zip(extractor.names, np.moveaxis(values.astype(float), 2, 0), strict=True))


@pytest.mark.parametrize("task", ["discover", "next"])
def test_scrambling_all_that_a_case_must_not_see_changes_no_score(source, task):
    rows = source.checkins
    target = rows.index[(rows["user_id"] == "u3") & (rows["split"] == "test")][0]
    seen = (rows["user_id"] == "u3") & (rows.index < target) & (task == "next")
    hidden = (rows["split"] != "train") & ~seen

    def scores_of_the_case(tables):
        trainer, data = trained(tables, "Locus", task=task)
        histories = make_cases(data, TEST, trainer.config.protocol).histories
        first = np.flatnonzero(histories.user == data.training.user_ids.index("u3"))[:1]
        return scores(trainer, histories.take(first))

    other = scrambled(source, hidden, np.random.default_rng(0))
    other.checkins.loc[hidden, "timestamp"] += 900 * DAY
    np.testing.assert_array_equal(scores_of_the_case(other), scores_of_the_case(source))


@pytest.mark.parametrize("task", ["discover", "next"])
def test_a_training_case_has_the_same_features_whatever_its_user_did_afterwards(source, task):
    rows = source.checkins
    later = (rows["user_id"] == "u3") & (rows.groupby("user_id", observed=True).cumcount() >= 4)
    assert (rows["split"][later] == "train").any()

    def features(tables):
        data = SplitData.from_tables(tables)
        user, visits = data.training.user_ids.index("u3"), data.training.visits
        histories = histories_before(
            visits, np.searchsorted(visits.user, [user]) + 4, reveal_time=False
        )
        fitted = fit_tables(City(data.training, task), GROUPS, without=int(fold_of_users(71)[user]))
        return features_of(data, histories, task, fitted)

    before, after = features(source), features(scrambled(source, later, np.random.default_rng(0)))
    for name, values in before.items():
        np.testing.assert_array_equal(after[name], values, err_msg=name)


@pytest.mark.parametrize(
    ("n_users", "queries_each", "expected"),
    [(100, 50, 5), (1000, 8, 3), (1000, 1, 5), (10_000, 8, 1), (0, 0, 5)],
)
def test_only_as_many_folds_are_fitted_as_give_enough_queries(n_users, queries_each, expected):
    assert folds_needed(np.repeat(np.arange(n_users), queries_each), 1000) == expected


def test_a_training_query_reads_no_table_that_was_fitted_on_its_user(source, monkeypatch):
    fitted_on, read = [], []

    def fit(_, users):
        fitted_on.append(users)
        return {"users": users}

    def compute(_, inputs, candidates):
        read.extend(inputs.tables["opinion"]["users"][inputs.queries.user])
        return np.zeros((*candidates.shape, 1), dtype=np.float32)

    monkeypatch.setattr(GROUPS["opinion"], "fit", fit)
    monkeypatch.setattr(GROUPS["opinion"], "compute", compute)
    uncached = Tables(source.checkins.iloc[1:], source.places)
    trained(uncached, "Locus", signals=["opinion"], training_cases=40, eval_step=0)
    assert read and not any(read)
    assert len(fitted_on) == 3  # Everyone, and two of the five folds.


def test_shared_visitors_stand_in_for_positions_that_are_missing_or_coarse(source):
    def used(places):
        city = City(SplitData.from_tables(Tables(source.checkins, places)).training, "discover")
        return [GROUPS[name](city).available() for name in ("covisits", "diffusion")]

    assert not any(used(source.places))
    assert all(used(source.places.round(1)))
    assert all(used(source.places.drop(columns=["latitude", "longitude"])))


def test_features_of_time_read_no_training_row_after_the_case(source):
    data = SplitData.from_tables(source)
    histories = whole_histories(data.training.visits, np.array([3]))
    now = data.training.visits.time[histories.stop[0] - 1]
    rows, timed = source.checkins, ["moves", "trend"]
    others = (rows["split"] == "train") & (rows["user_id"] != data.training.user_ids[3])

    def changes(which):
        assert which.sum() > 20
        other = SplitData.from_tables(scrambled(source, which, np.random.default_rng(0)))
        pair = ((d, whole_histories(d.training.visits, np.array([3]))) for d in (data, other))
        before, after = (features_of(*case, "next", {}, timed) for case in pair)
        return any((before[name] != after[name]).any() for name in before)

    assert not changes(others & (rows["timestamp"] >= now))
    assert changes(others & (rows["timestamp"] < now))


def test_features_on_a_worked_case():
    rows = [("u", place, DAY * day, "train") for day, place in enumerate("abacab" + "a")]
    rows += [("v", place, 3600 * hour, "train") for hour, place in enumerate("ad")]
    places = {"item_id": list("abcd"), "latitude": [40, 40.01, 40.1, np.nan], "longitude": 9.0}
    data = SplitData.from_tables(tables(rows, places=places))
    histories = whole_histories(data.training.visits, np.array([1]))
    found = features_of(
        data, histories, "next", {}, ["habit", "crowd", "moves", "trend", "distance"]
    )

    def check(name, expected):
        np.testing.assert_allclose(found[name][0], expected, rtol=2e-3, atol=2e-3, err_msg=name)

    check("habit.visits", np.log1p(10 * np.array([4, 2, 1, 0])))
    check("habit.follows", np.log1p(10 * np.array([0, 2, 1, 0])))
    check("habit.last_steps", np.log1p([0, 1, 3, 0]))
    check("crowd.visitors", np.log1p([1, 0, 0, 1]))
    assert (found["moves.next"][0] > 0).tolist() == [False, False, False, True]
    newcomers = np.exp(-np.array([6, 5, 3, 6 - 1 / 24]) / 14) * [2, 1, 1, 1]
    check("trend.newcomers_14", np.log1p(3 * newcomers))
    km = distance_km(data.training.places.coordinates[1], data.training.places.coordinates[1:4])
    check("distance.from_last", np.log(np.r_[km**2, 1e5] + 1e-3))


def test_it_serves_an_unseen_user_and_a_described_place_with_no_visits(source):
    places = source.places.copy()
    places.loc[len(places)] = ["q", *places.iloc[0, 1:]]
    places.loc[len(places)] = ["r", "Quarry", ["Stone"], 10.0, 10.0]
    trainer, data = trained(Tables(source.checkins, places), "Locus", epochs=5)
    visitors = data.training.visited[:, [1]].nonzero()[0].astype(np.int64)
    histories = whole_histories(data.training.visits, visitors)
    *_, twin, stranger = scores(trainer, replace(histories, user=0 * visitors)).T
    assert (twin > stranger).all()


@pytest.mark.parametrize("task", ["discover", "next"])
def test_it_uses_what_the_data_has(source, task):
    kept = ["user_id", "item_id"] + ["timestamp"] * (task == "next")
    trainer, _ = trained(
        Tables(source.checkins[kept], source.places[["item_id"]]), "Locus", task=task
    )
    own = {"habit"} if task == "next" else {"covisits", "diffusion"}
    assert set(trainer.model.extractor.groups) == {"crowd", "moves", "taste", "question"} | own
    with pytest.raises(UserError, match="input only for"):
        trained(Tables(source.checkins[kept], source.places[["item_id"]]), "Locus", signals="text")


@pytest.mark.parametrize(("group", "phrase"), [("distance", "m from"), ("habit", "You ")])
def test_reasons_come_only_from_the_features_in_use(source, group, phrase):
    trainer, data = trained(source, "Locus", task="next", signals=group, epochs=8)
    histories = make_cases(data, TEST, trainer.config.protocol).histories.take(slice(0, 30))
    best = np.argsort(-scores(trainer, histories), axis=1)[:, :3] + 1
    with torch.no_grad():
        told = trainer.model.explain(histories, best)
    sentences = [sentence for case in told for place in case for sentence in place]
    assert len(sentences) > 20
    assert all(phrase in sentence for sentence in sentences)
