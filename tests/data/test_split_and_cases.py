import numpy as np
import pytest
from helpers import tables

from recbole_poi.data.activity import active_rows
from recbole_poi.data.cases import Protocol, make_cases
from recbole_poi.data.columns import TEST, VALID
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.split import SplitRule, assign_parts

HOUR = 3600


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(2, [2, 0, 0]), (3, [1, 1, 1]), (9, [7, 1, 1]), (10, [7, 1, 2]), (29, [22, 2, 5])],
)
def test_held_out_shares_round_down_to_at_least_one(rows, expected):
    parts = assign_parts(np.zeros(rows, int), np.arange(rows), np.arange(rows), SplitRule())
    assert np.bincount(parts, minlength=3).tolist() == expected
    assert (np.diff(parts) >= 0).all()


def test_times_one_second_apart_are_told_apart():
    times = 1_700_000_000 + np.array([3, 1, 2, 0])
    assert assign_parts(np.zeros(4, int), np.arange(4), times, SplitRule()).tolist() == [2, 0, 1, 0]


def test_a_global_split_holds_out_the_latest_rows_of_all():
    users, times = np.arange(10) // 5, np.arange(10)
    parts = assign_parts(users, times, times, SplitRule(per_user=False))
    assert parts.tolist() == [0] * 7 + [1, 2, 2]


def test_a_random_split_keeps_a_pair_together():
    users, places = np.random.default_rng(0).integers(12, size=(2, 600))
    parts = assign_parts(users, places, None, SplitRule())
    assert len(set(zip(users, places, parts, strict=True))) == len(
        set(zip(users, places, strict=True))
    )
    assert set(parts) == {0, 1, 2}


def test_filters_repeat_until_stable():
    users, places = np.array([0, 0, 1, 1, 2, 2, 3]), np.array([0, 1, 0, 1, 1, 2, 2])
    kept = active_rows(users, places, per_user=(2, np.inf), per_place=(2, np.inf))
    assert kept.tolist() == [True] * 4 + [False] * 3


@pytest.fixture
def data():
    rows = [
        ("ann", "a", 0, "train"),
        ("ann", "b", 100 * HOUR, "valid"),
        ("ann", "a", 101 * HOUR, "test"),
        ("ann", "b", 125 * HOUR, "test"),
        ("ann", "c", 150 * HOUR, "test"),
        ("bob", "c", 0, "test"),
        ("bob", "a", HOUR, "test"),
        ("cat", "b", 0, "train"),
    ]
    return SplitData.from_tables(tables(rows))


def test_discover_asks_for_new_places_and_masks_earlier_splits(data):
    cases = make_cases(data, TEST, Protocol("discover"))
    assert cases.targets.toarray().tolist() == [[0, 0, 0, 1]]
    assert cases.masked.toarray().tolist() == [[0, 1, 1, 0]]
    assert cases.histories.visited(4).toarray().tolist() == [[0, 1, 0, 0]]
    assert cases.dropped == 1
    assert make_cases(data, VALID, Protocol("discover")).masked.toarray().tolist() == [[0, 1, 0, 0]]


def test_next_reads_earlier_rows_of_any_split_and_masks_nothing(data):
    cases = make_cases(data, TEST, Protocol("next"))
    assert cases.targets.indices.tolist() == [1, 2, 3, 1]
    assert (cases.histories.stop - cases.histories.start).tolist() == [2, 3, 4, 1]
    assert (cases.masked.nnz, cases.dropped, cases.histories.query_time) == (0, 1, None)


def test_the_published_protocol_scores_known_trajectory_ends(data):
    ends = make_cases(data, TEST, Protocol("next", "trajectory_end", query_time="target"))
    assert ends.histories.query_time.tolist() == [125 * HOUR, HOUR]
    known = make_cases(data, TEST, Protocol("next", "trajectory_end", known_only=True))
    assert known.targets.indices.tolist() == [2]
