"""Locus's training examples: queries cut from the training rows, with out-of-fold features."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

from recbole_poi.config.run_settings import DISCOVER
from recbole_poi.data.cache import Arrays
from recbole_poi.data.cases import histories_before
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import Histories
from recbole_poi.errors import DataError
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.extractor import FeatureExtractor, GroupTables
from recbole_poi.models.locus.features.base import FeatureGroup
from recbole_poi.models.locus.features.question import Question
from recbole_poi.models.locus.features.registry import GROUPS
from recbole_poi.models.locus.queries import build_queries
from recbole_poi.models.locus.questions import Kind, ask, extra_shares
from recbole_poi.models.locus.retrieval import fit_weights
from recbole_poi.ops.indexing import count_matrix, spans
from recbole_poi.ops.parallel import parallel_map

_FOLDS = 5
_SEED = 0  # Fixed, so that runs with different seeds share the tables.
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


def fold_of_users(n_users: int) -> np.ndarray:
    """Deal the users into folds."""
    return np.random.default_rng(_SEED).permutation(n_users) % _FOLDS


def fit_tables(city: City, groups: Iterable[str]) -> list[GroupTables]:
    """Return the groups' tables without each fold's users, and last with everyone. Cached."""
    by_fold: list[GroupTables] = [defaultdict(dict) for _ in range(_FOLDS + 1)]
    for name in groups:
        stored = city.data.cached(f"{name}_tables", None, partial(_fit_group, GROUPS[name], city))
        for key, array in stored.items():
            fold, table = key.split("/")
            for tables in by_fold if fold == "all" else [by_fold[int(fold)]]:
                tables[name][table] = array
    return by_fold


def _fit_group(group_class: type[FeatureGroup], city: City) -> Arrays:
    group = group_class(city)
    fold = fold_of_users(city.data.shape[0])
    if group.fits_on_rows():
        masks = {str(number): fold != number for number in range(_FOLDS + 1)}
    else:
        masks = {"all": np.ones(len(fold), dtype=bool)}
    return {
        f"{label}/{table}": array
        for label, users in masks.items()
        for table, array in group.fit(users).items()
    }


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
    tables: list[GroupTables],
    rng: np.random.Generator,
) -> Arrays:
    """Return the fields of `CandidateBatch`, `is_allowed` and `labels`, for lists with a target."""
    city = extractor.city
    fold = fold_of_users(city.data.shape[0])[queries.histories.user]
    blocks = [
        (kind, members[block], rng.spawn(1)[0])
        for kind, asked in _questions(queries, extractor, rng).items()
        for members in (asked[fold[asked] == number] for number in range(_FOLDS))
        for block in extractor.blocks(len(members))
    ]
    n_asked = sum(len(block) for _, block, _ in blocks)

    def extract(work: tuple[Kind, np.ndarray, np.random.Generator]) -> Arrays:
        kind, block, own_rng = work
        histories, hidden_group = queries.histories.take(block), None
        if Question.name in extractor.groups:
            histories, hidden_group = ask(kind, histories, queries.targets[block], city, own_rng)
        candidates, retrieved = extractor.extract(histories, tables[fold[block[0]]], hidden_group)
        labels = queries.are_targets(block, candidates.places) & retrieved.is_allowed
        fields = {**vars(candidates), "is_allowed": retrieved.is_allowed, "labels": labels}
        has_target = labels.any(axis=1)
        return {name: values[has_target] for name, values in fields.items()}

    examples: Arrays = {}
    n_filled = 0
    for fields in parallel_map(extract, blocks):
        for name, values in fields.items():
            if name not in examples:
                examples[name] = np.empty((n_asked, *values.shape[1:]), dtype=values.dtype)
            examples[name][n_filled : n_filled + len(values)] = values
        n_filled += len(fields["labels"])
    if not n_filled:
        raise DataError("Locus has nothing to learn from: users need more training check-ins.")
    return {name: values[:n_filled] for name, values in examples.items()}
