"""All of `tune` that needs no running Ray."""

import os
import shutil
import sys
import tempfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import pytest
from helpers import with_split_column

import recbole_poi
from recbole_poi import UserError
from recbole_poi.config.run_settings import TuneOptions
from recbole_poi.config.schema import Schema
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.tables import Tables
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.tuning import cluster, planning, sweep
from recbole_poi.experiment.tuning.default_space import default_space
from recbole_poi.experiment.tuning.planning import SweepPlan
from recbole_poi.experiment.tuning.search import RunningTrials
from recbole_poi.experiment.tuning.space import parse_space
from recbole_poi.experiment.tuning.study import COMPLETE, OUT_OF_TIME, Study, Trial
from recbole_poi.experiment.tuning.trial import run_trial
from recbole_poi.files import lock_folder
from recbole_poi.host.compat.recbole_models import missing_packages, recbole_models
from recbole_poi.models import OUR_MODELS

EMBEDDED = [f"GRU+{name}" for name in ("Random", "SG", "POI2Vec", "GeoTeaser", "CAPE")]


@pytest.fixture(autouse=True)
def no_ray(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("Ray was started."))


def planned(model, space=None, **flags):
    """Return the trials' configuration, and a study in a new folder."""
    given = {"model": model, **flags}
    options = Schema(TuneOptions).take(given)
    plan = SweepPlan.of(given, flags, options, space)
    folder = Path(tempfile.mkdtemp(dir="."))
    return plan.config, partial(
        Study, folder, plan.space, plan.grid, maximize=True, grace_epochs=2, seed=0
    )


def proposed(study, count):
    proposals = filter(None, (study.propose() for _ in range(count)))
    return [point for _, point in proposals]


def run_one(study, status=COMPLETE, scores=(0.1,)):
    started, point = study.propose()
    curve = list(enumerate(scores, 1))
    for epoch, score in curve:
        started.report(score, epoch)
        started.should_prune()
    study.finish(started, Trial(0, point, status, scores[-1], curve))
    return point


@pytest.mark.parametrize("model", [*OUR_MODELS, "BPR", "LightGCN", *EMBEDDED])
def test_every_default_space_gives_valid_settings(model):
    config, study = planned(model)
    for point in proposed(study(), 3):
        assert point.items() <= config.resolve(point).settings.items()


def test_the_first_trial_has_the_defaults_and_a_flag_leaves_the_space():
    _, study = planned("LightGCN", embedding_size=16)
    defaults = {"learning_rate": 0.001, "n_layers": 2, "require_pow": False, "reg_weight": 1e-5}
    assert proposed(study(), 1) == [defaults]


def test_each_kind_of_dimension():
    space = {
        "embedding_size": {"grid": ["8", "16"]},
        "n_layers": {"integer": ["1", "3"]},
        "learning_rate": {"log-uniform": ["1e-6", "1"]},
        "reg_weight": {"uniform": ["0", "1"]},
        "clip_grad_norm": {"choice": ["~", {"max_norm": "5"}]},
    }
    points = proposed(planned("LightGCN", space, trials=40)[1](), 40)
    assert [point["embedding_size"] for point in points] == [8, 16] * 20
    assert {point["n_layers"] for point in points} == {1, 2, 3}
    assert sum(point["learning_rate"] < 1e-3 for point in points) > 10
    assert {str(point["clip_grad_norm"]) for point in points} == {"None", "{'max_norm': 5.0}"}


def test_a_small_space_is_tried_once_and_resumes_with_what_is_missing():
    _, study = planned("ItemKNN", {"k": {"grid": [1, 2]}, "shrink": {"choice": [0, 5]}})
    first = study()
    points = [proposed(first, 1)[0], run_one(first), proposed(first, 1)[0], run_one(first)]
    assert [tuple(point.values()) for point in points] == [(1, 0), (1, 5), (2, 0), (2, 5)]
    assert proposed(study(), 4) == points[::2]


