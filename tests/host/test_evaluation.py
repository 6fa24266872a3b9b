import numpy as np
import pytest
import torch
from helpers import trained
from recbole.evaluator import Collector

from recbole_poi import UserError
from recbole_poi.data.cases import Protocol, make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.indexed import SplitData
from recbole_poi.evaluation.scoring import score_places
from recbole_poi.evaluation.slices import target_slices
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import plan_run
from recbole_poi.host.batches import epoch_batches


@pytest.mark.parametrize("task", ["discover", "next"])
def test_metrics_equal_those_from_recboles_own_collector(town, task):
    metrics = ["Recall", "NDCG", "Precision", "MRR", "Hit", "MAP", "ItemCoverage", "GiniIndex"]
    trainer, data = trained(town, "BPR", task=task, metrics=metrics, eval_batch_size=1000)
    cases = make_cases(data, TEST, trainer.config.protocol)
    scores = score_places(trainer.model, trainer.dataset, cases.histories, cases.masked)
    rows, places = cases.targets.nonzero()
    stock = Collector(trainer.config)
    stock.data_collect(trainer)
    stock.eval_batch_collect(torch.from_numpy(scores), None, rows, places)
    expected = trainer.evaluator.evaluate(stock.get_data_struct())
    if task == "next":
        expected["mrr"] = np.mean(1 / (scores >= scores[rows, places][:, None]).sum(axis=1))
    assert trainer.evaluate(cases) == pytest.approx(dict(expected), abs=1e-6)


def test_a_nan_score_is_an_error(town):
    trainer, data = trained(town, "BPR")
    trainer.model.item_embedding.weight.data[5] = torch.nan
    with pytest.raises(UserError, match="NaN score"):
        trainer.evaluate(make_cases(data, TEST, trainer.config.protocol))


@pytest.mark.parametrize("model", ["BPR", "NeuMF"])
def test_an_epoch_has_each_pair_once_with_unvisited_negatives(town, model):
    negatives = {"sample_num": 2, "distribution": "popularity"}
    trainer, data = trained(town, model, train_neg_sample_args=negatives, train_batch_size=100)
    visited, positives = data.training.visited.toarray(), np.zeros(data.training.shape)
    for batch in epoch_batches(trainer.model, trainer.dataset, np.random.default_rng(0)):
        user, place = batch["user_id"].numpy(), batch["item_id"].numpy()
        if model == "BPR":
            assert not visited[user, batch["neg_item_id"]].any()
        else:
            np.testing.assert_array_equal(visited[user, place], batch["label"])
        np.add.at(positives, (user, place), visited[user, place])
    np.testing.assert_array_equal(positives, visited * (2 if model == "BPR" else 1))


def load(data_path, **settings):
    config = plan_run({"dataset": "town", "data_path": data_path, **settings})
    return load_data(config.settings, with_text=False)


def test_recboles_data_settings_are_honoured(data_path):
    left_out = load(data_path, eval_args="{split: {LS: valid_and_test}}")
    assert np.bincount(left_out.part).tolist() == [1200 - 140, 70, 70]
    by_time = load(data_path, eval_args={"split": {"RS": [8, 1, 1]}, "group_by": "none"})
    assert np.bincount(by_time.part).tolist() == [960, 120, 120]
    assert by_time.training.visits.time.max() <= by_time.visits.time[by_time.part > 0].min()
    active = load(data_path, user_inter_num_interval="(9,inf)", item_inter_num_interval="[5,inf)")
    assert np.bincount(active.visits.user)[1:].min() == 10
    assert np.bincount(active.visits.place)[1:].min() == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"eval_args": {"mode": "uni"}}, "is full, uni100 or pop100"),
        ({"eval_args": {"splt": 1}}, "Did you mean split"),
        ({"eval_args": {"split": {"RS": [1, 1]}}}, "split of eval_args"),
        ({"user_inter_num_interval": "[900,inf)"}, "No check-in is left"),
        ({"item_inter_num_interval": "five"}, "one interval"),
        ({"dataset": "absent"}, "absent.*convert"),
    ],
)
def test_bad_data_settings_are_named(data_path, settings, message):
    with pytest.raises(UserError, match=message):
        load(data_path, **settings)


@pytest.mark.parametrize("history", ["all", "trajectory"])
def test_a_revisit_is_a_target_in_its_own_cases_history(town, history):
    data = SplitData.from_tables(town)
    cases = make_cases(data, TEST, Protocol("next", history=history))
    histories = cases.histories
    expected = [
        place in histories.visits.place[histories.start[case] : histories.stop[case]]
        for case, place in zip(*cases.targets.nonzero(), strict=True)
    ]
    assert next(target_slices(data, cases))[2].tolist() == expected
