import numpy as np
import pytest
import scipy.sparse as sp
import torch
from helpers import trained
from scipy.special import expit

from recbole_poi.data.store import write_dataset
from recbole_poi.data.tables import Tables
from recbole_poi.models.content.carec.preference import OverallPreference
from recbole_poi.models.content.carec.ranking import abpr_loss, draw_ordered, draw_visits
from recbole_poi.ops.als import Factors, factorize


def test_the_loss_has_the_papers_gradients():
    rng = np.random.default_rng(0)
    p, (qi, qj, qk) = rng.normal(size=5), rng.normal(size=(3, 5))
    a, b = expit(p @ qj - p @ qi), expit(p @ qk - p @ qj)
    user = torch.tensor(p[None], requires_grad=True)
    places = torch.tensor(np.array([[qi, qj, qk]]), requires_grad=True)
    weights = {"chain_weight": 1, "order_weight": 1, "user_penalty": 0.2, "place_penalty": 0.1}
    abpr_loss(user, places, **weights).backward()
    np.testing.assert_allclose(-user.grad[0], a * (qi - qj) + b * (qj - qk) - 0.2 * p)
    ascent = [a * p - 0.1 * qi, (b - a) * p - 0.1 * qj, -b * p - 0.1 * qk]
    np.testing.assert_allclose(-places.grad[0], ascent)


@pytest.mark.parametrize("zero_weight", [0, 0.1])
def test_pmf_ends_at_a_stationary_point_of_its_objective(zero_weight):
    rng = np.random.default_rng(0)
    dense = rng.integers(1, 6, (30, 20)) * (rng.random((30, 20)) < 0.4)
    fitted = factorize(sp.csr_array(dense), size=3, penalty=2, rng=rng, zero_weight=zero_weight)
    errors = np.where(dense > 0, 1, zero_weight) * (dense - fitted.users @ fitted.places.T)
    np.testing.assert_allclose(errors.T @ fitted.users, 2 * fitted.places, atol=1e-2)
    np.testing.assert_allclose(errors @ fitted.places, 2 * fitted.users, atol=0.4)


def table(*values):
    return Factors(np.ones((1, 1), "f4"), np.array(values, "f4")[:, None])


def test_two_dislikes_make_a_like_only_in_the_papers_raw_product():
    preferences = [(table(0, -3, 2), 1), (table(0, -4, 4), 1)]
    pairs = np.zeros(2, int), np.array([1, 2])
    assert OverallPreference(preferences, clamp=False).of_pairs(*pairs).tolist() == [12, 8]
    np.testing.assert_allclose(
        OverallPreference(preferences, clamp=True).of_pairs(*pairs), [0, 8], atol=1e-6
    )


@pytest.mark.parametrize("shortlisted", [False, True])
def test_j_is_unvisited_and_preferred_to_k(shortlisted):
    preference, visited = (
        OverallPreference([(table(9, 8, 1, 4, 3, 2), 1)], True),
        sp.csr_array([[0, 1, 0, 0, 0, 0]]),
    )
    shortlist = preference.best_unvisited(visited, 4)
    assert shortlist.tolist() == [[3, 4, 5, 2]]
    users, rng = np.zeros(300, int), np.random.default_rng(0)
    j, k = draw_ordered(
        visited, users, rng, preference=preference, shortlist=shortlist if shortlisted else None
    )
    assert (preference.of_pairs(users, j) >= preference.of_pairs(users, k)).all()
    assert set(j) == ({3, 4} if shortlisted else {2, 3, 4, 5})


def test_the_papers_sampler_draws_users_evenly():
    visited = sp.csr_array(np.array([[0] + [1] * 999, [0, 1] + [0] * 998]))
    users, places = draw_visits(visited, np.random.default_rng(0), uniform_users=True)
    assert 450 < users.sum() < 550
    assert visited[users, places].all()


@pytest.mark.parametrize(("off", "left"), [([], 3), (["topics"], 2), (["topics", "checkins"], 1)])
def test_modules_can_be_switched_off(town, off, left):
    trainer, _ = trained(town, "CARec", **{f"use_{module}": False for module in off})
    assert len(trainer.model.preference.preferences) == left


def test_the_result_says_what_was_substituted_or_left_out(town, run, tmp_path):
    def notes(*dropped, **settings):
        bare = Tables(town.checkins.drop(columns=list(dropped)), town.places)
        write_dataset(tmp_path / "town", bare, {})
        return " ".join(run("CARec", data_path=tmp_path, **settings).notes)

    assert "comes from ratings (100.0%). The topic module is left out" in notes("text")
    assert "sentiment module is left out" in notes("text", "rating")
    assert "at random" in notes("text", "rating", use_checkins=False)


def test_a_second_run_does_no_text_work(run):
    first, second = run("CARec"), run("CARec", embedding_size=8, seed=1)
    assert {"sentiment", "topics"} <= set(second.cached)
    assert run("CARec").test == first.test != second.test


def test_the_papers_preset_starts_uniform_and_trains(run):
    result = run(None, preset="carec-paper", epochs=3)
    assert result.curve[-1].loss < result.curve[0].loss
