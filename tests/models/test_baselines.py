"""Each baseline against its formula, worked by hand or written the slow way."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from helpers import scores, tables, trained
from recbole.data.interaction import Interaction
from scipy.spatial.distance import jensenshannon

from recbole_poi import UserError
from recbole_poi.data.cases import whole_histories
from recbole_poi.data.geo import distance_km
from recbole_poi.data.tables import Tables
from recbole_poi.models.content.hpm import hybrid_levels
from recbole_poi.models.geographic.usg import distance_exponent
from recbole_poi.models.sequential.flashback import flashback_weights


def everyone(trainer, data):
    users = np.arange(1, data.training.shape[0])
    return scores(trainer, whole_histories(data.training.visits, users))


def slow_votes(visited, neighbours=0):
    sizes = np.sqrt(visited.sum(axis=1))
    alike = visited @ visited.T / np.outer(sizes, sizes)
    np.fill_diagonal(alike, 0)
    if neighbours:
        alike[alike < np.sort(alike)[:, [-neighbours]] - 1e-9] = 0
    return alike @ visited


@pytest.mark.parametrize(
    ("count", "sentiment_levels", "level"),
    [(1, 5, 5), (3, 1, 3), (2, 4, 3), (2, 5, 4), (6, 0, 5), (1, 0, 2), (1, 1, 1)],
)
def test_hybrid_levels(count, sentiment_levels, level):
    assert hybrid_levels(np.array([count]), np.array([sentiment_levels])) == [level]


@pytest.mark.parametrize(("model", "expected"), [("PMF", [1, 3, 2, 1]), ("HPM", [5, 3, 3, 1])])
def test_factors_fit_the_observed_cells(model, expected):
    cells = [("a", "x", 1, 5), ("a", "y", 3, 1), ("b", "x", 2, 4), ("b", "y", 1, 1)]
    rows = [
        (u, p, "train", sentiment_levels)
        for u, p, count, sentiment_levels in cells
        for _ in range(count)
    ]
    source = tables(rows, "user_id item_id split sentiment")
    fitted = everyone(*trained(source, model, penalty=1e-3, embedding_size=4))
    np.testing.assert_allclose(fitted.flatten(), expected, atol=0.02)


def test_cosolorec_is_one_minus_the_divergence_in_bits(town):
    trainer, data = trained(town, "CoSoLoRec", n_topics=5)
    users, places = trainer.model.user_topics[1:6], trainer.model.place_topics[1:]
    expected = [[1 - jensenshannon(u, p, base=2) ** 2 for p in places] for u in users]
    np.testing.assert_allclose(everyone(trainer, data)[:5], expected, atol=1e-5)


def test_cosolorec_says_that_it_needs_text(town):
    with pytest.raises(UserError, match="CoSoLoRec needs text"):
        trained(Tables(town.checkins.drop(columns="text"), town.places), "CoSoLoRec")


@pytest.mark.parametrize("neighbours", [0, 5])
def test_ucf_sums_the_cosines_of_other_users(town, neighbours):
    trainer, data = trained(town, "UCF", neighbours=neighbours)
    visited = data.training.visited.toarray()[1:, 1:].astype(float)
    np.testing.assert_allclose(everyone(trainer, data), slow_votes(visited, neighbours), atol=1e-5)


def test_the_power_law_is_recovered():
    # Place 0 lies on the equator, and 64 / k**2 users share it with a place k.5 km to the north.
    coordinates = np.array([[km / 111.195, 0] for km in (0, 1.5, 2.5, 4.5, 8.5)])
    other = np.repeat([1, 2, 3, 4], [64, 16, 4, 1])
    visited = sp.csr_array(np.eye(5)[other] + np.eye(5)[0])
    assert distance_exponent(visited, coordinates) == pytest.approx(-2)


def test_usg_blends_votes_and_the_power_law(town):
    trainer, data = trained(town, "USG", geo_weight=0.3)
    visited = data.training.visited.toarray()[1:, 1:].astype(float)
    where = data.training.places.coordinates[1:]
    law = np.maximum(distance_km(where[:, None], where), 0.01) ** trainer.model.exponent
    near = np.array([law[row > 0].prod(axis=0) for row in visited])
    votes, near = (part * (visited == 0) for part in (slow_votes(visited), near))
    expected = 0.7 * votes / votes.max(axis=1)[:, None] + 0.3 * near / near.max(axis=1)[:, None]
    assert trainer.model.exponent < 0
    np.testing.assert_allclose(everyone(trainer, data) * (visited == 0), expected, atol=1e-4)


@pytest.mark.parametrize("model", ["USG", "Flashback"])
def test_a_place_without_coordinates_gets_a_finite_score(town, model):
    places = town.places.copy()
    places.loc[:20, ["latitude", "longitude"]] = np.nan
    assert np.abs(everyone(*trained(Tables(town.checkins, places), model))).max() < 1e3


def test_a_bprknn_step_is_the_papers_update():
    source = tables([("a", "p", 1, "train"), ("a", "q", 2, "train"), ("b", "r", 1, "train")])
    model = trained(source, "BPRkNN", similarity_penalty=0.1, use_gpu=False)[0].model
    with torch.no_grad():
        model.upper.copy_(torch.tensor([[0] * 4, [0, 0, 1, 2], [0, 0, 0, 3], [0] * 4]).flatten())
    model.zero_grad()
    sample = {"user_id": [1], "item_id": [1], "neg_item_id": [3]}
    model.calculate_loss(Interaction({k: torch.tensor(v) for k, v in sample.items()})).backward()
    wrong = 1 / (1 + math.exp(1 - (2 + 3)))
    expected = np.zeros((4, 4))
    expected[1, 2], expected[1, 3], expected[2, 3] = 0.1 - wrong, 0.2 + wrong, 0.3 + wrong
    np.testing.assert_allclose(model.upper.grad.to_dense().view(4, 4), expected, atol=1e-6)


def test_flashback_weights():
    days, km = torch.tensor([[0.0, 0.5, 1.0]]), torch.tensor([[2.0, 0.0, 0.0]])
    gaps, apart = (v[:, :, None] - v[:, None] for v in (days, km))
    shares = flashback_weights(gaps, apart.abs(), time_decay=0.1, distance_decay=0.5)[0]
    day_before = math.exp(-0.1 - 0.5 * 2)  # Half a day ago counts for nothing.
    last = np.array([day_before, 0, 1]) / (day_before + 1)
    np.testing.assert_allclose(shares, [[1, 0, 0], [0, 1, 0], last], atol=1e-6)


@pytest.mark.parametrize("model", ["BPRkNN", "UCF", "USG", "Flashback"])
def test_it_learns_the_planted_town(run, model):
    task = "next" if model == "Flashback" else "discover"
    popular = run("Pop", task=task).test["ndcg@10"]
    batches = {} if model in ("UCF", "USG") else {"train_batch_size": 128}
    assert run(model, epochs=15, **batches).test["ndcg@10"] > 1.3 * popular


def test_bprknn_refuses_to_clip_its_sparse_gradients(run):
    with pytest.raises(UserError, match="remove clip_grad_norm"):
        run("BPRkNN", clip_grad_norm={"max_norm": 1})
