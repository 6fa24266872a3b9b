"""Language and sentiment of a data set's reviews, beside a plain loop of langdetect and VADER."""

import argparse
import contextlib
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from langdetect import LangDetectException, detect
from scipy.stats import spearmanr
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from recbole_poi.data.store import read_dataset
from recbole_poi.text import polarity
from recbole_poi.text.sentiment import text_scores

SAMPLE = 3000


def plain_loop(texts):
    vader = SentimentIntensityAnalyzer()
    for text in texts:
        with contextlib.suppress(LangDetectException):
            if detect(text) == "en":
                vader.polarity_scores(text)


def rate(work, texts):
    start = time.perf_counter()
    return work(texts), len(texts) / (time.perf_counter() - start)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    rows = read_dataset(parser.parse_args().folder, with_text=True).checkins
    rows = rows[rows["split"] == "train"]
    sample = rows.sample(SAMPLE, random_state=0)
    plain_loop(["Loads the language profiles before the clock starts."])
    _, theirs = rate(plain_loop, sample["text"].tolist())
    scores, ours = rate(text_scores, pa.array(rows["text"].tolist()))
    print(f"reviews/s: ours {ours:,.0f}, plain loop {theirs:,.0f}, {ours / theirs:.1f}x")

    alone = text_scores(pa.array(sample["text"].tolist()), workers=1)
    same = np.array_equal(alone, scores[rows.index.get_indexer(sample.index)], equal_nan=True)
    print(f"one worker gives the same scores: {same}")
    polarity.VENUE_WORDS.clear()
    polarity._analyzer.cache_clear()
    for name, values in (
        ("with", alone),
        ("without", polarity.score_texts(sample["text"].tolist())),
    ):
        agreement = spearmanr(values, sample["rating"], nan_policy="omit").statistic
        print(f"rank correlation with stars {name} the venue words: {agreement:.3f}")
