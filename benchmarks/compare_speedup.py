"""Time a tuned comparison with its runs side by side, and then one after another.

One after another, each run has all the cores. Both start with an empty cache.
"""

import argparse
import os
import tempfile
from pathlib import Path

from measure import PROGRAM, measure, without_cache

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a converted data set")
    args, flags = parser.parse_known_args()  # The other flags are those of `compare`.
    seconds = []
    for cpus in (1, os.process_cpu_count()):
        with tempfile.TemporaryDirectory() as scratch:
            places = [*without_cache(args.folder, scratch), f"--output={scratch}/out"]
            cost = measure(*PROGRAM, "compare", *places, *flags, f"--cpus_per_trial={cpus}")
        seconds.append(cost.seconds)
        print(f"{cpus} cores for each run: {cost}", flush=True)
    print(f"side by side is {seconds[1] / seconds[0]:.2f} times as fast")
