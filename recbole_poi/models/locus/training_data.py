"""Locus's training examples: queries cut from the training rows, with out-of-fold features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recbole_poi.config.run_settings import DISCOVER
from recbole_poi.data.cache import Arrays
from recbole_poi.data.cases import histories_before
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import Histories
from recbole_poi.errors import DataError
from recbole_poi.models.locus.extractor import FeatureExtractor, GroupTables
from recbole_poi.models.locus.features.question import Question
from recbole_poi.models.locus.folds import fit_tables, fold_of_users, folds_needed
from recbole_poi.models.locus.queries import build_queries
from recbole_poi.models.locus.questions import Kind, ask, extra_shares
from recbole_poi.models.locus.retrieval import fit_weights
from recbole_poi.ops.indexing import count_matrix, spans
from recbole_poi.ops.parallel import parallel_map

# Under discover a history is at least this share of a user's rows.
_MIN_HISTORY_SHARE = 0.3
# Its targets are the rows after it, up to this share of its length: what 70/10/20 holds out.
_HORIZON = 0.43
_QUERIES_PER_USER = 8
_QUERIES_FOR_RETRIEVAL = 2000


@dataclass(frozen=True)
class TrainingQueries:
    """Histories and their `[queries, places]` targets."""

    histories: Histories
    targets: sp.csr_array

    def first_visits(self) -> np.ndarray:
        """Mark the queries of `next` whose target is new to their user."""
        visits = self.histories.visits
        is_repeat = pd.Series(visits.user * self.targets.shape[1] + visits.place).duplicated()
        return ~is_repeat.to_numpy()[self.histories.stop]

    def are_targets(self, queries: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Mark, of `[queries, n]` places, each query's own targets."""
        cells = np.repeat(queries, places.shape[1]), places.ravel()
        return self.targets[cells].reshape(places.shape) > 0


def sample_queries(
    data: TrainingData, task: str, rng: np.random.Generator, *, most: int, reveal_time: bool
) -> TrainingQueries:
    """Cut users' training rows into a history and what came next, as the task's own cases are."""
    visits = data.visits
    if data.rating is not None:  # A missing one must not be filled in from a later visit.
        visits = replace(visits, rating=np.nan_to_num(data.rating, nan=data.neutral_rating))
    if not data.in_order:
        visits = visits.take(np.lexsort((rng.random(len(visits)), visits.user)))
    n_before = np.arange(len(visits)) - visits.first_row
    n_of_user = np.bincount(visits.user)[visits.user]
    usable = n_before > 0
    n_targets = np.ones_like(n_before)
    if task == DISCOVER:
        # Each user is one evaluation case, so heavy users must not outweigh light ones.
        chance = _QUERIES_PER_USER / ((1 - _MIN_HISTORY_SHARE) * n_of_user)
        usable &= (n_before >= _MIN_HISTORY_SHARE * n_of_user) & (rng.random(len(visits)) < chance)
        n_targets = np.minimum(np.ceil(_HORIZON * n_before).astype(np.int64), n_of_user - n_before)
    usable &= fold_of_users(data.shape[0])[visits.user] < folds_needed(visits.user[usable], most)
    rows = np.sort(rng.permutation(np.flatnonzero(usable))[:most])
    query, later = spans(rows, rows + n_targets[rows])
    targets = count_matrix(query, visits.place[later], (len(rows), len(data.places))).sign()
    return TrainingQueries(histories_before(visits, rows, reveal_time=reveal_time), targets)


def fit_retrieval(
    queries: TrainingQueries, extractor: FeatureExtractor, rng: np.random.Generator
) -> Arrays:
    """Fit the weights by which retrieval picks places that are new to a user."""
    retriever = extractor.retriever
    sample = rng.permutation(np.flatnonzero(queries.first_visits()))[:_QUERIES_FOR_RETRIEVAL]
    if not len(sample):
        return {}

    def gather(block: slice) -> tuple[np.ndarray, ...]:
        histories = replace(queries.histories.take(sample[block]), new_only=True)
        batch = build_queries(histories, extractor.city, None)
        pool = retriever.pool(batch)
        is_target = queries.are_targets(sample[block], pool.places) & pool.is_allowed
        return retriever.evidence(batch, pool), pool.is_allowed, is_target

    parts = zip(*parallel_map(gather, extractor.blocks(len(sample))), strict=True)
    return {"weights": fit_weights(*(np.concatenate(part, axis=-2) for part in parts))}


def _questions(
    queries: TrainingQueries, extractor: FeatureExtractor, rng: np.random.Generator
) -> dict[Kind, np.ndarray]:
    """Return the queries that are asked in each way."""
    everything = np.arange(len(queries.histories))
    asked = {Kind.PLAIN: everything}
    if Question.name in extractor.groups:
        for kind, share in extra_shares(extractor.city).items():
            is_asked = rng.random(len(everything)) < share
            asked[kind] = everything[
                is_asked & queries.first_visits() if kind == Kind.FIRST_VISIT else is_asked
            ]
    return asked


def make_examples(
    queries: TrainingQueries,
    extractor: FeatureExtractor,
    tables: GroupTables,
    rng: np.random.Generator,
) -> Arrays:
    """Return the fields of `CandidateBatch`, `is_allowed` and `labels`, for lists with a target.

    `tables` are those that read no training row. The others are fitted here, without each fold.
    """
    questions = _questions(queries, extractor, rng)
    n_asked = sum(map(len, questions.values()))
    fold = fold_of_users(extractor.city.data.shape[0])[queries.histories.user]
    examples: Arrays = {}
    n_filled = 0
    for number in np.unique(fold).tolist():
        of_fold = {kind: asked[fold[asked] == number] for kind, asked in questions.items()}
        for fields in _examples_of_fold(number, of_fold, queries, extractor, tables, rng):
            for name, values in fields.items():
                if name not in examples:
                    examples[name] = np.empty((n_asked, *values.shape[1:]), dtype=values.dtype)
                examples[name][n_filled : n_filled + len(values)] = values
            n_filled += len(fields["labels"])
    if not n_filled:
        raise DataError("Locus has nothing to learn from: users need more training check-ins.")
    return {name: values[:n_filled] for name, values in examples.items()}


def _examples_of_fold(
    fold: int,
    questions: dict[Kind, np.ndarray],
    queries: TrainingQueries,
    extractor: FeatureExtractor,
    tables: GroupTables,
    rng: np.random.Generator,
) -> Iterator[Arrays]:
    """Fit the tables without one fold, and yield the examples of its users in blocks."""
    city = extractor.city
    tables = tables | fit_tables(city, extractor.reading_rows, without=fold)

    def extract(work: tuple[Kind, np.ndarray, np.random.Generator]) -> Arrays:
        kind, block, own_rng = work
        histories, hidden_group = queries.histories.take(block), None
        if Question.name in extractor.groups:
            histories, hidden_group = ask(kind, histories, queries.targets[block], city, own_rng)
        candidates, retrieved = extractor.extract(histories, tables, hidden_group)
        labels = queries.are_targets(block, candidates.places) & retrieved.is_allowed
        fields = {**candidates._asdict(), "is_allowed": retrieved.is_allowed, "labels": labels}
        has_target = labels.any(axis=1)
        return {name: values[has_target] for name, values in fields.items()}

    blocks = [
        (kind, asked[block], rng.spawn(1)[0])
        for kind, asked in questions.items()
        for block in extractor.blocks(len(asked))
    ]
    return parallel_map(extract, blocks)
