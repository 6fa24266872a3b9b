import numpy as np
import scipy.sparse as sp

from recbole_poi.data.geo import distance_km, positions_km
from recbole_poi.ops.sampling import draw_unvisited
from recbole_poi.ops.topk import target_ranks, tie_order, top_places


def test_ranks_and_top_lists_equal_a_full_sort_with_ties():
    scores = np.random.default_rng(0).integers(6, size=(20, 90)).astype(np.float32)
    order = np.array([np.lexsort((tie_order(90), -row)) for row in scores])
    for count in (15, 70):
        np.testing.assert_array_equal(top_places(scores, count), order[:, :count])
    ranks = target_ranks(scores, np.repeat(np.arange(20), 90), order.ravel())
    np.testing.assert_array_equal(ranks, np.tile(np.arange(1, 91), 20))


def test_long_lists_from_wide_rows_equal_a_full_sort():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(12, 2003)).round(2).astype(np.float32)
    scores[rng.random(scores.shape) < np.linspace(0, 0.995, 12)[:, None]] = -np.inf
    order = np.array([np.lexsort((tie_order(2003), -row))[:100] for row in scores])
    expected = np.where(np.take_along_axis(scores, order, axis=1) > -np.inf, order, 0)
    np.testing.assert_array_equal(top_places(scores, 100), expected)


def test_masked_places_never_fill_a_short_list():
    assert top_places(np.array([[-np.inf, 1, -np.inf, 2]]), 3).tolist() == [[3, 1, 0]]


def test_negatives_are_unvisited_and_never_padding():
    visited = sp.csr_array(np.array([[0, 1, 0, 1, 0], [0, 1, 1, 1, 1]]))
    drawn = draw_unvisited(visited, np.repeat([0, 1], 200), np.random.default_rng(0))
    assert (set(drawn[:200]), set(drawn[200:])) == ({2, 4}, {0})


def test_distances():
    paris, london = np.array([48.8566, 2.3522]), np.array([51.5074, -0.1278])
    assert abs(distance_km(paris, london) - 343.56) < 0.05
    assert abs(np.linalg.norm(positions_km(paris) - positions_km(london)) - 343.56) < 0.2
    assert abs(distance_km(np.array([0, 179.5]), np.array([0, -179.5])) - 111.195) < 0.01
