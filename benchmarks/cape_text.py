"""CAPE's text layer beside gensim's skip-gram: word pairs per second on a data set's own words.

Both get the same dimensions, negatives, threads and ordered pairs of each place's top words. With
--downstream it instead compares shared and unshared negatives by GRU+CAPE's validation MRR.
"""

import argparse
import time
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from gensim.models import Word2Vec

from recbole_poi.data.columns import VALID
from recbole_poi.embeddings import cape
from recbole_poi.embeddings.sampling_loss import sampling_loss
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import plan_run
from recbole_poi.experiment.train import cases_of
from recbole_poi.training.trainer import train_model

SIZE, PASSES = 300, 10


def speed(config, data):
    layer = cape.Cape(data.training, SIZE, config.settings, seed=0)
    optimizer = torch.optim.Adam(layer.parameters(), fused=True)
    pairs = PASSES * layer.word_pairs(torch.from_numpy(layer.words)).sum().item()
    start = time.perf_counter()
    for _ in range(PASSES):
        for places in np.array_split(layer.described, -(-len(layer.described) // 256)):
            optimizer.zero_grad()
            layer.text_loss(places).backward()
            optimizer.step()
    ours = pairs / (time.perf_counter() - start)

    sentences = [[str(word) for word in words if word] for words in layer.words[layer.described]]
    every_pair = {"window": layer.words.shape[1], "shrink_windows": False, "sample": 0}
    same = {"vector_size": SIZE, "negative": layer.negatives, "workers": torch.get_num_threads()}
    peer = Word2Vec(sg=1, min_count=1, batch_words=1000, **every_pair, **same)
    peer.build_vocab(sentences)
    start = time.perf_counter()
    peer.train(sentences, total_examples=len(sentences), epochs=PASSES)
    theirs = pairs / (time.perf_counter() - start)
    print(f"pairs/s: ours {ours:,.0f}, gensim {theirs:,.0f}, {ours / theirs:.1f}x")


def unshared_loss(inputs, outputs, positives, negatives, pairs):
    """The same loss with a fresh draw of negatives for every pair."""
    group, centre, context = pairs.nonzero().T
    drawn = torch.randint(1, len(outputs), (len(group), negatives.shape[1]))
    alone = inputs[group, centre, None], outputs, positives[group, context, None]
    return sampling_loss(*alone, drawn, torch.ones(len(group), 1, 1))


def downstream(settings, data):
    for name, loss in (("shared", sampling_loss), ("unshared", unshared_loss)):
        for seed in (1, 2, 3):
            config = plan_run({**settings, "seed": seed, "embedding_size": 32})
            with mock.patch.object(cape, "sampling_loss", loss):
                trainer = train_model(config, data, cases_of(config, data, VALID))
            print(f"{name} seed {seed}: MRR {trainer.best_valid_result['mrr']:.4f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--downstream", action="store_true")
    args = parser.parse_args()
    settings = {"model": "CAPE", "data_path": args.folder.parent, "dataset": args.folder.name}
    settings["show_progress"] = False
    config = plan_run(settings)
    data = load_data(config.settings, with_text=True)
    if args.downstream:
        downstream(settings, data)
    else:
        speed(config, data)


if __name__ == "__main__":
    main()
