import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from helpers import tables, trained, with_split_column
from recbole.model.abstract_recommender import SequentialRecommender
from torch.nn.functional import logsigmoid

from recbole_poi import UserError, register_model
from recbole_poi.config.schema import Schema
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.tables import Tables
from recbole_poi.embeddings.cape import Cape
from recbole_poi.embeddings.geo_teaser import preference_pairs
from recbole_poi.embeddings.geo_tree import build_tree
from recbole_poi.embeddings.sampling_loss import sampling_loss
from recbole_poi.embeddings.sentences import neighbours, sentence_numbers
from recbole_poi.embeddings.vectors import METHODS, fitted_embedding, save_word2vec, standardized
from recbole_poi.experiment.plan import plan_run
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.training.building import new_model


def defaults(method, **changes):
    return (
        Schema(METHODS[method].settings_class, METHODS[method].default_settings).defaults | changes
    )


def place_vectors(method, data, settings, **options):
    fitted = fitted_embedding(method, data, settings, device=torch.device("cpu"), **options)
    return standardized(fitted["vectors"])


def vectors(source, method, **settings):
    data, settings = SplitData.from_tables(source).training, defaults(method, **settings)
    return place_vectors(method, data, settings, size=16, seed=0)[1:]


def test_the_shared_loss_equals_a_loop_over_pairs():
    torch.manual_seed(0)
    inputs, outputs = torch.randn(3, 4, 6), torch.randn(20, 6)
    positives, negatives = torch.randint(20, (3, 5)), torch.randint(20, (3, 7))
    pairs = (torch.rand(3, 4, 5) < 0.6).float()
    losses = [
        -logsigmoid(inputs[g, a] @ outputs[positives[g, b]])
        - logsigmoid(-outputs[negatives[g]] @ inputs[g, a]).mean()
        for g, a, b in pairs.nonzero()
    ]
    found = sampling_loss(inputs, outputs, positives, negatives, pairs)
    torch.testing.assert_close(found, torch.stack(losses).mean())


def test_a_sentence_is_a_local_day():
    rows = [("u", "a", hour * 3600, -300) for hour in (22, 26, 30)] + [("v", "a", 30 * 3600, -300)]
    visits = SplitData.from_tables(tables(rows, "user_id item_id timestamp utc_offset")).visits
    assert sentence_numbers(visits, "day").tolist() == [0, 0, 1, 2]
    _, inside = neighbours(sentence_numbers(visits, "history"), np.arange(4), 1)
    assert inside.tolist() == [[False, True], [True, True], [True, False], [False, False]]


@pytest.mark.parametrize(("window", "pairs"), [(0, 380), (2, 74)])
def test_twenty_words_make_the_papers_pairs(town, window, pairs):
    cape = Cape(SplitData.from_tables(town).training, 8, defaults("CAPE", word_window=window), 0)
    words = torch.tensor([[*range(1, 21), 0]])
    assert cape.word_pairs(words).sum() == pairs


def test_alpha_zero_is_skip_gram(town):
    plain = vectors(town, "SG", sentence="day")
    np.testing.assert_array_equal(vectors(town, "CAPE", sentence="day", cape_alpha=0), plain)
    assert not np.allclose(vectors(town, "CAPE", sentence="day"), plain, atol=0.01)


def test_rewriting_held_out_text_changes_no_vector_and_training_text_does(town):
    source = with_split_column(town)

    def rewritten(part):
        text = source.checkins["text"].mask(source.checkins["split"] == part, "zebra yak okapi")
        return vectors(Tables(source.checkins.assign(text=text), source.places), "CAPE")

    np.testing.assert_array_equal(rewritten("test"), vectors(source, "CAPE"))
    assert not np.allclose(rewritten("train"), vectors(source, "CAPE"))


@pytest.mark.parametrize("join", ["linear", "concat"])
@pytest.mark.parametrize("column", ["text", "name"])
def test_places_with_the_same_words_and_no_shared_visitors_meet_under_cape_only(column, join):
    # Ten towns of six places. Nobody leaves their town; the n-th place of each has the same words.
    rng = np.random.default_rng(0)
    words = [" ".join(f"{letter * 3}{end}" for end in "abcde") for letter in "kmnpqr"]
    rows = [
        (f"u{user}", f"p{user % 10}{kind}", 60 * step, "train", words[kind] * (column == "text"))
        for user in range(200)
        for step, kind in enumerate(rng.permutation(6))
    ]
    places = {"item_id": [f"p{n // 6}{n % 6}" for n in range(60)]}
    places["name"] = [words[n % 6] * (column == "name") for n in range(60)]
    source = tables(rows, "user_id item_id timestamp split text", places)
    town, kind = np.divmod(np.arange(60), 6)

    def gap(found):
        unit = found / np.linalg.norm(found, axis=1, keepdims=True)
        apart, same = town[:, None] != town, kind[:, None] == kind
        return (unit @ unit.T)[apart & same].mean() - (unit @ unit.T)[apart & ~same].mean()

    assert gap(vectors(source, "CAPE", embedding_epochs=40, cape_join=join)) > 0.2
    assert abs(gap(vectors(source, "SG", embedding_epochs=40))) < 0.05


