"""What a release wrote still opens and gives its answers, and its examples still run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from loopback import isolated

import recbole_poi
from recbole_poi.data.store import read_dataset
from recbole_poi.data.synthetic import synthetic_city

RELEASE = Path(__file__).with_name("0.1.0")
RUNS = ["carec", "ease", "gru-cape", "locus-discover", "locus-next", "locus-undated", "sasrec"]
RUN_EXAMPLES = sys.executable, Path(__file__).parents[1] / "examples.py"


def stored_answers(name):
    lines = (RELEASE / "answers" / f"{name}.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def test_the_stored_files_stay_small():
    assert sum(file.stat().st_size for file in RELEASE.rglob("*") if file.is_file()) < 1_000_000


@pytest.mark.parametrize("name", RUNS)
def test_nine_of_each_top_ten_stay(name):
    recommender, kept = recbole_poi.load(RELEASE / "saved" / name), {}
    for stored in stored_answers(name):
        places = recommender.recommend(**stored["keywords"])["item_id"]
        assert len(places) == len(stored["places"])
        kept.setdefault(stored["kind"], []).extend(places.isin(stored["places"]))
    assert np.mean(np.concatenate(list(kept.values()))) >= 0.9
    for kind, stayed in kept.items():
        # 0.1.0 filtered after Locus had chosen its shortlist, so those answers rightly change more.
        if not (name.startswith("locus") and kind in ("category", "radius")):
            assert np.mean(stayed) >= 0.9, kind


@pytest.mark.parametrize("name", RUNS)
def test_a_known_users_scores_stay(name):
    recommender = recbole_poi.load(RELEASE / "saved" / name)
    for stored in stored_answers(name):
        if stored["kind"] == "known user":
            scores = recommender.recommend(**stored["keywords"])["score"]
            np.testing.assert_allclose(scores, stored["scores"], atol=0.005)


@pytest.mark.parametrize("name", RUNS)
def test_a_result_reads_as_written(name):
    folder = RELEASE / "saved" / name
    written = json.loads((folder / "result.json").read_bytes())
    result = recbole_poi.load(folder).result
    for field in ("model", "task", "test", "valid", "cases", "notes", "refit"):
        assert getattr(result, field) == written[field]


def test_a_data_set_opens_whole():
    city = synthetic_city(users=60, places=80, checkins=1000, seed=7)
    tables = read_dataset(RELEASE / "dataset" / "town", with_text=True)
    for found, written in ((tables.checkins, city.checkins), (tables.places, city.places)):
        pd.testing.assert_frame_equal(found[list(written)].astype(object), written.astype(object))
    assert len(read_dataset(RELEASE / "dataset" / "undated").checkins) == 1000


@pytest.mark.parametrize("name", RUNS)
def test_saved_settings_repeat_their_run(name, tmp_path, monkeypatch):
    shutil.copytree(RELEASE / "dataset", tmp_path / "dataset")
    monkeypatch.chdir(tmp_path)
    folder = RELEASE / "saved" / name
    before = json.loads((folder / "result.json").read_bytes())
    again = recbole_poi.run(config_files=folder / "settings.yaml", show_progress=False)
    assert again.cases == before["cases"]
    # With 60 users, other random draws move a trained model's score by this much.
    noise = 0 if name == "ease" else 0.06
    assert again.test["ndcg@10"] >= before["test"]["ndcg@10"] - noise


def test_the_manuals_examples_run(tmp_path):
    subprocess.run([*RUN_EXAMPLES, RELEASE / "examples.md"], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("saved/ScaledBPR-*/result.json"))) == 1


def test_the_manuals_examples_of_tuning_run(tmp_path):
    command = isolated(*RUN_EXAMPLES, RELEASE / "tuning-examples.md")
    subprocess.run(command, cwd=tmp_path, check=True)
    assert (tmp_path / "cmp" / "report.html").exists()
