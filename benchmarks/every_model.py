"""Run each of RecBole's models for an epoch on a synthetic city, and load its run folder again."""

import sys
import tempfile
import time

import recbole_poi
from recbole_poi.data.synthetic import synthetic_city
from recbole_poi.host.compat.recbole_models import missing_packages, recbole_models


def outcome(name, city):
    if missing := missing_packages(name):
        return f"lacks {', '.join(missing)}"
    with tempfile.TemporaryDirectory() as folder:
        try:
            recbole_poi.run(name, city, epochs=1, output=folder, show_progress=False)
            recbole_poi.load(folder).recommend(user="u1")
        except Exception as error:
            return f"FAILED: {error!r}"
    return "ran"


if __name__ == "__main__":
    tables = synthetic_city(users=40, places=80, checkins=500)
    city = recbole_poi.Dataset(tables, "city")
    outcomes = []
    for name in sys.argv[1:] or recbole_models():
        start = time.perf_counter()
        outcomes.append(outcome(name, city))
        print(f"{name:12} {time.perf_counter() - start:5.1f} s  {outcomes[-1]}", flush=True)
    print(f"{outcomes.count('ran')} of {len(outcomes)} ran.")
    sys.exit(any(own.startswith("FAILED") for own in outcomes))
