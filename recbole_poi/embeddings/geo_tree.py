"""POI2Vec's tree: the map halved into regions, with a Huffman tree of places under each."""

import heapq
import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

Step = tuple[int, int]  # An inner node, and +1 or -1 for the branch taken at it.
_MAX_REGIONS = 4


@dataclass(frozen=True)
class Tree:
    """Each place's paths from the root, as `[places, 4, depth]` arrays padded with zeros.

    Attributes:
        nodes: The inner nodes passed, numbered from 1.
        signs: The branch taken at each.
        weights: `[places, 4]`, the share of the place's square in each path's region.
    """

    nodes: np.ndarray
    signs: np.ndarray
    weights: np.ndarray


def build_tree(coordinates: np.ndarray, frequencies: np.ndarray, side: float) -> Tree:
    """Build the tree for places that each cover a square of `side` degrees.

    Regions are halved, across their longer side, until no side is above twice the square's, so a
    square touches at most four. Places with no coordinates share one region beside the map.
    """
    located = np.isfinite(coordinates).all(axis=1)
    numbers = itertools.count(1)
    regions: list[tuple[list[Step], np.ndarray, np.ndarray]] = []

    def halve(low: np.ndarray, high: np.ndarray, places: np.ndarray, path: list[Step]) -> None:
        centres = coordinates[places]
        overlap = np.minimum(centres + side / 2, high) - np.maximum(centres - side / 2, low)
        shares = (overlap.clip(min=0) / side).prod(axis=1)
        places, shares = places[shares > 1e-6], shares[shares > 1e-6]
        axis = np.argmax(high - low)
        if len(places) and (high - low)[axis] > 2 * side:
            node, middle = next(numbers), np.where(np.arange(2) == axis, (low + high) / 2, np.nan)
            halve(low, np.fmin(high, middle), places, [*path, (node, 1)])
            halve(np.fmax(low, middle), high, places, [*path, (node, -1)])
        elif len(places):
            regions.append((path, places, shares))

    root, known = next(numbers), coordinates[located]
    low, high = known.min(axis=0) - side / 2, known.max(axis=0) + side / 2
    halve(low, high, np.flatnonzero(located), [(root, 1)])
    regions.append(([(root, -1)], np.flatnonzero(~located), np.ones((~located).sum())))

    paths: dict[int, list[tuple[float, list[Step]]]] = defaultdict(list)
    for path, places, shares in regions:
        codes = _huffman(frequencies[places], numbers)
        for place, share, code in zip(places, shares, codes, strict=True):
            paths[place].append((share, path + code))
    return _as_arrays(paths, len(coordinates))


def _huffman(frequencies: np.ndarray, numbers: itertools.count[int]) -> list[list[Step]]:
    codes: list[list[Step]] = [[] for _ in frequencies]
    heap = [(float(count) + 1, leaf, [leaf]) for leaf, count in enumerate(frequencies)]
    heapq.heapify(heap)
    while len(heap) > 1:
        node, left, right = next(numbers), heapq.heappop(heap), heapq.heappop(heap)
        for sign, (_, _, leaves) in ((1, left), (-1, right)):
            for leaf in leaves:
                codes[leaf].insert(0, (node, sign))
        heapq.heappush(heap, (left[0] + right[0], left[1], left[2] + right[2]))
    return codes


def _as_arrays(paths: dict[int, list[tuple[float, list[Step]]]], n_places: int) -> Tree:
    depth = max(len(path) for own in paths.values() for _, path in own)
    steps = np.zeros((n_places, _MAX_REGIONS, depth, 2), dtype=np.int32)
    weights = np.zeros((n_places, _MAX_REGIONS), dtype=np.float32)
    for place, own in paths.items():
        for slot, (share, path) in enumerate(own):
            weights[place, slot], steps[place, slot, : len(path)] = share, path
    return Tree(steps[..., 0], steps[..., 1], weights)
