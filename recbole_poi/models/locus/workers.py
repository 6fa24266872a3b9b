"""Running blocks of cases side by side, one thread each."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from typing import TypeVar

import torch
from threadpoolctl import ThreadpoolController

Block = TypeVar("Block")
Done = TypeVar("Done")


def each_block(work: Callable[[Block], Done], blocks: Sequence[Block]) -> Iterator[Done]:
    """Yield each block's result in order, on as many threads as torch is allowed.

    A block's products are tiny, so threads of BLAS or torch inside it would only get in the way.
    """
    pools, threads = _library_pools(), min(torch.get_num_threads(), len(blocks))
    with pools.limit(limits=1, user_api="blas"):
        if threads < 2:
            yield from map(work, blocks)
            return
        with ThreadPoolExecutor(threads, initializer=_keep_to_this_thread) as pool:
            yield from pool.map(work, blocks)


def _keep_to_this_thread() -> None:
    torch.get_num_threads()  # torch sets up a thread at its first use, which would undo the limit.
    _library_pools().limit(limits=1, user_api="openmp")


@cache
def _library_pools() -> ThreadpoolController:
    import_module("scipy.linalg")  # Its BLAS is the one that numba calls.
    return ThreadpoolController()