@pytest.mark.parametrize("method", ["SG", "POI2Vec", "GeoTeaser", "CAPE"])
def test_places_visited_together_end_up_close(method):
    rng = np.random.default_rng(0)
    rows = [
        (f"u{user}", f"p{user % 4}{place}", 60 * step, "train")
        for user in range(120)
        for step, place in enumerate(rng.permutation(5))
    ]
    group = np.arange(20) // 5
    places = {"item_id": [f"p{n // 5}{n % 5}" for n in range(20)], "name": "corner shop"}
    places |= {"latitude": 40.0 + group / 10, "longitude": 9.0}
    found = vectors(tables(rows, places=places), method, embedding_epochs=40)
    distances = np.linalg.norm(found[:, None] - found, axis=2) + 1e9 * np.eye(20)
    assert (group[distances.argmin(axis=1)] == group).all()
    assert np.sqrt(np.mean(found**2)) == pytest.approx(1)


def test_geo_teasers_preferences():
    pairs = preference_pairs(np.array([[True, False, False], [False] * 3]))
    assert np.argwhere(pairs[0]).tolist() == [[0, 1], [1, 2], [1, 3]]
    assert np.argwhere(pairs[1]).tolist() == [[0, 1], [0, 2], [0, 3]]


def test_poi2vecs_tree_gives_each_place_distinct_paths_whose_weights_sum_to_one():
    rng = np.random.default_rng(0)
    coordinates = np.vstack([[np.nan] * 2, rng.random((80, 2)) / 10, [np.nan] * 2])
    tree = build_tree(coordinates, rng.integers(9, size=82), 0.01)
    np.testing.assert_allclose(tree.weights.sum(axis=1), 1, atol=1e-5)
    paths = (tree.nodes * tree.signs)[tree.weights > 0]
    assert len(np.unique(paths, axis=0)) == len(paths) > 82
    logits = rng.normal(size=tree.nodes.max() + 1)[np.abs(paths)] * np.sign(paths)
    assert np.where(paths != 0, 1 / (1 + np.exp(-logits)), 1).prod(axis=1).sum() <= 1 + 1e-9


@pytest.mark.parametrize(
    ("model", "names"),
    [
        ("GRU", ["item_embedding"]),
        ("BERT4Rec", ["item_embedding"]),
        ("FPMC", ["IU_emb", "LI_emb", "IL_emb"]),
        ("STELLAR", ["for_user", "for_place", "for_time"]),
    ],
)
def test_the_models_tables_hold_the_vectors_at_step_zero(town, model, names):
    config = plan_run({"model": f"{model}+SG", "embedding_scale": 1, "use_gpu": False})
    data = SplitData.from_tables(town).training
    built = new_model(PlaceDataset(config, data))
    expected = place_vectors("SG", data, defaults("SG"), size=64, seed=2020)
    for name in names:
        np.testing.assert_array_equal(getattr(built, name).weight.detach()[:91], expected)


@pytest.mark.parametrize("frozen", [False, True])
def test_vectors_are_fine_tuned_unless_frozen(town, frozen):
    model = trained(town, "GRU+SG", freeze_poi_embedding=frozen)[0].model
    assert (
        np.array_equal(model.item_embedding.weight.detach().cpu(), model.starting_vectors) == frozen
    )


def test_a_model_without_a_place_table_is_refused_by_name(run):
    class NoTable(SequentialRecommender):
        pass

    register_model(NoTable)
    with pytest.raises(UserError, match="NoTable cannot take poi_embedding"):
        run("NoTable+SG")
    with pytest.raises(UserError, match="BPR does not take poi_embedding"):
        run("BPR+CAPE")


def test_gensim_opens_the_vectors_and_a_second_run_reuses_them(run, tmp_path):
    result = run("CAPE")
    assert result.model == "GRU+CAPE"
    keyed = KeyedVectors.load_word2vec_format(result.output / "place_vectors.txt")
    assert (keyed.vectors.shape, len(keyed.most_similar("p0"))) == ((90, 64), 10)
    assert "embedding" in run("LSTM", poi_embedding="cape").cached

    save_word2vec(tmp_path / "odd.txt", ["a b\n", "5%é"], np.eye(2))
    assert KeyedVectors.load_word2vec_format(tmp_path / "odd.txt").index_to_key == [
        "a%20b%0A",
        "5%25é",
    ]
