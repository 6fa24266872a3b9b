"""Each protocol's cases, beside a slow reading of its definition."""

import numpy as np
import pytest

from recbole_poi import UserError
from recbole_poi.data.cases import Protocol, make_cases
from recbole_poi.data.columns import TEST, TRAIN
from recbole_poi.data.geo import distance_km, points_around
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.split import cold_places


@pytest.fixture(scope="module")
def data(town):
    return SplitData.from_tables(town)


def candidates(cases):
    return cases.candidates(np.arange(len(cases)))


def test_new_targets_are_first_visits_with_the_earlier_places_masked(data):
    visits = data.visits
    earlier = {
        row: set(visits.place[visits.first_row[row] : row])
        for row in np.flatnonzero(data.part == TEST)
    }
    expected = [row for row, seen in earlier.items() if visits.place[row] not in seen]
    cases = make_cases(data, TEST, Protocol("next", targets="new"))
    assert cases.histories.stop.tolist() == expected
    assert [set(row.nonzero()[0]) for row in cases.masked.toarray()] == [
        earlier[r] for r in expected
    ]


def test_a_trajectory_history_has_no_other_held_out_row(data):
    visits, whole = data.visits, make_cases(data, TEST, Protocol("next"))
    cases = make_cases(data, TEST, Protocol("next", history="trajectory"))
    assert (cases.targets != whole.targets).nnz == 0
    read = cases.histories
    for target, start, stop in zip(whole.histories.stop, read.start, read.stop, strict=True):
        rows = range(visits.first_row[target], target)
        kept = [r for r in rows if data.part[r] == TRAIN or r >= visits.trajectory_start[target]]
        assert read.visits.time[start:stop].tolist() == visits.time[kept].tolist()
    assert len(read.rows()[1]) < len(whole.histories.rows()[1])


def test_only_well_rated_rows_are_targets(data):
    rows = make_cases(data, TEST, Protocol("next", min_rating=4)).histories.stop
    assert rows.tolist() == np.flatnonzero((data.part == TEST) & (data.rating >= 4)).tolist()


@pytest.mark.parametrize("task", ["discover", "next"])
def test_an_area_holds_its_one_target_and_nothing_far(task, data):
    cases = make_cases(data, TEST, Protocol(task, area_km=1.5))
    assert len(cases) == cases.targets.nnz == make_cases(data, TEST, Protocol(task)).targets.nnz
    where = data.training.places.coordinates
    apart = distance_km(where[cases.targets.indices][:, None], where)
    inside = candidates(cases)
    assert inside[cases.targets.nonzero()].all() and 1.5 < apart[inside].max() <= 3
    assert np.array_equal(inside, candidates(make_cases(data, TEST, Protocol(task, area_km=1.5))))


def test_points_are_spread_evenly_over_their_disc():
    centres = np.tile([60.0, 179.999], (20_000, 1))
    points = points_around(centres, 2, np.random.default_rng(0))
    shares = np.histogram((distance_km(centres, points) / 2) ** 2, 4, (0, 1))[0] / 20_000
    np.testing.assert_allclose(shares, 0.25, atol=0.015)
    np.testing.assert_allclose((points > centres).mean(axis=0), 0.5, atol=0.015)


def test_cold_places_have_no_training_row_and_are_all_that_is_ranked(town, data):
    cold = SplitData.from_tables(town, cold_share=0.2)
    is_cold = cold_places(91, 0.2)
    assert is_cold.sum() == 18
    assert np.array_equal(
        cold.training.counts.sum(axis=0), data.training.counts.sum(axis=0) * ~is_cold
    )
    assert (cold.part == TEST).sum() == (data.part == TEST).sum()
    cases = make_cases(cold, TEST, Protocol(cold_places=0.2))
    assert is_cold[cases.targets.indices].all() and (candidates(cases) == is_cold).all()


def test_sampled_candidates_are_the_targets_and_unvisited_draws(data):
    drawn = {}
    for mode in ("uni5", "pop5"):
        cases = make_cases(data, TEST, Protocol(ranking=mode))
        drawn[mode] = candidates(cases) & (cases.targets.toarray() == 0)
        assert candidates(cases)[cases.targets.nonzero()].all()
        assert not drawn[mode][cases.masked.nonzero()].any()
        assert 0.7 < drawn[mode].sum() / (5 * cases.targets.nnz) <= 1
    visits = np.bincount(data.visits.place, minlength=91)
    assert (
        visits[drawn["pop5"].nonzero()[1]].mean() > 1.2 * visits[drawn["uni5"].nonzero()[1]].mean()
    )


@pytest.mark.parametrize("model", ["EASE", "FM"])
def test_a_sampled_rank_counts_the_candidates_alone(model, run):
    full = run(model, task="next").predictions()["rank"]
    few = run(model, task="next", eval_args={"mode": "uni3"}).predictions()["rank"]
    nearly_all = run(model, task="next", eval_args={"mode": "uni2000"}).predictions()["rank"]
    assert few.max() <= 4 and (few <= full).all() and (nearly_all == full).all()


@pytest.mark.parametrize("settings", [{"history": "trajectory"}, {"targets": "new"}])
def test_discover_refuses_the_protocols_of_next(settings, run):
    with pytest.raises(UserError, match="Only --task=next"):
        run("Pop", **settings)
