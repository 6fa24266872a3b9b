"""Recommending to every user, a few thousand at a time, here or on a Ray cluster."""

import tempfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from recbole_poi.config.request_options import REQUEST
from recbole_poi.ops.indexing import slices
from recbole_poi.serving.recommender import Recommender, load

_ROWS_AT_ONCE = 50_000
_ATTEMPTS = 3


def in_parts(recommender: Recommender, options: dict[str, Any]) -> Iterator[pd.DataFrame]:
    """Yield the answers of `recommend_many` in order, so that memory does not grow with users."""
    for users in _groups(recommender, options):
        yield recommender.recommend_many(users, **options)


def in_parts_on_ray(
    recommender: Recommender, folder: Path, address: str, options: dict[str, Any]
) -> Iterator[pd.DataFrame]:
    """Do the same on each CPU of a cluster. The run folder is sent, so no shared disk is needed."""
    import ray

    from recbole_poi.experiment.tuning.cluster import ray_session

    recommender.recommend_many([], **options)  # A mistake is refused here, in its own words.
    with ray_session(address):
        files = ray.put(
            {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
        )
        n_workers = max(1, int(ray.cluster_resources().get("CPU", 1)))
        groups = _groups(recommender, options, at_least=n_workers)
        remote: Any = ray.remote(num_cpus=1, max_restarts=_ATTEMPTS, max_task_retries=_ATTEMPTS)(
            _Worker
        )
        workers = [remote.remote(files) for _ in groups[:n_workers]]
        pending: deque[Any] = deque()
        for number, users in enumerate(groups):
            pending.append(workers[number % len(workers)].recommend.remote(users, options))
            if len(pending) > 2 * len(workers):
                yield ray.get(pending.popleft())
        yield from map(ray.get, pending)


class _Worker:
    def __init__(self, files: dict[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            self._recommender = load(folder)

    def recommend(self, users: list[str], options: dict[str, Any]) -> pd.DataFrame:
        return self._recommender.recommend_many(users, **options)


def _groups(
    recommender: Recommender, options: dict[str, Any], at_least: int = 1
) -> list[list[str]]:
    users = recommender.users
    size = min(
        _ROWS_AT_ONCE // REQUEST.parse("top", options.get("top", 10)), -(-len(users) // at_least)
    )
    return [users[part] for part in slices(len(users), size)]
