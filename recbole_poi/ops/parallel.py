"""Running blocks of work side by side, one thread each."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module

import torch
from threadpoolctl import ThreadpoolController

_LIMITING = threading.Lock()


def parallel_map[Block, Done](
    work: Callable[[Block], Done], blocks: Sequence[Block]
) -> Iterator[Done]:
    """Yield each block's result in order, on as many threads as torch is allowed.

    A block's products are tiny, so threads of BLAS or torch inside it would only get in the way.
    """
    if torch.get_num_threads() == 1:  # The program has chosen its threads itself.
        yield from map(work, blocks)
        return
    threads = min(torch.get_num_threads(), len(blocks))
    with _one_blas_thread():
        if threads < 2:
            yield from map(work, blocks)
            return
        with ThreadPoolExecutor(threads, initializer=_keep_to_this_thread) as pool:
            yield from pool.map(work, blocks)


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread for the length of a block.

    The limit is process-wide, so only the first of several callers sets it and lifts it.
    """
    if not _LIMITING.acquire(blocking=False):
        yield
        return
    try:
        with _library_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _LIMITING.release()


def _keep_to_this_thread() -> None:
    torch.get_num_threads()  # torch sets up a thread at its first use, which would undo the limit.
    _library_pools().limit(limits=1, user_api="openmp")


@cache
def _library_pools() -> ThreadpoolController:
    import_module("scipy.linalg")  # Its BLAS is the one that numba calls.
    return ThreadpoolController()
