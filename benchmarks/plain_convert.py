"""The least that a conversion script does: read with pandas, parse times, write the tables.

Its arguments are a `peer` of the `jobs.json` that layouts.py writes, and a folder. It checks
nothing, and joins no tables.
"""

import json
import sys
from pathlib import Path

import pandas as pd


def fastest(options):
    """pandas is fastest with Arrow's parser, which has no setting for plain quotes or dates."""
    others = {k: v for k, v in options.items() if k not in ("quoting", "convert_dates")}
    return {**others, "engine": "pyarrow"}


if __name__ == "__main__":
    job, folder = json.loads(sys.argv[1]), Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    for number, file in enumerate(job["files"]):
        table = getattr(pd, f"read_{job['reader']}")(file, **fastest(job["options"]))
        if job["time"] and number == 0:
            column, pattern = job["time"]
            table[column] = pd.to_datetime(table[column], format=pattern).astype("int64")
        table.to_csv(folder / f"{number}.tsv", sep="\t", index=False)
