"""Context-aware and knowledge-aware models find what only their own inputs can tell them."""

import numpy as np
import pandas as pd
import pytest
from helpers import scores, tables, trained

import recbole_poi
from recbole_poi.data.cases import make_cases
from recbole_poi.data.columns import TEST
from recbole_poi.data.features import area_cells, user_features
from recbole_poi.data.graph import KnowledgeGraph
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.store import read_dataset
from recbole_poi.host.batches import graph_batches

KIND = np.arange(120) % 4
DESCRIBED = {
    "categories": {"categories": [[f"c{kind}"] for kind in KIND]},
    "area": {"latitude": 40.0 + KIND, "longitude": 10.0},
    "price": {"price": KIND * 2.5},
    "names": {"name": [f"Chain {kind}" for kind in KIND]},
    "nothing": {},
}
QUICK = {"epochs": 25, "learning_rate": 0.03, "train_batch_size": 256}


def own_kind_share(model, described, **settings):
    """Users keep to one kind of place. Among places that nobody visited, is that kind first?"""
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user:02}", f"p{user % 4 + 4 * pick:03}", 0, "train")
        for user in range(80)
        for pick in rng.permutation(20)[:10]
    ]
    rows += [(f"u{user:02}", "p119", 1, "test") for user in range(80)]
    places = {"item_id": [f"p{n:03}" for n in range(120)], **DESCRIBED[described]}
    trainer, data = trained(tables(rows, places=places), model, **QUICK | settings)
    histories = make_cases(data, TEST, trainer.config.protocol).histories
    best = scores(trainer, histories)[:, 80:].argmax(axis=1)
    return np.mean(best % 4 == np.arange(80) % 4)


@pytest.mark.parametrize("described", ["categories", "area", "price"])
def test_a_context_model_reads_each_feature_of_places(described):
    assert own_kind_share("FM", described, epochs=6) > 0.8


def test_without_features_it_cannot_tell():
    assert own_kind_share("FM", "nothing", epochs=6) < 0.6


@pytest.mark.parametrize("described", ["categories", "area", "names"])
def test_a_graph_is_built_from_the_places(described):
    assert own_kind_share("KGCN", described, epochs=6) > 0.5  # Chance is a quarter.


def test_places_with_nothing_to_link_are_refused():
    with pytest.raises(recbole_poi.UserError, match="needs a knowledge graph"):
        own_kind_share("CKE", "nothing")


@pytest.mark.parametrize(("query_time", "low", "high"), [("target", 0.9, 1), ("last", 0, 0.5)])
def test_the_hour_is_read_only_where_the_protocol_gives_it(query_time, low, high):
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"p{4 * (user % 5) + slot}", 86400 * day + 21600 * slot)
        for user in range(40)
        for day, slot in enumerate(rng.integers(4, size=30))
    ]
    source = tables(rows, "user_id item_id timestamp")
    trainer, data = trained(source, "FM", task="next", query_time=query_time, **QUICK)
    assert (
        low <= trainer.evaluate(make_cases(data, TEST, trainer.config.protocol))["recall@1"] <= high
    )


def test_a_users_features_come_from_training_rows_alone():
    rows = [("a", "p", 1, "train", "sun", 1.0), ("a", "q", 2, "train", "", 3.0)]
    rows += [("a", "r", 3 + n, "test", "rain", 9.0) for n in range(3)]
    data = SplitData.from_tables(tables(rows, "user_id item_id timestamp split weather spent"))
    assert user_features(data.training) == {"weather": ["", "sun"], "spent": ["", "2.0"]}


def test_an_area_cell_is_about_a_kilometre_wide():
    places = {
        "item_id": list("abcd"),
        "latitude": [60.001, 60.002, 60.02, np.nan],
        "longitude": 0.001,
    }
    data = SplitData.from_tables(tables([("u", "a", 0, "train")], places=places))
    _, first, second, third, unknown = area_cells(data.training.places)
    assert (first == second, first == third, unknown) == (True, False, "")


def test_graph_files_are_linked_to_places_and_kept_in_the_run_folder(tmp_path):
    folder = tmp_path / "set"
    folder.mkdir()
    pairs = "".join(f"u{n % 5}\tp{n % 7}\n" for n in range(28))
    (folder / "set.inter").write_text("user_id:token\titem_id:token\n" + pairs)
    (folder / "set.link").write_text("item_id:token\tentity_id:token\np1\tm1\ngone\tm9\n")
    (folder / "set.kg").write_text(
        "head_id:token\trelation_id:token\ttail_id:token\nm1\tby\tp2\nm9\tlike\tm1\n"
    )
    graph = KnowledgeGraph.of(SplitData.from_tables(read_dataset(folder)).training, both_ways=False)
    names = np.array(graph.entities)
    assert graph.entities[2] == "place:p1"
    assert names[graph.head].tolist() == ["place:p1", "place:gone"]
    assert names[graph.tail].tolist() == ["entity:p2", "place:p1"]

    result = recbole_poi.run("CKE", "set", data_path=tmp_path, epochs=1, output=tmp_path / "run")
    assert len(pd.read_parquet(result.output / "graph.parquet")) == 2
    assert len(recbole_poi.load(result.output).recommend(user="u1"))


def test_an_epoch_of_edges_has_each_once_with_a_wrong_tail(town):
    dataset = trained(town, "CKE", train_batch_size=100)[0].dataset
    batches = pd.concat(
        pd.DataFrame(b.numpy()) for b in graph_batches(dataset, np.random.default_rng(0))
    )
    edges = list(zip(dataset.graph.head, dataset.graph.tail, strict=True))
    assert sorted(zip(batches["head_id"], batches["tail_id"], strict=True)) == sorted(edges)
    assert set(edges).isdisjoint(zip(batches["head_id"], batches["neg_tail_id"], strict=True))
