"""Words, topics, skip-gram and factorisation on a data set's training rows, each beside a peer.

Both sides are timed warm, inside one process. It needs `pip install implicit`.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel, LdaMulticore, Word2Vec
from implicit.cpu.als import AlternatingLeastSquares
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_limits

from recbole_poi.embeddings.sentences import sentence_numbers
from recbole_poi.embeddings.vectors import fitted_embedding
from recbole_poi.experiment.loading import load_data
from recbole_poi.experiment.plan import plan_run
from recbole_poi.ops.als import factorize
from recbole_poi.text.documents import documents
from recbole_poi.text.lda import MatrixLda

THREADS = torch.get_num_threads()


class NoCache:
    def get(self, stage, key, compute):
        return compute(), False


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report(stage, ours, peers):
    ours()
    spent = seconds(ours)
    with threadpool_limits(1, "blas"):  # Every peer here is fastest so.
        timed = {name: seconds(work) for name, work in peers.items()}
    beside = ", ".join(f"{name} {t:.2f} s ({t / spent:.1f}x)" for name, t in timed.items())
    print(f"{stage:14} ours {spent:6.2f} s; {beside}", flush=True)


def words(data, settings):
    texts, peer = data.text.to_pylist(), CountVectorizer(stop_words="english")
    report("words", lambda: documents(data), {"scikit-learn": lambda: peer.fit_transform(texts)})


def topics(data, settings):
    users = documents(data).users
    counts = users[:, np.argsort(-np.bincount(users.indices))[:20_000]]
    rows, corpus = np.arange(counts.shape[0]), list(Sparse2Corpus(sp.csr_matrix(counts), False))
    names = dict(enumerate(map(str, range(counts.shape[1]))))
    same = {"num_topics": 20, "id2word": names, "chunksize": 500, "passes": 4, "eta": 0.01}
    online = LatentDirichletAllocation(
        20, learning_method="online", batch_size=500, max_iter=4, max_doc_update_iter=50
    )
    peers = {
        "gensim": lambda: LdaModel(corpus, eval_every=None, **same),
        "gensim's multicore": lambda: LdaMulticore(
            corpus, workers=THREADS, eval_every=None, **same
        ),
        "scikit-learn": lambda: online.fit(counts),
    }
    report("topics", lambda: MatrixLda(counts, rows, **same), peers)


def skip_gram(data, settings):
    size, cpu = settings["embedding_size"], torch.device("cpu")
    cuts = np.flatnonzero(np.diff(sentence_numbers(data.visits, settings["sentence"]))) + 1
    sentences = [part.tolist() for part in np.split(data.visits.place.astype(str), cuts)]
    same = {
        "vector_size": size,
        "window": settings["context_window"],
        "negative": settings["embedding_negatives"],
        "epochs": settings["embedding_epochs"],
    }
    every_pair = {"sg": 1, "min_count": 1, "sample": 0, "shrink_windows": False}
    report(
        "skip-gram",
        lambda: fitted_embedding("SG", data, settings, size=size, seed=0, device=cpu),
        {"gensim": lambda: Word2Vec(sentences, workers=THREADS, **same, **every_pair)},
    )


def factorization(data, settings):
    def ours():
        rng = np.random.default_rng(0)
        factorize(data.visited, size=96, penalty=2, rng=rng, zero_weight=0.02)

    def theirs():  # The same objective, times 50, and as many steps.
        model = AlternatingLeastSquares(96, regularization=100, alpha=50, iterations=15)
        model.cg_steps, visited = 4, sp.csr_matrix(data.visited)
        visited.indices, visited.indptr = visited.indices.astype("i4"), visited.indptr.astype("i4")
        model.fit(visited, show_progress=False)

    report("factorisation", ours, {"implicit": theirs})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    where = {"data_path": folder.parent, "dataset": folder.name}
    settings = plan_run({"model": "GRU+SG", **where}).settings
    data = replace(load_data(settings, with_text=True).training, cache=NoCache())
    for stage in (words, topics, skip_gram, factorization):
        stage(data, settings)
