import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import scores, tables, trained, with_split_column

from recbole_poi import UserError, register_model
from recbole_poi.data.cases import histories_before, make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.geo import distance_km
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.tables import Tables
from recbole_poi.host.batches import epoch_batches
from recbole_poi.host.compat.recbole_models import recbole_class
from recbole_poi.host.last_states import last_states
from recbole_poi.host.queries import make_query
from recbole_poi.models.sequential.recurrent import GRU
from recbole_poi.models.sequential.stellar import interval_weight, time_ids
from recbole_poi.ops.losses import chunked_cross_entropy

CAUSAL = ["GRU", "LSTM", "STELLAR", "STRNN", "Flashback", "SASRec", "GRU4Rec"]


def test_the_blocked_loss_equals_cross_entropy():
    torch.manual_seed(0)
    states, table = (
        torch.randn(n, 8, dtype=torch.float64, requires_grad=True) for n in (300, 9000)
    )
    targets = torch.randint(9000, (300,))
    losses = (
        chunked_cross_entropy(states, table, targets),
        torch.nn.functional.cross_entropy(states @ table.T, targets),
    )
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(3 * loss, (states, table)) for loss in losses))


@pytest.mark.parametrize("query_time", ["last", "target"])
@pytest.mark.parametrize("model", CAUSAL)
def test_every_position_of_a_window_equals_its_own_prefix(model, query_time, town):
    trainer, data = trained(town, model, query_time=query_time, use_gpu=False)
    visits = data.training.visits
    window = next(epoch_batches(trainer.model, trainer.dataset, np.random.default_rng(0)))
    case, rows = window.histories.rows()
    prefixes = histories_before(visits, rows + 1, reveal_time=query_time == "target")
    prefixes = replace(prefixes, start=window.histories.start[case])
    with torch.no_grad():
        every = trainer.model.encode(window)[window["item_id_list"] > 0]
        query = make_query(trainer.dataset, prefixes)
        last = trainer.model.encode(query)[torch.arange(len(prefixes)), query["item_length"] - 1]
        shared = last_states(trainer.model.encode, query)
    torch.testing.assert_close(every, last, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(every, shared, atol=1e-4, rtol=1e-4)
    assert window["item_id"].tolist() == visits.place[rows + 1].tolist()


@pytest.mark.parametrize("width", [3, 50])
def test_sharing_windows_gives_each_case_its_own_scores_in_any_order(width, town, monkeypatch):
    monkeypatch.setitem(sys.modules[last_states.__module__]._POSITIONS_PER_GROUP, "cpu", 60)
    settings = {"query_time": "target", "MAX_ITEM_LIST_LENGTH": width, "learning_rate": 0.1}
    trainer, data = trained(town, "STELLAR", use_gpu=False, **settings)
    cases = make_cases(data, TEST, trainer.config.protocol).histories
    cases = cases.take(np.r_[0:40, 39, 38, 5, 5, np.random.default_rng(0).integers(60, size=20)])
    # Some are asked about another moment than that of the visit that the next case holds.
    cases = replace(cases, query_time=cases.query_time + 40_000 * (np.arange(len(cases)) % 3 == 0))
    alone = [scores(trainer, cases.take([at])) for at in range(len(cases))]
    np.testing.assert_allclose(scores(trainer, cases), np.vstack(alone), atol=1e-4)


def test_a_model_that_reads_ahead_is_refused(town):
    @register_model
    class Peeking(GRU):
        def encode(self, interaction):
            return super().encode(interaction).roll(-1, dims=1)

    with pytest.raises(UserError, match="later check-ins change its earlier states"):
        trained(town, "Peeking")


@pytest.mark.parametrize("width", [1, 4, 50])
def test_an_epoch_of_windows_has_each_target_once(width, town):
    trainer, data = trained(town, "GRU", MAX_ITEM_LIST_LENGTH=width, train_batch_size=64)
    batches = list(epoch_batches(trainer.model, trainer.dataset, np.random.default_rng(1)))
    targets = np.concatenate([batch.histories.rows()[1] + 1 for batch in batches])
    assert sorted(targets) == list(np.flatnonzero(np.diff(data.training.visits.user) == 0) + 1)
    assert max(batch["item_id_list"].shape[1] for batch in batches) <= width


@pytest.mark.parametrize("model", ["SASRec", "GRU4Rec"])
def test_recboles_own_class_gives_the_same_scores_from_our_weights(model, town):
    trainer, data = trained(town, model, use_gpu=False)
    stock = recbole_class(model)(trainer.config, trainer.dataset).eval()
    stock.load_state_dict(trainer.model.state_dict())
    histories = make_cases(data, TEST, trainer.config.protocol).histories
    expected = stock.full_sort_predict(make_query(trainer.dataset, histories)).detach()
    np.testing.assert_allclose(scores(trainer, histories), expected[:, 1:], atol=1e-5)


@pytest.mark.parametrize(
    ("model", "query_time", "uses_time"),
    [
        *((name, "last", False) for name in [*CAUSAL, "Locus"]),
        ("STELLAR", "target", True),
        ("Locus", "target", True),
    ],
)
def test_only_a_revealed_time_of_the_target_changes_scores(model, query_time, uses_time, town):
    source = with_split_column(town)
    trainer, data = trained(source, model, task="next", query_time=query_time)
    rows = source.checkins.copy()
    final = ~rows.duplicated("user_id", keep="last") & (rows["split"] == "test")
    rows.loc[final, ["item_id", "text"]] = ["p3", "somewhere else"]
    rows.loc[final, "timestamp"] += 9 * 3600
    changed = SplitData.from_tables(Tables(rows, source.places))
    before, after = (
        make_cases(d, TEST, trainer.config.protocol).histories for d in (data, changed)
    )
    assert np.array_equal(scores(trainer, before), scores(trainer, after)) != uses_time


def test_stellars_time_ids_and_weights():
    moments = pd.to_datetime(["2011-04-05 18:10", "2011-01-01 03:00", "2011-12-05 02:59"])
    assert time_ids(moments.as_unit("s").astype("int64").to_numpy()).tolist() == [27, 4, 91]
    assert interval_weight(torch.tensor([0.0, 4, 8])).tolist() == [1, 1, 0.75]


def test_strnn_equals_its_formula_written_as_a_loop(town):
    trainer, data = trained(town, "STRNN", embedding_size=5, learning_rate=0.1, use_gpu=False)
    model, visits = trainer.model, data.visits
    q, T, S, C, h0, p = (
        value.detach().numpy()
        for value in (
            model.item_embedding.weight,
            model.by_time,
            model.by_distance,
            model.recurrence.weight,
            model.first_state,
            model.user_embedding.weight,
        )
    )

    def between(matrices, edges, x):
        x = min(x, edges[-1])
        upper = max(np.searchsorted(edges, x), 1)
        low, high = edges[upper - 1], edges[upper]
        return (matrices[upper - 1] * (high - x) + matrices[upper] * (x - low)) / (high - low)

    history = histories_before(
        visits,
        np.array([np.flatnonzero(visits.first_row + 20 == np.arange(len(visits)))[0]]),
        reveal_time=False,
    )
    rows, states, where = (
        range(history.start[0], history.stop[0]),
        {},
        data.training.places.coordinates,
    )
    for n in rows:
        total, previous = 0, h0
        for i in rows[: n - rows[0] + 1]:
            hours = (visits.time[n] - visits.time[i]) / 3600
            if hours >= 6:
                previous = states[i]
                continue
            km = distance_km(where[visits.place[n]], where[visits.place[i]])
            spatial = between(S, [0, 0.5, 1, 2, 5, 10, 20, 50], km)
            total += spatial @ between(T, range(7), hours) @ q[visits.place[i]]
        states[n] = 1 / (1 + np.exp(-(total + C @ previous)))
    expected = q @ (states[rows[-1]] + p[history.user[0]])
    np.testing.assert_allclose(scores(trainer, history)[0], expected[1:], atol=1e-4)


def test_most_visited_breaks_ties_by_recency_and_pop_counts_checkins():
    rows = [("u", place, time, "train") for time, place in enumerate("aabcbdaa")]
    source = tables([*rows, ("v", "c", 0, "train"), ("u", "a", 99, "test")])
    for model, expected in (("MostVisited", "abdc"), ("Pop", [4, 2, 2, 1])):
        trainer, data = trained(source, model, task="next")
        found = scores(trainer, make_cases(data, TEST, trainer.config.protocol).histories)[0]
        order = "".join("abcd"[place] for place in np.argsort(-found))
        assert (order if model == "MostVisited" else found.tolist()) == expected
