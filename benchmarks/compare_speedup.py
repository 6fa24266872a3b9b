"""Time a tuned comparison with its runs side by side, and then one after another.

One after another, each run has first one core, as it does side by side, and then all of them.
Every comparison starts with an empty cache.
"""

import argparse
import os
import tempfile
from pathlib import Path

from measure import PROGRAM, measure, without_cache


def seconds_on(cores, cpus_per_trial, folder, flags):
    """Return how long `compare` takes when it may use only some cores."""
    os.sched_setaffinity(0, cores)
    with tempfile.TemporaryDirectory() as scratch:
        places = [*without_cache(folder, scratch), f"--output={scratch}/out"]
        command = [*PROGRAM, "compare", *places, *flags, f"--cpus_per_trial={cpus_per_trial}"]
        return measure(*command).seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a converted data set")
    args, flags = parser.parse_known_args()  # The other flags are those of `compare`.
    every_core = sorted(os.sched_getaffinity(0))
    side_by_side = seconds_on(every_core, 1, args.folder, flags)
    print(f"side by side: {side_by_side:.0f} s", flush=True)
    for cores in (every_core[:1], every_core):
        seconds = seconds_on(cores, len(cores), args.folder, flags)
        ratio = seconds / side_by_side
        print(f"one after another on {len(cores)}: {seconds:.0f} s, {ratio:.2f} times", flush=True)
