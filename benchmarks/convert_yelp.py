"""Time `convert yelp` on generated files, beside a plain `json.loads` loop into pandas.

    python benchmarks/convert_yelp.py SCRATCH --reviews=1000000 --repeats=3
    python benchmarks/convert_yelp.py SCRATCH --reviews=6990280 --no_loop

The files have the layout and the proportions of the 2022 edition, and are deleted afterwards.
Each run is a fresh process, and the loop is timed only until it has its two data frames.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import PROGRAM, measure

LOOP = """
import json, sys
import pandas as pd
frames = []
for name in ("business", "review"):
    with open(f"{sys.argv[1]}/yelp_academic_dataset_{name}.json", encoding="utf-8") as file:
        frames.append(pd.DataFrame([json.loads(line) for line in file]))
"""
# In the 2022 edition.
USERS_PER_REVIEW, PLACES_PER_REVIEW = 1_987_897 / 6_990_280, 150_346 / 6_990_280
CHUNK = 50_000


def strings(rng, letters, count, length):
    codes = rng.choice(np.frombuffer(letters, np.uint8), (count, length))
    return codes.view(f"S{length}").ravel().astype(str).tolist()


def ids(rng, count):
    return strings(
        rng, b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", count, 22
    )


def sentences(rng):
    """Return JSON-escaped sentences of invented words, whose frequencies follow Zipf's law."""
    words = strings(rng, b"eeeettaaooiinnsshhrrdlcumwfgypb", 30_000, 9)
    words = [word[: 2 + min(7, int(np.log(rank + 1) * 0.62))] for rank, word in enumerate(words)]
    words[900:903] = ["café", '"great"', "and/or"]
    shares = 1 / np.arange(1, len(words) + 1)
    picks = rng.choice(len(words), (200_000, 14), p=shares / shares.sum()).tolist()
    ends = rng.choice([". ", "! ", ".\n\n"], len(picks), p=[0.7, 0.1, 0.2]).tolist()
    texts = (" ".join(words[at] for at in row) + end for row, end in zip(picks, ends, strict=True))
    return [json.dumps(text, ensure_ascii=False)[1:-1] for text in texts]


def business(rng, place):
    return {
        "business_id": place,
        "name": f"Place {place[:8]}",
        "address": "1 Invented St",
        "city": f"City {rng.integers(12)}",
        "state": "ZZ",
        "postal_code": "00000",
        "latitude": round(rng.uniform(28, 53), 7),
        "longitude": round(rng.uniform(-120, -75), 7),
        "stars": 3.5,
        "review_count": 46,
        "is_open": 1,
        "attributes": {f"Attribute{number}": "False" for number in range(16)},
        "categories": ", ".join(f"Category {number}" for number in rng.zipf(1.3, 4) % 1300),
        "hours": {f"Day{number}": "8:0-22:0" for number in range(7)},
    }


def generate(folder, reviews):
    rng = np.random.default_rng(0)
    users, places = (
        ids(rng, int(reviews * share)) for share in (USERS_PER_REVIEW, PLACES_PER_REVIEW)
    )
    with (folder / "yelp_academic_dataset_business.json").open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(business(rng, place)) + "\n" for place in places)
    pool = sentences(rng)
    with (folder / "yelp_academic_dataset_review.json").open("w", encoding="utf-8") as file:
        for start in range(0, reviews, CHUNK):
            count = min(CHUNK, reviews - start)
            ends = np.cumsum(rng.geometric(1 / 7.9, count)).tolist()
            picks = [pool[at] for at in rng.integers(len(pool), size=ends[-1]).tolist()]
            times = rng.integers(1_108_000_000, 1_642_000_000, count).astype("datetime64[s]")
            rows = zip(
                ids(rng, count),
                (rng.random(count) ** 1.5 * len(users)).astype(int).tolist(),
                (rng.random(count) ** 2 * len(places)).astype(int).tolist(),
                rng.integers(1, 6, count).tolist(),
                ("".join(picks[low:high]) for low, high in zip([0, *ends], ends, strict=False)),
                times.tolist(),
                strict=True,
            )
            file.writelines(
                f'{{"review_id":"{review}","user_id":"{users[user]}",'
                f'"business_id":"{places[place]}","stars":{stars}.0,"useful":0,"funny":0,"cool":0,'
                f'"text":"{text}","date":"{when}"}}\n'
                for review, user, place, stars, text, when in rows
            )


def timed(name, command):
    cost = measure(*command)
    print(f"{name:16}{cost}", flush=True)
    return cost.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="a folder with 2 kB free per review")
    parser.add_argument("--reviews", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--no_loop", action="store_true", help="for sizes that it cannot hold")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        generate(Path(scratch), args.reviews)
        size = sum(path.stat().st_size for path in Path(scratch).iterdir())
        print(f"{args.reviews:,} reviews, {size / 1e9:.2f} GB", flush=True)
        convert = [*PROGRAM, "convert", "yelp", scratch, f"--data_path={scratch}"]
        ours, loop = [], []
        for repeat in range(args.repeats):
            ours.append(timed("convert", [*convert, f"--dataset=yelp{repeat}"]))
            if not args.no_loop:
                loop.append(timed("json.loads loop", [sys.executable, "-c", LOOP, scratch]))
        if loop:
            print(f"ratio of the medians: {np.median(loop) / np.median(ours):.2f}")


if __name__ == "__main__":
    main()
