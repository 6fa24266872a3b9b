"""Run inside a network namespace: compare with tuning, and then recommend, on two Ray nodes."""

import os
import sys
import tempfile
from pathlib import Path
from unittest import mock

os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
os.environ |= {"RAY_worker_niceness": "0"}  # Otherwise tests that run beside this one starve it.

import pandas as pd
import torch
from ray.cluster_utils import Cluster

import recbole_poi
from recbole_poi.cli.main import main
from recbole_poi.models import BPR

HERE = Path.cwd()


class Fragile(BPR):
    """Its first trial, and its first run with the second seed, each take their worker down."""

    def prepare(self, dataset):
        mark = HERE / f"lost-{dataset.config.seed}"
        if not mark.exists():
            mark.touch()
            os._exit(1)


def check(address):
    data = {"dataset": "town", "data_path": sys.argv[1]}
    settings = {"trials": 3, "seeds": 2, "epochs": 2, "address": address, "output": "cmp", **data}
    first = recbole_poi.compare([Fragile, "EASE", "Pop"], **settings)
    assert not first.failures and len(list(HERE.glob("lost-*"))) == 2
    assert {name: own.trials for name, own in first.tuning.items()} == {"Fragile": 3, "EASE": 3}
    assert set(pd.read_csv("cmp/tuning/Fragile/trials.csv")["status"]) == {"complete"}
    assert "Pop°" in Path("cmp/table.md").read_text("utf-8")

    torch.set_num_threads(1)
    final = first.runs["Fragile"][1]
    alone = recbole_poi.run(Fragile, config_files=final.output / "settings.yaml", output="alone")
    assert alone.test == final.test
    assert recbole_poi.compare([Fragile, "EASE", "Pop"], **settings).runs == first.runs

    folder = str(first.runs["EASE"][0].output)
    for name, flags in (("here", []), ("there", [f"--address={address}"])):
        assert main(["recommend", folder, "--all_users", f"--output={name}.csv", *flags]) == 0
    pd.testing.assert_frame_equal(pd.read_csv("here.csv"), pd.read_csv("there.csv"))


with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
    os.environ["RAY_TMPDIR"] = scratch
    cluster = Cluster(enable_token_auth=False)
    try:
        with mock.patch("ray._private.node.Node.start_api_server"):
            cluster.add_node(num_cpus=0, include_dashboard=False)
        cluster.add_node(num_cpus=1)
        check(cluster.address)
    finally:
        cluster.shutdown()
