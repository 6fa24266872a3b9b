"""One epoch of training batches for each kind of model, cut straight from arrays."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch
from recbole.data.interaction import Interaction
from recbole.utils import InputType

from recbole_poi.data import columns as col
from recbole_poi.data.cases import histories_before
from recbole_poi.data.columns import PLACE, USER
from recbole_poi.data.visits import Histories
from recbole_poi.errors import DataError
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import HAS_TARGET, LENGTHS, NEGATIVE, PLACES, hour_tokens, make_query
from recbole_poi.host.traits import PlaceModel
from recbole_poi.ops.indexing import spans
from recbole_poi.ops.sampling import draw_unvisited

PREFIXES = "prefixes"
_LABEL = "label"
# Windows are sorted by length within pools of this many batches: little padding, still shuffled.
_BATCHES_PER_POOL = 8


def epoch_batches(
    model: PlaceModel, dataset: PlaceDataset, rng: np.random.Generator
) -> Iterator[Interaction]:
    """Return one epoch of the batches that a model trains on."""
    if (own_batches := model.batches(dataset, rng)) is not None:
        return own_batches
    if model.trains_on_users:
        users = rng.permutation(dataset.user_num)
        return in_batches({USER: users}, dataset.config["train_batch_size"])
    if model.sequential:
        if not (np.diff(dataset.training.visits.user) == 0).any():
            raise DataError("No user has two training check-ins, so there is no sequence to learn.")
        if sequence_batches(dataset.config) == PREFIXES:
            return _prefixes(dataset, rng)
        return _windows(dataset, rng)
    return _pairs(dataset, rng)


def sequence_batches(config: PlaceConfig) -> str | None:
    """Return how a model's sequences are cut for training, or None if that is its own affair."""
    model = config.model_class
    if not model.sequential or model.closed_form or model.batches is not PlaceModel.batches:
        return None
    return config["sequence_batches"] or PREFIXES


def graph_batches(dataset: PlaceDataset, rng: np.random.Generator) -> Iterator[Interaction]:
    """Return one epoch of the graph's edges, each with a tail that its head does not have."""
    graph = dataset.graph
    order = rng.permutation(len(graph.head))
    edges = {
        col.HEAD: graph.head[order],
        col.RELATION: graph.relation[order],
        col.TAIL: graph.tail[order],
        "neg_tail_id": draw_unvisited(graph.adjacency(), graph.head[order], rng),
    }
    return in_batches(edges, dataset.config["train_batch_size"])


def in_batches(fields: dict[str, np.ndarray], size: int) -> Iterator[Interaction]:
    """Cut arrays of one length into batches."""
    pieces = [torch.from_numpy(values).split(size) for values in fields.values()]
    for batch in zip(*pieces, strict=True):
        yield Interaction(dict(zip(fields, batch, strict=True)))


def require_negatives(found: np.ndarray) -> None:
    """Raise UserError if no training example has a negative."""
    if not found.any():
        raise DataError("Users have visited every place, so there is none to rank lower.")


