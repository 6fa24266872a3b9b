import numpy as np
import pandas as pd

from recbole_poi.data.cache import ArrayCache
from recbole_poi.data.synthetic import synthetic_city


def test_the_city_is_seeded_and_has_the_asked_size():
    size = {"users": 30, "places": 7, "checkins": 200}
    city = synthetic_city(**size)
    pd.testing.assert_frame_equal(city.checkins, synthetic_city(**size).checkins)
    assert not city.checkins.equals(synthetic_city(**size, seed=1).checkins)
    assert (city.checkins["user_id"].nunique(), len(city.places), len(city.checkins)) == (
        30,
        7,
        200,
    )


def test_words_mood_and_hours_follow_from_the_place(town):
    rows = town.checkins.merge(town.places, on="item_id")
    kind = rows["categories"].str[0]
    assert set(kind[rows["text"].str.contains("sashimi")]) == {"Sushi"}
    assert set(rows["rating"][rows["text"].str.contains("wonderful")]) == {5}
    hour = (rows["timestamp"] + 60 * rows["utc_offset"]) % 86_400 / 3600
    assert hour[kind == "Cafe"].mean() < 9 < 21 < hour[kind == "Bar"].mean()
    assert rows.duplicated(["user_id", "item_id"]).mean() > 0.3


def test_a_stage_is_computed_once_per_key_and_again_if_its_file_is_damaged(tmp_path):
    calls = []

    def get(key):
        cache = ArrayCache(tmp_path)
        return cache.get("stage", key, lambda: calls.append(key) or {"a": np.ones(key)})[0]

    assert [len(get(key)["a"]) for key in (2, 2, 3)] == [2, 2, 3]
    for file in tmp_path.glob("*.npz"):
        file.write_bytes(file.read_bytes()[:40])
    assert len(get(2)["a"]) == 2
    assert calls == [2, 3, 2]
