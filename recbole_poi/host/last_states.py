"""The last state of each history, for a causal model, with each window encoded once."""

from collections.abc import Callable

import torch

from recbole_poi.data.columns import USER
from recbole_poi.host.queries import LENGTHS, PLACES, Query

# Activations are fastest while they fit in a CPU's cache.
_POSITIONS_PER_GROUP = {"cpu": 1 << 12, "cuda": 1 << 20}


def last_states(encode: Callable[[Query], torch.Tensor], query: Query) -> torch.Tensor:
    """Return `[cases, d]`: each case's state at its last real position.

    A history that the next one continues is read off the longer one. The rest are encoded in
    groups of similar length, so that little is padding.
    """
    lengths = query[LENGTHS]
    if len(lengths) == 1:
        return encode(query)[:, lengths[0] - 1]
    is_encoded = ~_continued(query)
    encoded = is_encoded.nonzero()[:, 0]
    source = is_encoded.cumsum(0) - is_encoded.long()  # For each case, an index into `encoded`.
    widths, order = lengths[encoded].sort(descending=True, stable=True)
    source = order.argsort()[source]
    cases, states, start = [], [], 0
    while start < len(order):
        width = int(widths[start])
        stop = start + max(1, _POSITIONS_PER_GROUP[lengths.device.type] // width)
        group = encode(_cut(query, encoded[order[start:stop]], width))
        cases.append(((source >= start) & (source < stop)).nonzero()[:, 0])
        states.append(group[source[cases[-1]] - start, lengths[cases[-1]] - 1])
        start = stop
    return torch.cat(states)[torch.cat(cases).argsort()]


def _continued(query: Query) -> torch.Tensor:
    """Mark the cases whose every input the next case repeats."""
    users, padding = query[USER], query[PLACES][:-1] == 0
    same = users[:-1] == users[1:]
    for values in query.interaction.values():
        if values.dim() == 2:
            same &= ((values[:-1] == values[1:]) | padding).all(dim=1)
    return torch.cat([same, same.new_zeros(1)])


def _cut(query: Query, cases: torch.Tensor, width: int) -> Query:
    fields = query.interaction.items()
    kept = {name: v[cases, :width] if v.dim() == 2 else v[cases] for name, v in fields}
    return Query(kept, query.histories.take(cases.cpu().numpy()))
