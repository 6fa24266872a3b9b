"""The packages import one way."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "recbole_poi"
LAYERS = [
    "config",
    "ops",
    "data",
    "convert",
    "dataset",
    "text",
    "embeddings",
    "host",
    "models",
    "evaluation",
    "artifacts",
    "reports",
    "serving",
    "server",
    "training",
    "experiment",
    "testing",
    "cli",
]


def module_name(file):
    return ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


IMPORTS = {module_name(file): set(imports_of(file)) for file in PACKAGE.rglob("*.py")}


def imported_by(layer):
    modules = [name for name in IMPORTS if f"{name}.".startswith(f"recbole_poi.{layer}.")]
    return [name.split(".") for module in modules for name in IMPORTS[module]]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_above_it(layer):
    names = imported_by(layer)
    ours = {name[1] for name in names if name[0] == "recbole_poi" and len(name) > 1}
    assert ours and not ours & set(LAYERS[LAYERS.index(layer) + 1 :])
    if LAYERS.index(layer) < LAYERS.index("host"):
        assert "recbole" not in {name[0] for name in names}


def test_every_package_is_a_layer_and_there_is_no_import_circle():
    assert {file.parent.name for file in PACKAGE.glob("*/__init__.py")} <= set(LAYERS)
    # The top module names the public interface for type checkers only.
    TopologicalSorter({**IMPORTS, "recbole_poi": ()}).prepare()


def test_the_package_uses_no_mock():
    assert not any(name.startswith("unittest") for names in IMPORTS.values() for name in names)


# Forking after the slow libraries have loaded makes a fresh interpreter cheap.
IMPORT_EACH_ALONE = """
import importlib, os, sys
import gensim, numba, pandas, ray.tune, scipy.stats, sklearn.linear_model, torch

for module in sys.argv[1:]:
    if not os.fork():
        importlib.import_module(module)
        os._exit(0)
    assert os.wait()[1] == 0, module
"""


def test_every_module_imports_alone():
    subprocess.run([sys.executable, "-c", IMPORT_EACH_ALONE, *IMPORTS], check=True)
