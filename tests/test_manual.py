"""The manual's links lead somewhere, its examples run, and its generated pages are current."""

import doctest
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from examples import run_examples

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]
WITH_EXAMPLES = [f for f in (ROOT / "recbole_poi").rglob("*.py") if ">>> " in f.read_text("utf-8")]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        path, _, anchor = target.partition("#")
        file = page.parent / path if path else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("file", sorted(WITH_EXAMPLES), ids=lambda file: file.stem)
def test_the_examples_of_docstrings_run(file):
    module = import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed


def test_the_reference_is_current():
    written = runpy.run_path(ROOT / "docs/make_reference.py")["reference"]()
    assert written == (ROOT / "docs/reference.md").read_text("utf-8"), "Run `make docs`."


def test_the_tables_of_results_are_current():
    script = runpy.run_path(ROOT / "docs/make_results.py")
    for page in script["PAGES"]:
        assert script["current"](page) == page.read_text("utf-8"), "Run `make docs`."


def test_the_worked_model_beats_popularity_and_a_locus_feature_is_a_file_and_a_line():
    run_examples(ROOT / "docs/extending.md")
    [table] = Path("saved").glob("compare-*/results.md")
    assert "Nearby" in table.read_text("utf-8").splitlines()[2]

    for folder in ("recbole_poi", "properties"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    features = Path("recbole_poi/models/locus/features")
    shutil.move("chain.py", features)
    registry = (features / "registry.py").read_text()
    (features / "registry.py").write_text(registry.replace("= [\n", '= [\n"chain.Chain",\n'))
    program = """import recbole_poi
result = recbole_poi.run("Locus", "demo", signals="chain", epochs=1, output="run")
assert len(recbole_poi.load("run").recommend("u1")) == 10"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert "chain.branches" in Path("run/model.json").read_text()
