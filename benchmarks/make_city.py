"""Write a synthetic city of any size as a data set, with the default split written down."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from recbole_poi.data.columns import PARTS
from recbole_poi.data.split import SplitRule, assign_parts
from recbole_poi.data.store import read_dataset, write_dataset
from recbole_poi.data.synthetic import synthetic_city

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    for size in ("users", "places", "checkins"):
        parser.add_argument(size, type=int)
    parser.add_argument("--texts", type=Path, help="a data set whose longer reviews to borrow")
    args = parser.parse_args()
    city = synthetic_city(users=args.users, places=args.places, checkins=args.checkins, seed=7)
    if args.texts:
        real = read_dataset(args.texts, with_text=True).checkins["text"]
        drawn = real.iloc[np.random.default_rng(0).integers(len(real), size=args.checkins)]
        # The generated sentence stays, so that no two texts are equal and none is scored for free.
        city.checkins["text"] = drawn.reset_index(drop=True) + " " + city.checkins["text"]
    users, places = (pd.factorize(city.checkins[name])[0] for name in ("user_id", "item_id"))
    parts = assign_parts(users, places, city.checkins["timestamp"].to_numpy(), SplitRule())
    city.checkins["split"] = pd.Categorical.from_codes(parts, PARTS)
    write_dataset(args.folder, city, {"synthetic": True})
