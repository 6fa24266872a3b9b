"""Scoring every place for some histories. Evaluation and serving both come through here."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from recbole_poi.data.visits import Histories
from recbole_poi.errors import ModelError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import Query, make_query, with_places
from recbole_poi.ops.indexing import slices
from recbole_poi.ops.shortlists import Shortlists

_PAIRS_PER_PREDICT = 4096
# On a CPU, scores and a sequence's activations are fastest while they fit in cache.
_SCORES_PER_THREAD, _MIN_CASES, _MAX_PADDED_ON_CPU = 1 << 19, 64, 256
_MAX_SEQUENCES = 2048
_MAX_SCORES = 4_000_000


def evaluation_batches(
    dataset: PlaceDataset, histories: Histories, *, dense: bool = True
) -> list[np.ndarray]:
    """Return the cases of each batch. Those of one user must be together, and in order.

    A user's later history holds the answer to an earlier case. So a plug-in is given every user's
    first case, then every user's second, and so on, and never two of one user at once.
    """
    cases = np.arange(len(histories))
    rounds = [cases]
    if dataset.config.is_plugin:
        turn = cases - np.searchsorted(histories.user, histories.user)
        rounds = np.split(np.argsort(turn, kind="stable"), np.cumsum(np.bincount(turn))[:-1])
    return [
        some[batch] for some in rounds for batch in case_batches(dataset, len(some), dense=dense)
    ]


def case_batches(dataset: PlaceDataset, n_cases: int, *, dense: bool = True) -> list[slice]:
    """Cut cases into batches whose scores fit in `eval_batch_size`."""
    if not dense:
        return slices(n_cases, min(dataset.config["eval_batch_size"], _MAX_SEQUENCES))
    size, device = dataset.config["eval_batch_size"] // dataset.item_num, dataset.config["device"]
    if dataset.config.model_class.sequential:  # RecBole then counts sequences.
        padded_on_cpu = device.type == "cpu" and not dataset.config.model_class.causal
        most = min(
            _MAX_PADDED_ON_CPU if padded_on_cpu else _MAX_SEQUENCES, _MAX_SCORES // dataset.item_num
        )
        size = min(dataset.config["eval_batch_size"], most)
    elif device.type == "cpu":
        fitting = _SCORES_PER_THREAD * torch.get_num_threads() // dataset.item_num
        size = min(size, max(fitting, _MIN_CASES))
    return slices(n_cases, size)


@torch.no_grad()
def score_places(
    model: Any, dataset: PlaceDataset, histories: Histories, masked: sp.csr_array | None = None
) -> np.ndarray:
    """Return `[histories, places]` scores, with minus infinity where a place may not rank."""
    n_cases = len(histories)
    if (
        n_cases == 1
        and dataset.config.model_class.sequential
        and not dataset.config.model_class.causal
    ):
        histories = histories.take(np.zeros(2, dtype=np.int64))  # Some squeeze a batch of one.
    query = make_query(dataset, histories)
    if dataset.config["transform"] == "inverse_itemseq":
        query = dataset.transform(dataset, query)
    query = query.to(dataset.config["device"])
    try:
        raw = model.full_sort_predict(query)
    except NotImplementedError:
        raw = _predict_every_pair(model, query, dataset.item_num)

    raw = raw.reshape(len(histories), dataset.item_num)[:n_cases]
    # A copy, since a model may hand out a tensor of its own, which masking would change.
    raw = raw.to("cpu", torch.float64 if raw.dtype == torch.float64 else torch.float32, copy=True)
    if not raw.sum().isfinite():
        if raw[:, 1:].isnan().any():
            raise _nan_error(dataset)
        raw = raw.clamp(torch.finfo(raw.dtype).min, torch.finfo(raw.dtype).max)
    scores = raw.contiguous().numpy()
    scores[:, 0] = -np.inf
    if masked is not None:
        scores[masked.nonzero()] = -np.inf
    if histories.allowed is not None:
        scores[~histories.allowed[:n_cases]] = -np.inf
    return scores


@torch.no_grad()
def shortlist_places(model: Any, dataset: PlaceDataset, histories: Histories) -> Shortlists:
    """Return the shortlists of a model that gives them, for histories with no filter."""
    shortlists = model.score_shortlists(make_query(dataset, histories).histories)
    if np.isnan(shortlists.scores).any():
        raise _nan_error(dataset)
    return shortlists


def _nan_error(dataset: PlaceDataset) -> ModelError:
    return ModelError(f"{dataset.config['model']} gave a NaN score. Try a lower learning_rate.")


def _predict_every_pair(model: Any, query: Query, n_places: int) -> torch.Tensor:
    """Score the allowed places with `predict`, for a model that has no `full_sort_predict`."""
    allowed, n_cells = query.histories.allowed, len(query.histories) * n_places
    pairs = np.arange(n_cells) if allowed is None else np.flatnonzero(allowed)
    pairs = np.r_[0, 0, pairs]  # Some models squeeze a batch of one.
    query.histories = replace(query.histories, allowed=None)  # It would be copied for each pair.
    scores = torch.zeros(n_cells)
    for block in np.array_split(pairs, -(-len(pairs) // _PAIRS_PER_PREDICT)):
        scores[block] = (
            model.predict(with_places(query, *np.divmod(block, n_places))).reshape(-1).float().cpu()
        )
    return scores
