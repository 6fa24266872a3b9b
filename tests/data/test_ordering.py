"""The order of a file counts only where it is the order of the visits."""

import numpy as np
import pandas as pd
import pytest
from helpers import with_split_column

from recbole_poi.data.indexed import SplitData
from recbole_poi.data.tables import Tables

DAY = 86_400


def rows_in_order(checkins, places):
    data = SplitData.from_tables(Tables(checkins, places))
    return np.transpose([data.visits.user, data.visits.place, data.part]).tolist()


def variants(town):
    checkins = with_split_column(town).checkins.astype({"user_id": str, "item_id": str})
    checkins["part"] = checkins["split"].map({"train": 0, "valid": 1, "test": 2})
    checkins["number"] = checkins["item_id"].str[1:].astype(int)
    checkins["northward"] = checkins["item_id"].map(town.places.set_index("item_id")["latitude"])
    checkins["category"] = checkins["item_id"].map(
        town.places.set_index("item_id")["categories"].str[0]
    )
    checkins = checkins.sort_values("timestamp", kind="stable")
    dated = checkins.drop(columns="split")
    return {
        "undated, with a split": checkins.drop(columns="timestamp"),
        "undated": dated.drop(columns="timestamp"),
        "months": dated.assign(timestamp=dated["timestamp"] // (30 * DAY)),
        "one time": dated.assign(timestamp=0),
    }


@pytest.mark.parametrize("kind", ["undated, with a split", "undated", "months", "one time"])
@pytest.mark.parametrize("by", ["item_id", "number", "northward", "category"])
@pytest.mark.parametrize("rising", [True, False])
def test_a_file_sorted_by_place_gives_the_rows_of_a_shuffled_one(town, kind, by, rising):
    checkins = variants(town)[kind]
    shuffled = rows_in_order(checkins.sample(frac=1, random_state=0), town.places)
    known = "timestamp" if "timestamp" in checkins else "part"
    for first in ([], ["user_id"], [known], ["user_id", known]):
        ordered = checkins.sort_values([*first, by], ascending=[True] * len(first) + [rising])
        assert rows_in_order(ordered, town.places) == shuffled, first


@pytest.mark.parametrize("kind", ["undated, with a split", "months"])
def test_a_file_in_the_order_of_the_visits_keeps_it(town, kind):
    data = SplitData.from_tables(Tables(variants(town)[kind], town.places))
    assert data.training.in_order
    np.testing.assert_array_equal(data.visits.place, SplitData.from_tables(town).visits.place)


def test_equal_times_hold_out_every_place_alike():
    rows = [(f"u{user}", f"p{place}", 0) for place in range(10) for user in range(500)]
    checkins = pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp"])
    data = SplitData.from_tables(Tables(checkins, checkins[["item_id"]].drop_duplicates()))
    tested = np.bincount(data.visits.place[data.part == 2])[1:]
    assert tested.min() > 70 and tested.max() < 130
