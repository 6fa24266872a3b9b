"""A paper's table: several data sets, metrics of lists, and rows that were ranked elsewhere."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from loopback import isolated

import recbole_poi
from recbole_poi import Dataset, UserError
from recbole_poi.artifacts.result import read_ranks
from recbole_poi.data.geo import distance_km
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.synthetic import synthetic_city
from recbole_poi.evaluation.list_quality import list_values

QUICK = {"epochs": 1, "show_progress": False}


def test_data_sets_stand_across_with_the_best_and_second_marked(town, tmp_path):
    cities = [
        Dataset(town, "a_town"),
        Dataset(synthetic_city(users=200, places=150, checkins=4000), "big"),
    ]
    settings = {"seeds": 2, "columns": "ndcg@10,distance_error_km", "output": tmp_path, **QUICK}
    outcome = recbole_poi.compare(["Random", "EASE", "Pop"], cities, **settings)
    results = pd.read_csv(tmp_path / "results.csv")
    assert results.groupby("dataset").size().to_dict() == {"a_town": 6, "big": 6}

    lines = (tmp_path / "table.md").read_text("utf-8").splitlines()
    cells = {row[1].strip(): row[2:-1] for row in (line.split("|") for line in lines[2:6])}
    big = results[results["dataset"] == "big"].groupby("model")["ndcg@10"]
    means = big.mean()
    assert cells["EASE"][2].strip() == f"**{means['EASE']:.4f}**\\* ± 0.0000"
    assert cells["Pop"][2].strip() == f"<u>{means['Pop']:.4f}</u> ± 0.0000"
    assert cells["Random"][2].strip() == f"{means['Random']:.4f} ± {big.std()['Random']:.4f}"
    assert cells["Improvement"][2].strip() == f"{means['EASE'] / means['Pop'] - 1:.1%}"
    assert "**" in cells["EASE"][3]  # The least distance is the best.
    assert r"\multicolumn{2}{c}{a\_town}" in (tmp_path / "table.tex").read_text("utf-8")
    again = recbole_poi.compare(["Random", "EASE", "Pop"], cities, **settings)
    assert again.datasets["big"].runs == outcome.datasets["big"].runs


def test_metrics_of_lists_equal_their_definitions(run, town):
    ranks, places = read_ranks(run("EASE").output), SplitData.from_tables(town).training.places
    values, kinds = list_values(ranks, places), list(map(set, places.categories))
    for case, top in enumerate(ranks.top):
        targets = ranks.place[ranks.case == case]
        pairs = itertools.combinations([kinds[place] for place in top[:10]], 2)
        expected = {
            "category_accuracy": float(any(kinds[top[0]] & kinds[target] for target in targets)),
            "distance_error_km": distance_km(
                places.coordinates[top[0]], places.coordinates[targets]
            ).min(),
            "diversity": np.mean([1 - len(a & b) / (len(a) * len(b)) ** 0.5 for a, b in pairs]),
        }
        assert {name: own[case] for name, own in values.items()} == pytest.approx(
            expected, abs=1e-5
        )


@pytest.fixture
def exported(data_path, tmp_path):
    def exported(**settings):
        folder = recbole_poi.export(
            "town", data_path=data_path, output=tmp_path / "out", **settings
        )
        return folder, [
            json.loads(line) for line in (folder / "test_cases.jsonl").read_text().splitlines()
        ]

    return exported


def compared(records, data_path, tmp_path, **settings):
    (tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, records)))
    files = {
        "data_path": data_path,
        "output": tmp_path / "cmp",
        "predictions": f"mine={tmp_path / 'mine.jsonl'}",
    }
    return recbole_poi.compare(["EASE"], "town", **files, **settings)


@pytest.mark.parametrize("settings", [{}, {"task": "next", "targets": "new"}, {"area_km": 3}])
def test_a_models_own_lists_score_the_same_from_a_file(
    settings, exported, run, data_path, tmp_path
):
    folder, cases = exported(**settings)
    own = run("EASE", **settings)
    lists = own.predictions().drop_duplicates("case")
    assert lists["user_id"].tolist() == [case["user_id"] for case in cases]
    assert len(pd.read_parquet(folder / "train.parquet")) < 900
    records = [
        {"case": case["case"], "places": case["exclude"] + top}
        for case, top in zip(cases, lists["top"], strict=True)
    ]
    mine = compared(records[::-1], data_path, tmp_path, **settings).runs["mine"][0].test
    assert {m: v for m, v in mine.items() if "@" in m} == {
        m: v for m, v in own.test.items() if "@" in m
    }


@pytest.mark.parametrize(
    ("change", "settings", "cause"),
    [
        (lambda records: records[1:], {}, "lacks 1 cases"),
        (lambda records: [*records[:2], {"places": []}], {}, "line 3 of"),
        (lambda records: records + records[:1], {}, "a case twice"),
        (lambda records: [own | {"places": ["Narnia"]} for own in records], {}, "Narnia"),
        (lambda records: records, {"min_rating": 1}, "Export them with the settings"),
    ],
)
def test_rankings_of_other_cases_are_refused(
    change, settings, cause, exported, data_path, tmp_path
):
    records = [{"case": case["case"], "places": []} for case in exported()[1]]
    with pytest.raises(UserError, match=cause):
        compared(change(records), data_path, tmp_path, **settings)


def test_a_runs_report_has_its_topics_or_its_words(run, town, tmp_path):
    carec = recbole_poi.RunReport(run("CARec", n_topics=6).output)
    topics = carec.topics()
    assert (
        topics["weight"].sum() == pytest.approx(1, abs=1e-3)
        and topics["weight"].is_monotonic_decreasing
    )
    carec.write(tmp_path / "carec.html")
    assert ", ".join(topics["words"][0]) in (tmp_path / "carec.html").read_text("utf-8")

    cape = recbole_poi.RunReport(run("GRU+CAPE", cape_min_places=2).output)
    texts = town.checkins.groupby("item_id", observed=True)["text"].agg(" ".join).str.lower()
    busiest = town.checkins["item_id"].value_counts().index[:10]
    said = [
        word in texts[place] for place in busiest for word in cape.nearest_words(place, 3)["word"]
    ]
    assert np.mean(said) > 0.7
    assert busiest[0] not in cape.nearest_places(busiest[0])["item_id"].tolist()
    cape.write(tmp_path / "cape.html")
    with pytest.raises(UserError, match="Only a CARec"):
        cape.topics()


def test_a_tuned_comparison_runs_on_two_nodes_and_survives_a_lost_worker(data_path, tmp_path):
    script = Path(__file__).with_name("compare_on_two_nodes.py")
    done = subprocess.run(
        isolated(sys.executable, script, data_path), cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