def _negatives(
    dataset: PlaceDataset, avoid: sp.csr_array, rows: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return `[sample_num, rows]` places outside the given rows of `avoid`."""
    args, weights = dataset.config["train_neg_sample_args"], None
    if args["distribution"] == "popularity":
        visitors = dataset.training.visited.sum(axis=0, dtype=np.float64)
        weights = np.where(visitors > 0, np.maximum(visitors, 1) ** args["alpha"], 0)
    drawn = draw_unvisited(avoid, np.tile(rows, args["sample_num"]), rng, weights=weights)
    return drawn.reshape(args["sample_num"], -1)


def _other_places(
    dataset: PlaceDataset, targets: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw negatives for a sequence. A visited place can be next, so only the target is avoided."""
    return _negatives(dataset, sp.eye_array(dataset.item_num, format="csr"), targets, rng)


def _with_negatives(dataset: PlaceDataset, batch: Interaction, drawn: np.ndarray) -> Interaction:
    """Lay out a batch as RecBole does: repeated once for each negative."""
    negatives = torch.from_numpy(drawn.flatten())
    if dataset.config["MODEL_INPUT_TYPE"] == InputType.POINTWISE:
        size, batch = len(batch), batch.repeat(1 + len(drawn))
        batch[PLACE][size:] = negatives
        batch[_LABEL] = (torch.arange(len(batch)) < size).float()
    else:
        batch = batch.repeat(len(drawn)) if len(drawn) > 1 else batch
        batch[NEGATIVE] = negatives
    return batch


def _positives_per_batch(dataset: PlaceDataset) -> int:
    config = dataset.config
    if config["MODEL_INPUT_TYPE"] is None:
        return config["train_batch_size"]
    copies = config["train_neg_sample_args"]["sample_num"]
    if config["MODEL_INPUT_TYPE"] == InputType.POINTWISE:
        copies += 1
    return max(1, config["train_batch_size"] // copies)


def _pairs(dataset: PlaceDataset, rng: np.random.Generator) -> Iterator[Interaction]:
    pairs, size = dataset.inter_feat.numpy(), _positives_per_batch(dataset)
    if dataset.gives_hour:  # Each visit has an hour of its own.
        visits = dataset.training.visits
        hours = hour_tokens(visits.clocks()[1])
        pairs = {USER: visits.user, PLACE: visits.place, col.LOCAL_HOUR: hours}
    drawn = _negatives(dataset, dataset.training.visited, pairs[USER], rng)
    usable = drawn.min(axis=0) > 0
    require_negatives(usable)
    order = rng.permutation(np.flatnonzero(usable))
    drawn = drawn[:, order]
    for number, batch in enumerate(in_batches({k: v[order] for k, v in pairs.items()}, size)):
        yield _with_negatives(dataset, batch, drawn[:, number * size : (number + 1) * size])


def _prefixes(dataset: PlaceDataset, rng: np.random.Generator) -> Iterator[Interaction]:
    """Yield each check-in with the ones before it, for models that give only a last state."""
    visits, size = dataset.training.visits, _positives_per_batch(dataset)
    reveal = dataset.config["query_time"] == "target"
    targets = rng.permutation(np.flatnonzero(visits.first_row < np.arange(len(visits))))
    # Even sizes: several of RecBole's models squeeze away a batch of one.
    for rows in np.array_split(targets, -(-len(targets) // size)):
        batch = make_query(dataset, histories_before(visits, rows, reveal_time=reveal))
        batch[PLACE] = torch.from_numpy(visits.place[rows])
        if dataset.config.model_class.causal:
            _learn_from_last(batch, np.ones(len(rows), dtype=np.int64))
        batch = dataset.transform(dataset, batch)
        if dataset.config["MODEL_INPUT_TYPE"] is not None:
            batch = _with_negatives(dataset, batch, _other_places(dataset, visits.place[rows], rng))
        yield batch


def _windows(dataset: PlaceDataset, rng: np.random.Generator) -> Iterator[Interaction]:
    """Yield windows that together make every check-in but a user's first a target once.

    `item_id` holds the target of each position in `has_target_list`, row by row, and
    `neg_item_id` is `[sample_num, targets]`.
    """
    visits = dataset.training.visits
    width = dataset.config["MAX_ITEM_LIST_LENGTH"]
    overlap = min(width - 1, round(width * dataset.config.model_class.window_overlap))
    start, first, stop = _cut_windows(dataset, width, overlap, rng)
    size = dataset.config["train_batch_size"]
    order = np.lexsort((stop - start, (stop - first).cumsum() // (size * _BATCHES_PER_POOL)))
    start, first, stop = start[order], first[order], stop[order]
    reveal = dataset.config["query_time"] == "target"
    times = visits.clocks()[0][stop] if reveal else None
    windows = Histories(visits, visits.user[start], start, stop, times)
    cuts = np.flatnonzero(np.diff((stop - first).cumsum() // size)) + 1
    groups = np.split(np.arange(len(start)), cuts)
    for number in rng.permutation(len(groups)):
        chosen = groups[number]
        batch = make_query(dataset, windows.take(chosen))
        _learn_from_last(batch, (stop - first)[chosen])
        targets = visits.place[spans(first[chosen], stop[chosen])[1] + 1]
        batch[PLACE] = torch.from_numpy(targets)
        if dataset.config["MODEL_INPUT_TYPE"] is not None:
            batch[NEGATIVE] = torch.from_numpy(_other_places(dataset, targets, rng))
        yield batch


def _cut_windows(
    dataset: PlaceDataset, width: int, overlap: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return, in random order, each window's first row, its first row with a target, and its end.

    The cuts move each epoch, so a target is seen with many lengths of history.
    """
    visits, stride = dataset.training.visits, width - overlap
    position = np.arange(len(visits)) - visits.first_row
    n_inputs = np.bincount(visits.user, minlength=dataset.user_num) - 1
    shift = np.where(n_inputs > width, rng.integers(stride, size=len(n_inputs)), 0)[visits.user]
    has_next = position < n_inputs[visits.user]
    is_cut = (position > overlap) & ((position + shift - overlap) % stride == 0)
    if dataset.config.model_class.trains_on_trajectories:
        is_cut = (np.arange(len(visits)) - visits.trajectory_start) % width == 0
    first = np.flatnonzero(has_next & ((position == 0) | is_cut))
    last_row = visits.first_row[first] + n_inputs[visits.user[first]]
    stop = np.minimum(np.r_[first[1:], len(visits)], last_row)
    start = np.maximum(stop - width, visits.first_row[first]) if overlap else first
    order = rng.permutation(len(first))
    return start[order], first[order], stop[order]


def _learn_from_last(batch: Interaction, counts: np.ndarray) -> None:
    """Mark the last real positions of each sequence as those that have a target."""
    from_end = batch[LENGTHS][:, None] - torch.arange(batch[PLACES].shape[1])
    batch[HAS_TARGET] = (from_end > 0) & (from_end <= torch.from_numpy(counts)[:, None])
