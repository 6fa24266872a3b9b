"""Write a data set's rows in the layout of each source, a folder for each.

`jobs.json` then lists, by layout, the converter's arguments and what pandas needs to read it.
"""

import argparse
import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.data.store import read_dataset

PLAIN = {"header": False, "index": False, "sep": "\t", "quoting": csv.QUOTE_NONE}
AS_PLAIN = {"header": None, "sep": "\t", "quoting": csv.QUOTE_NONE}
FOURSQUARE_TIME = "%a %b %d %H:%M:%S +0000 %Y"
ISO_TIME = "%Y-%m-%d %H:%M:%S"


def job(kind, source, files, reader="csv", time=None, **options):
    """`time` is the column of times in the first file, and their format."""
    files = [str(file) for file in files]
    peer = {"files": files, "reader": reader, "time": time, "options": options}
    return {"kind": kind, "source": str(source), "peer": peer}


def table_csv(folder, rows, places):
    file = folder / "checkins.csv"
    rows[["user_id", "item_id", "date", "rating", "text"]].to_csv(file, index=False)
    return job("table", file, [file], time=["date", ISO_TIME])


def table_json(folder, rows, places):
    file = folder / "checkins.jsonl"
    columns = ["user_id", "item_id", "date", "rating", "text"]
    rows[columns].to_json(file, orient="records", lines=True)
    return job("table", file, [file], "json", ["date", ISO_TIME], lines=True, convert_dates=False)


def table_parquet(folder, rows, places):
    file = folder / "checkins.parquet"
    rows[["user_id", "item_id", "timestamp", "rating", "text"]].to_parquet(file)
    return job("table", file, [file], "parquet")


def yelp(folder, rows, places):
    names, files = {"item_id": "business_id", "rating": "stars"}, ["review.json", "business.json"]
    reviews = rows[["user_id", "item_id", "date", "rating", "text"]].astype({"user_id": "str"})
    for table, file in zip((reviews, places.assign(city="City")), files, strict=True):
        table.astype({"item_id": "str"}).rename(columns=names).to_json(
            folder / file, orient="records", lines=True
        )
    files = [folder / file for file in files]
    return job("yelp", folder, files, "json", ["date", ISO_TIME], lines=True, convert_dates=False)


def tsmc(folder, rows, places):
    file, rows = folder / "dataset_TSMC2014_NYC.txt", rows.merge(places).assign(kind_id="c")
    columns = ["user_id", "item_id", "kind_id", "categories", "latitude", "longitude", "utc_offset"]
    rows[[*columns, "written"]].to_csv(file, **PLAIN)
    return job("foursquare", folder, [file], time=[7, FOURSQUARE_TIME], **AS_PLAIN)


def tist(folder, rows, places):
    """WWW2019 has the same columns and the same reader."""
    files = [folder / f"dataset_TIST2015_{name}.txt" for name in ("Checkins", "POIs")]
    rows[["user_id", "item_id", "written", "utc_offset"]].to_csv(files[0], **PLAIN)
    venues = places[["item_id", "latitude", "longitude", "categories"]].assign(country="US")
    venues.to_csv(files[1], **PLAIN)
    return job("foursquare", folder, files, time=[2, FOURSQUARE_TIME], **AS_PLAIN)


def ubicomp(folder, rows, places):
    files = [folder / f"dataset_ubicomp2013_{name}.txt" for name in ("checkins", "tips", "tags")]
    rows[["user_id", "item_id"]][::2].to_csv(files[0], **PLAIN)
    rows[["user_id", "item_id", "line"]][1::2].to_csv(files[1], **PLAIN)
    places[["item_id", "categories"]].to_csv(files[2], **PLAIN)
    return job("foursquare", folder, files, **AS_PLAIN)


def instagram(folder, rows, places):
    pieces = pc.utf8_split_whitespace(pa.array(rows["line"].tolist()))
    words = pieces.flatten().dictionary_encode()
    numbers = pa.ListArray.from_arrays(pieces.offsets, words.indices.cast(pa.string()))
    rows = rows.assign(words=pc.binary_join(numbers, " ").to_pandas()).merge(places)
    vocabulary = pd.Series(words.dictionary.to_pylist()).replace("", "-")
    vocabulary.to_csv(folder / "word_index.txt", **PLAIN | {"index": True})
    places[["item_id", "name"]].to_csv(folder / "poi_index.txt", **PLAIN)
    files = [folder / f"{name}.txt" for name in ("train", "validation", "test")]
    columns = ["user_id", "latitude", "longitude", "date", "item_id", "words"]
    for part, file in zip(("train", "valid", "test"), files, strict=True):
        rows.loc[rows["split"] == part, columns].to_csv(file, **PLAIN)
    return job("instagram", folder, files, time=[3, ISO_TIME], **AS_PLAIN)


def carec(folder, rows, places):
    files = []
    for name, part in (("train", rows["split"] != "test"), ("test", rows["split"] == "test")):
        pairs = rows[part].groupby(["user_id", "item_id"])["rating"]
        for kind, values in (("checkins", pairs.size()), ("reviews", pairs.max().astype(int))):
            files.append(folder / f"yelp_{kind}_{name}.txt")
            values.to_csv(files[-1], sep=" ", header=False)
    return job("carec", folder, files, header=None, sep=" ")


def flattened(source):
    """Return check-ins and places with numbers for ids, and every column that a layout needs."""
    rows, places = source.checkins, source.places
    moments = pd.to_datetime(rows["timestamp"], unit="s")
    rows = rows.assign(
        user_id=pd.factorize(rows["user_id"])[0],
        item_id=pd.Index(places["item_id"]).get_indexer(rows["item_id"].astype("str")),
        date=moments.dt.strftime(ISO_TIME),
        written=moments.dt.strftime(FOURSQUARE_TIME),
        line=rows["text"].str.replace('[^ -~]|"', " ", regex=True),
    )
    kinds = [", ".join(own).encode("ascii", "ignore").decode() for own in places["categories"]]
    names = places["name"].str.replace('"', "")
    places = places.assign(item_id=np.arange(len(places)), categories=kinds, name=names)
    return rows, places.fillna({"latitude": 0, "longitude": 0})


LAYOUTS = [table_csv, table_json, table_parquet, yelp, tsmc, tist, ubicomp, instagram, carec]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    tables, jobs = flattened(read_dataset(args.dataset, with_text=True)), {}
    for layout in LAYOUTS:
        (args.output / layout.__name__).mkdir(parents=True, exist_ok=True)
        jobs[layout.__name__] = layout(args.output / layout.__name__, *tables)
    (args.output / "jobs.json").write_text(json.dumps(jobs))
