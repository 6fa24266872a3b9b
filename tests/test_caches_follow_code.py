"""An edit to the package is never answered from a cache."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

import recbole_poi
from recbole_poi.code_hash import code_hash
from recbole_poi.data.cache import ArrayCache

FILES = {
    "inner.py": "from recbole_poi.jit import jit\n@jit\ndef inner():\n    return 1\n",
    "outer.py": (
        "from recbole_poi.inner import inner\nfrom recbole_poi.jit import jit\n"
        "@jit\ndef outer():\n    return inner()\n"
        "def stage():\n    return {'value': outer()}\n"
    ),
}
SCRIPT = """
from pathlib import Path
from recbole_poi.data.cache import ArrayCache
from recbole_poi.outer import outer, stage
arrays, was_there = ArrayCache(Path("cache")).get("stage", None, stage)
print(outer(), arrays["value"], int(was_there), len(outer.stats.cache_hits))
"""


def test_compiled_loops_and_stages_follow_an_edit_in_another_file(tmp_path):
    package = tmp_path / "recbole_poi"
    shutil.copytree(
        Path(recbole_poi.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    for name, source in FILES.items():
        (package / name).write_text(source)

    def run():
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    assert run() == ["1", "1", "0", "0"]
    assert run() == ["1", "1", "1", "1"]
    (package / "inner.py").write_text(FILES["inner.py"].replace("1", "2"))
    assert run() == ["2", "2", "0", "0"]


def test_a_plugins_stage_follows_its_own_code(tmp_path):
    first, _ = ArrayCache(tmp_path).get("stage", None, lambda: {"value": np.array(1)})
    second, _ = ArrayCache(tmp_path).get("stage", None, lambda: {"value": np.array(2)})
    assert (first["value"], second["value"]) == (1, 2)


@pytest.mark.parametrize("make", [np.array, torch.tensor, pd.Series, sp.csr_array])
def test_a_table_that_a_plugin_reads_is_part_of_its_code(make):
    def hash_with(values):
        table = make(values)
        return code_hash(lambda: table)

    assert hash_with([1.0, 2.0]) == hash_with([1.0, 2.0]) != hash_with([2.0, 1.0])


def test_the_order_of_a_classs_members_does_not_change_its_hash():
    members = {"width": 1, "depth": 2}
    first, second = (type("Own", (), dict(own)) for own in (members, reversed(members.items())))
    assert code_hash(first) == code_hash(second) != code_hash(type("Own", (), {"width": 2}))