def test_a_resumed_search_repeats_no_trial():
    _, study = planned("EASE")
    first = study()
    before = [run_one(first) for _ in range(3)]
    assert not [point for point in proposed(study(), 3) if point in before]


def test_no_point_is_tried_twice_and_an_exhausted_space_ends_the_sweep():
    _, study = planned("ItemKNN", {"k": {"integer": [1, 4]}})
    assert sorted(point["k"] for point in proposed(study(), 5)) == [1, 2, 3, 4]


def test_pruning_remembers_earlier_trials():
    config, study = planned("BPR")
    run_one(study(), scores=(0.4, 0.5))
    running = RunningTrials(study(), config.resolve({}))
    running.start("worse")
    reports = [{"epoch": epoch, "score": 0.1, "last": False} for epoch in (1, 2)]
    assert [running.report("worse", report) for report in reports] == [False, True]


def test_a_slow_starter_that_is_climbing_fast_is_not_pruned():
    config, study = planned("BPR")
    run_one(study(), scores=(0.4, 0.5))
    running = RunningTrials(study(), config.resolve({}))
    running.start("slow")
    reports = [
        {"epoch": epoch, "score": score, "last": False} for epoch, score in ((1, 0.1), (2, 0.3))
    ]
    assert not any(running.report("slow", report) for report in reports)


def test_a_models_time_budget_counts_all_its_trials_but_the_first():
    config, study = planned("BPR")
    running = RunningTrials(study(), config.resolve({}), trial_seconds=10)
    running.start("defaults"), running.start("b"), running.start("c")
    report = {"epoch": 1, "score": 0.1, "last": False, "seconds": 6}
    assert [running.report(name, report) for name in ("defaults", "b", "c")] == [False, False, True]
    assert running.start("d") is None
    assert not running.report("defaults", report | {"epoch": 2, "seconds": 12})


def test_slow_defaults_leave_the_whole_budget_to_a_resumed_search():
    config, study = planned("BPR")
    running = RunningTrials(study(), config.resolve({}), trial_seconds=10)
    running.start("defaults")
    running.report("defaults", {"score": 0.1, "last": True, "seconds": 99})
    assert RunningTrials(study(), config.resolve({}), trial_seconds=10).start("b") is not None


def test_the_defaults_are_not_pruned_even_after_a_kill():
    config, study = planned("BPR")
    killed = RunningTrials(study(), config.resolve({}))
    killed.start("defaults"), killed.start("better")
    for epoch in (1, 2):
        killed.report("better", {"epoch": epoch, "score": 0.5, "last": False})
    killed.report("better", {"score": 0.5, "last": True})
    running = RunningTrials(study(), config.resolve({}))
    assert running.start("again").items() >= study().space.default_point().items()
    reports = [{"epoch": epoch, "score": 0.1, "last": False} for epoch in (1, 2)]
    assert not any(running.report("again", report) for report in reports)


def test_a_trial_far_behind_the_defaults_is_pruned():
    config, study = planned("BPR")
    running = RunningTrials(study(), config.resolve({}))
    running.start("defaults")
    for epoch in (1, 2):
        running.report("defaults", {"epoch": epoch, "score": 0.5, "last": False})
    running.report("defaults", {"score": 0.5, "last": True})
    running.start("worse")
    reports = [{"epoch": epoch, "score": 0.1, "last": False} for epoch in (1, 2)]
    assert [running.report("worse", report) for report in reports] == [False, True]


def test_killed_defaults_are_run_again_though_the_others_spent_the_budget():
    config, study = planned("BPR")
    killed = RunningTrials(study(), config.resolve({}), trial_seconds=10)
    defaults = killed.start("defaults")
    killed.start("other")
    killed.report("other", {"epoch": 1, "score": 0.1, "last": False, "seconds": 11})
    running = RunningTrials(study(), config.resolve({}), trial_seconds=10)
    assert [running.start("again"), running.start("more")] == [defaults, None]


def test_a_grid_starts_at_the_defaults():
    study = planned("BPR", {"embedding_size": {"choice": [32, 64, 128]}})[1]()
    assert [point["embedding_size"] for point in proposed(study, 3)] == [64, 32, 128]


