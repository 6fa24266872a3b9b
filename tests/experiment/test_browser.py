"""The report in a real browser. `make test-browser` runs this, and needs chromium on PATH."""

import re
import shutil
import subprocess

import pytest
from loopback import isolated

import recbole_poi

pytestmark = pytest.mark.browser
QUIET = ("quic", "gpu", "background-networking", "component-update", "sync")


def test_the_report_draws_offline_and_shows_names_as_text(data_path, tmp_path):
    name = "<img src=x onerror=\"document.title='ran'\"></script><b>it's</b>"
    models = {name: "Pop", "BPR": {}, "ItemKNN": {}}
    settings = {"data_path": data_path, "epochs": 3, "vary": {"k": [5, 50]}}
    folder = recbole_poi.compare(models, "town", output=tmp_path / "c", **settings).output
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    assert browser, "Install chromium."
    flags = ["--headless", "--no-first-run", "--enable-logging=stderr", "--dump-dom"]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", *(f"--disable-{part}" for part in QUIET)]
    flags += ["--no-sandbox"]  # Inside the namespace it runs as root, which its sandbox refuses.
    command = isolated(browser, *flags, (folder / "report.html").as_uri())
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)

    page = re.sub(r"<script>.*?</script>", "", done.stdout, flags=re.DOTALL)
    assert not re.findall(r"CONSOLE.*source: file:", done.stderr)
    assert "<title>Models compared on town</title>" in page
    assert page.count('class="js-plotly-plot"') == page.count("<figure>") == 6
    assert page.count('class="trace scatter') == 5 * 4 + 1
    shown = name.replace("<", "&lt;").replace(">", "&gt;")
    assert page.count(f"<th>{shown}</th>") == 4
    assert page.count(f">{shown}</text>") == 5
