"""A comparison's `report.html`."""

import json
from collections.abc import Sequence
from typing import Any

import yaml

from recbole_poi.artifacts.result import Result
from recbole_poi.data.indexed import SplitData
from recbole_poi.evaluation.statistics import MIN_USERS, RESAMPLES
from recbole_poi.experiment.comparison import charts
from recbole_poi.experiment.comparison.entries import Entry
from recbole_poi.experiment.comparison.measures import SLICE_CUT_OFF
from recbole_poi.experiment.comparison.outcome import Comparison
from recbole_poi.experiment.comparison.tables import is_close, legend
from recbole_poi.experiment.tuning.space import describe
from recbole_poi.reports.pages import write_page

_QUESTIONS = {
    "discover": "discover: rank every place that the user has not visited",
    "next": "next: rank every place for one check-in, given the user's earlier ones",
}
# A report gets passed around, and these describe only the machine that made it.
_LOCAL_SETTINGS = ("output", "checkpoint_dir", "data_path", "show_progress")


def write_report(comparison: Comparison, entries: Sequence[Entry], data: SplitData) -> None:
    """Write the report. With no finished run, it lists the failures alone."""
    common = entries[0].config().settings
    content: dict[str, Any] = {"comparison": comparison, "measures": comparison.measures}
    if measures := comparison.measures:
        first, estimates = next(iter(comparison.runs.values()))[0], measures.estimates
        content |= {
            "first": first,
            "names": comparison.ranking(),
            "legend": legend(comparison),
            "is_close": is_close,
            "describe": describe,
            "resamples": RESAMPLES,
            "min_users": MIN_USERS,
            "slice_cut_off": SLICE_CUT_OFF,
            "by_cut_off": list(charts.against_cut_off(comparison, estimates)),
            "learning": list(charts.learning(comparison, estimates)),
            "by_setting": list(charts.against_settings(entries, estimates, comparison.metric)),
            "protocol": _protocol(comparison, first, common, data),
            "manifest": json.dumps(first.manifest, indent=2, ensure_ascii=False),
            "settings": {entry.name: _settings(entry) for entry in entries},
            "versions": {
                name: ", ".join(
                    sorted({r.versions[name] for rs in comparison.runs.values() for r in rs})
                )
                for name in first.versions
            },
        }
    title = f"Models compared on {common['dataset']}"
    write_page(comparison.output / "report.html", "comparison.html", title=title, **content)


def _protocol(
    comparison: Comparison, first: Result, common: dict[str, Any], data: SplitData
) -> dict[str, Any]:
    users, places = (size - 1 for size in data.training.shape)
    train, valid, test = (int((data.part == part).sum()) for part in range(3))
    seeds = sorted({run.seed for runs in comparison.runs.values() for run in runs})
    return {
        "task": _QUESTIONS[first.task],
        "data": f"{len(data.visits):,} check-ins, {users:,} users, {places:,} places",
        "split": first.split,
        "rows": f"{train:,} training, {valid:,} validation, {test:,} test",
        "cases": "{valid:,} validation, {test:,} test".format(**first.cases),
        "cases dropped, no history": "{valid:,} validation, {test:,} test".format(
            **first.dropped_cases
        ),
        **first.protocol,
        "epoch chosen by": f"validation {comparison.metric}",
        "seeds": ", ".join(map(str, seeds)),
    }


def _settings(entry: Entry) -> str:
    shown = {k: v for k, v in entry.config().settings.items() if k not in _LOCAL_SETTINGS}
    return yaml.safe_dump(shown, sort_keys=False, allow_unicode=True, default_flow_style=None)
