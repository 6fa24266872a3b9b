"""Run by test_tune.py inside a network namespace: start two Ray nodes, and tune on them."""

import json
import os
import tempfile
from pathlib import Path
from unittest import mock

os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
os.environ |= {"RAY_worker_niceness": "0"}  # Otherwise tests that run beside this one starve it.

from ray.cluster_utils import Cluster
from ray.tune.stopper import TimeoutStopper

import recbole_poi
from recbole_poi.cli.main import main
from recbole_poi.experiment.tuning import sweep
from recbole_poi.models.content.carec.model import CARec


@recbole_poi.register_model
class Superstitious(CARec):
    """The workers know this class only from what the sweep sends them."""

    def __init__(self, config, dataset):
        if config["epochs"] == 13:
            raise ValueError("13 is unlucky")
        super().__init__(config, dataset)


def without_the_data_set(*arguments, search=sweep.search, **options):
    Path("town").rename("hidden")
    try:
        search(*arguments, **options)
    finally:
        Path("hidden").rename("town")


def time_is_up(stopper):
    """The budget ends during the fourth trial, however slow this machine is."""
    return Path("timed/sweep.jsonl").read_text().count('"outcome"') == 3 and seen[0] > 6


def counted(stopper, trial, result):
    seen[0] = result.get("epoch", 0)
    return False


seen = [0]
with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch:
    os.environ["RAY_TMPDIR"] = scratch
    cluster = Cluster(enable_token_auth=False)
    try:
        with mock.patch("ray._private.node.Node.start_api_server"):
            cluster.add_node(num_cpus=0, include_dashboard=False)
        worker = cluster.add_node(num_cpus=1)
        common = {"dataset": "town", "data_path": ".", "address": cluster.address}
        with (
            mock.patch.object(sweep, "search", without_the_data_set),
            mock.patch.multiple(TimeoutStopper, stop_all=time_is_up, __call__=counted),
        ):
            space = {"epochs": {"grid": [2, 13, 3, 500]}}
            options = {"time_budget_s": 200, "grace_epochs": 500, "output": "timed"}
            recbole_poi.tune("Superstitious", space=space, **options, **common)
        flags = [f"--{name}={value}" for name, value in common.items()]
        status = main(["tune", "--model=Superstitious", "--epochs=13", "--trials=2", *flags])
        print(json.dumps({"worker": worker.node_id, "status": status}))
    finally:
        cluster.shutdown()
