"""One epoch of training batches for each kind of model, cut straight from arrays."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import torch
from recbole.data.interaction import Interaction
from recbole.utils import InputType

from recbole_poi.data.cases import histories_before
from recbole_poi.data.columns import PLACE, USER
from recbole_poi.data.visits import Histories
from recbole_poi.errors import DataError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.host.queries import NEGATIVE, make_query
from recbole_poi.host.traits import PlaceModel
from recbole_poi.ops.sampling import draw_unvisited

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
        return _windows(dataset, rng) if model.causal else _prefixes(dataset, rng)
    return _pairs(dataset, rng)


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
        batch = dataset.transform(dataset, batch)
        if dataset.config["MODEL_INPUT_TYPE"] is not None:
            batch = _with_negatives(dataset, batch, _other_places(dataset, visits.place[rows], rng))
        yield batch


def _windows(dataset: PlaceDataset, rng: np.random.Generator) -> Iterator[Interaction]:
    """Yield windows that together make every check-in but a user's first a target once.

    `item_id` holds the target of each real position, row by row, and `neg_item_id` is
    `[sample_num, targets]`. The cuts move each epoch, so a target is seen with many lengths of
    history.
    """
    visits, width = dataset.training.visits, dataset.config["MAX_ITEM_LIST_LENGTH"]
    position = np.arange(len(visits)) - visits.first_row
    n_inputs = np.bincount(visits.user, minlength=dataset.user_num) - 1
    shift = np.where(n_inputs > width, rng.integers(width, size=len(n_inputs)), 0)[visits.user]
    remaining = n_inputs[visits.user] - position
    start = np.flatnonzero((remaining > 0) & ((position == 0) | ((position + shift) % width == 0)))
    start = rng.permutation(start)
    lengths = np.minimum(width - (position + shift)[start] % width, remaining[start])

    size = dataset.config["train_batch_size"]
    order = np.lexsort((lengths, lengths.cumsum() // (size * _BATCHES_PER_POOL)))
    start, stop = start[order], (start + lengths)[order]
    reveal = dataset.config["query_time"] == "target"
    times = visits.clocks()[0][stop] if reveal else None
    windows = Histories(visits, visits.user[start], start, stop, times)
    cuts = np.flatnonzero(np.diff((stop - start).cumsum() // size)) + 1
    groups = np.split(np.arange(len(start)), cuts)
    for group in rng.permutation(len(groups)):
        chosen = windows.take(groups[group])
        batch = make_query(dataset, chosen)
        targets = visits.place[chosen.rows()[1] + 1]
        batch[PLACE] = torch.from_numpy(targets)
        if dataset.config["MODEL_INPUT_TYPE"] is not None:
            batch[NEGATIVE] = torch.from_numpy(_other_places(dataset, targets, rng))
        yield batch