def test_the_second_trial_is_the_middle_and_an_edge_is_flagged():
    space = {"learning_rate": {"loguniform": [1e-4, 1e-2]}, "weight_decay": {"uniform": [0, 0.1]}}
    study = planned("BPR", space)[1]()
    assert proposed(study, 2)[1] == pytest.approx({"learning_rate": 1e-3, "weight_decay": 0.05})
    assert study.space.edges({"learning_rate": 0.0095, "weight_decay": 0}) == ["learning_rate"]
    assert study.space.edges({"learning_rate": 0.005, "weight_decay": 0.1}) == ["weight_decay"]


def test_every_model_with_something_to_tune_has_a_default_space_that_holds_its_defaults():
    empty = set()
    for name in dict.fromkeys([*OUR_MODELS, *recbole_models()]):
        if not missing_packages(name):
            config = plan_run({"model": name})
            space = parse_space(default_space(config), config.model_class, {})
            assert space.default_point() == {key: config[key] for key in space.dimensions}, name
            if not space.dimensions:
                empty.add(name)
    assert empty == {"Pop", "Random", "MostVisited"}


def test_half_a_line_that_a_kill_left_loses_no_finished_trial():
    _, study = planned("EASE")
    point = run_one(study())
    with (study.args[0] / "sweep.jsonl").open("ab") as journal:
        journal.write(b'{"op_code": 4, "wor')
    run_one(study())
    assert [trial.point == point for trial in study().trials()] == [True, False]


def test_an_embeddings_settings_apply_only_with_it():
    space = {"poi_embedding": {"grid": ["SG", "CAPE"]}, "cape_alpha": {"uniform": [0, 1]}}
    config, study = planned("GRU", space)
    has_alpha = ["cape_alpha" in config.resolve(point).settings for point in proposed(study(), 2)]
    assert has_alpha == [False, True]


@pytest.fixture
def scripted(monkeypatch, data_path, tmp_path):
    """Tune with no Ray: the trials take Optuna's points in turn, and end as the test says."""

    def tune(*endings, **settings):
        def search(study, inputs, *_, trials, seconds):
            for status, epochs in endings:
                run_one(study, status, [epoch / 10 for epoch in range(1, epochs + 1)])
            study.note("seconds", study.notes.get("seconds", 0) + (seconds or 0))
            asked.update(trials=trials, config=inputs.config, grid=study.grid)

        asked = {}
        monkeypatch.setattr(sweep, "ray_session", lambda *_, **__: nullcontext())
        monkeypatch.setattr(sweep, "trial_resources", lambda *_: {"gpu": 0})
        monkeypatch.setattr(sweep, "search", search)
        common = {"dataset": "town", "data_path": data_path, "output": tmp_path / "sweep"}
        return recbole_poi.tune(**common | settings), asked

    return tune


def test_a_fixed_setting_applies_to_the_trials_whose_embedding_has_it(scripted):
    space = {"poi_embedding": {"grid": ["SG", "Random", "~"]}}
    first = scripted((COMPLETE, 1), model="GRU", space=space, epochs=1, embedding_epochs="2")[0]
    assert "embedding_epochs" not in first.settings  # The default, with no embedding, is first.
    second, asked = scripted((COMPLETE, 2), resume=True)
    assert second.settings["embedding_epochs"] == 2
    held = [asked["config"].resolve(point)["embedding_epochs"] for point in asked["grid"]]
    assert held == [None, 2, None]
    with pytest.raises(UserError, match="embedding_epochs was 2 and is now 3"):
        scripted(resume=True, embedding_epochs=3)


@pytest.mark.parametrize(
    ("fixed", "message"),
    [
        ({"cape_alpha": 1}, "no setting 'cape_alpha'"),
        ({"embedding_epoch": 2}, "Did you mean embedding_epochs"),
        ({"embedding_epochs": 0}, "must be in"),
    ],
)
def test_a_fixed_setting_that_fits_no_searched_embedding_is_refused(fixed, message):
    with pytest.raises(UserError, match=message):
        planned("GRU", {"poi_embedding": {"grid": ["SG", "Random"]}}, **fixed)


@pytest.mark.parametrize("line", [{"grid": [1, 2, 3]}, {"uniform": [1, 9]}])
def test_trials_cut_short_by_the_time_budget_are_run_again(scripted, line):
    def summary(outcome):
        return [(t.number, t.status, t.score) for t in outcome.trials]

    options = {"model": "EASE", "space": {"reg_weight": line}, "trials": 3, "time_budget_s": 10}
    first = scripted((COMPLETE, 1), (OUT_OF_TIME, 3), **options)[0]
    cut_short = [(1, COMPLETE, 0.1), (2, OUT_OF_TIME, 0.3)]
    assert summary(scripted(resume=True)[0]) == cut_short  # With no time left, nothing runs.
    assert summary(scripted((OUT_OF_TIME, 2), resume=True, time_budget_s=11)[0]) == cut_short

    last, asked = scripted((COMPLETE, 5), (COMPLETE, 2), resume=True, time_budget_s=99)
    assert asked["trials"] == 2
    assert summary(last) == [(1, COMPLETE, 0.1), (2, COMPLETE, 0.5), (3, COMPLETE, 0.2)]
    points = [trial.point["reg_weight"] for trial in last.trials]
    assert points[1] == first.trials[1].point["reg_weight"] and len(set(points)) == 3


def test_a_trial_reports_each_epoch_and_test_rows_change_nothing(town, tmp_path):
    def reports(source):
        config, seen = planned("GRU", epochs=3, data_path=tmp_path, dataset=".")[0], []
        run_trial({}, planning._trial_inputs(config, SplitData.from_tables(source), 1), seen.append)
        return [(report.get("epoch"), report["score"]) for report in seen]

    source = with_split_column(town)
    checkins = source.checkins.copy()
    checkins.loc[checkins["split"] == "test", "item_id"] = checkins["item_id"].iloc[0]
    original = reports(source)
    assert [epoch for epoch, _ in original] == [1, 2, 3, None]
    assert reports(Tables(checkins, source.places)) == original


def test_a_trial_that_no_node_can_hold_is_refused(monkeypatch):
    nodes = [{"Alive": True, "Resources": own} for own in ({"CPU": 4}, {"CPU": 2, "GPU": 1})]
    monkeypatch.setattr("ray.nodes", lambda: nodes)
    assert cluster.trial_resources(2, None) == {"cpu": 2, "gpu": 1}
    assert cluster.trial_resources(4, 0) == {"cpu": 4, "gpu": 0}
    with pytest.raises(UserError, match="no node has"):
        cluster.trial_resources(4, 0.5)


@pytest.mark.parametrize(("chip", "gpus"), [("M1-Pro", 0), ("M4", 0), ("M60", 1), ("H100", 1)])
def test_apples_gpu_does_not_limit_the_trials_to_one(monkeypatch, chip, gpus):
    node = {"Alive": True, "Resources": {"CPU": 8, "GPU": 1, f"accelerator_type:{chip}": 1}}
    monkeypatch.setattr("ray.nodes", lambda: [node])
    assert cluster.trial_resources(1, None)["gpu"] == gpus


@pytest.mark.parametrize(
    ("settings", "visible", "given_to_ray", "trial_uses_gpu"),
    [
        ({}, "4,6,7", (3, "4,6,7"), True),
        ({"gpu_id": 1}, "4,6,7", (1, "6"), True),
        ({"gpus_per_trial": 0}, "4,6,7", (3, "4,6,7"), False),
        ({"use_gpu": False}, "4,6,7", (3, "4,6,7"), False),
    ],
)
def test_trials_get_the_gpus_that_were_asked_for(
    monkeypatch, data_path, tmp_path, settings, visible, given_to_ray, trial_uses_gpu
):
    seen = {}

    def init(*_, num_gpus, **__):
        seen["ray"] = num_gpus, os.environ["CUDA_VISIBLE_DEVICES"]

    def search(study, inputs, resources, *_, **__):
        seen["trial"] = inputs.use_gpu, resources["gpu"] > 0
        raise KeyboardInterrupt

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setattr("torch.cuda.device_count", lambda: 3)
    monkeypatch.setattr("ray.init", init)
    monkeypatch.setattr("ray.nodes", lambda: [{"Alive": True, "Resources": {"CPU": 2, "GPU": 1}}])
    monkeypatch.setattr(sweep, "search", search)
    with pytest.raises(KeyboardInterrupt):
        recbole_poi.tune("BPR", "town", data_path=data_path, output=tmp_path / "s", **settings)
    assert seen == {"ray": given_to_ray, "trial": (trial_uses_gpu, trial_uses_gpu)}
    assert os.environ["CUDA_VISIBLE_DEVICES"] == visible


def test_a_sweep_that_never_ended_is_continued_by_its_own_command(scripted, tmp_path):
    settings = {"model": "BPR", "epochs": 1, "trials": 3}
    scripted((COMPLETE, 1), (COMPLETE, 1), **settings)
    shutil.rmtree(tmp_path / "sweep" / "best")
    finished_sweep, asked = scripted((COMPLETE, 1), **settings)
    assert (asked["trials"], len(finished_sweep.to_frame())) == (1, 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"# Nothing yet\n", "names no setting to search"),
        (b"epochs:\n\tgrid: [1]\n", "at line 2, column 1.*not tabs"),
        ("# Réglages\n".encode("cp1252"), "not valid YAML.*UTF-8"),
    ],
)
def test_a_faulty_space_file_is_refused(tmp_path, content, message):
    (tmp_path / "space.yaml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        planned("BPR", tmp_path / "space.yaml")


def test_two_commands_cannot_share_a_folder(tmp_path):
    with (
        lock_folder(tmp_path),
        pytest.raises(UserError, match="Another command"),
        lock_folder(tmp_path),
    ):
        pass


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"space": {"learning_rte": {"choice": [1]}}}, "Did you mean learning_rate"),
        ({"space": {"learning_rate": [1, 2]}}, "where KIND is"),
        ({"space": {"learning_rate": {"uniform": [2, 1]}}}, "lower one first"),
        ({"space": {"learning_rate": {"choice": [-1]}}}, "must be in"),
        ({"space": {"weight_decay": {"loguniform": [0, 1]}}}, "above 0"),
        ({"space": {"embedding_size": {"uniform": [1, 9]}}}, "whole number"),
        ({"space": {"known_only": {"choice": [True]}}}, "cannot be searched"),
        ({"space": {"epochs": {"grid": [1, 2]}}, "trials": 1}, "The grid has 2 points"),
        ({"space": {"epochs": {"grid": [1, 2]}}, "epochs": 1}, "both given and in the space"),
        ({"trails": 5}, "no setting 'trails'"),
        ({"resume": True}, "no sweep to resume"),
        ({"address": "nowhere"}, "HOST:PORT"),
        ({"eval_args": {"split": {"LS": "test_only"}}}, "no validation case"),
    ],
)
def test_mistakes_are_refused_before_ray_starts(data_path, tmp_path, settings, message):
    common = {"model": "BPR", "dataset": "town", "data_path": data_path, "output": tmp_path / "t"}
    with pytest.raises(UserError, match=message):
        recbole_poi.tune(**common | settings)


@pytest.mark.parametrize("name", ["Node.start_api_server", "module"])
def test_no_ray_is_started_if_a_private_name_has_moved(monkeypatch, name):
    if name == "module":
        monkeypatch.setitem(sys.modules, "ray._private.authentication_test_utils", None)
    else:
        monkeypatch.delattr(f"ray._private.node.{name}")
    with (
        pytest.raises(UserError, match="cannot be kept to this machine"),
        cluster.ray_session(None),
    ):
        pass
