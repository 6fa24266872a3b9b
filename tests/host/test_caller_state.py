"""Loading and scoring leave the calling program's threads and GPU state as they were."""

from unittest import mock

import torch
from threadpoolctl import threadpool_info, threadpool_limits

import recbole_poi
from recbole_poi.ops.parallel import parallel_map


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_overlapping_callers_give_back_the_blas_threads(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    list(parallel_map(str, [0]))  # This loads every BLAS.
    with threadpool_limits(2, "blas"):
        first, second = parallel_map(str, [1]), parallel_map(str, [2])
        assert [next(first), next(second)] == ["1", "2"]
        assert blas_threads() == {1}
        assert [*first, *second] == []
        assert blas_threads() == {2}


def test_loading_leaves_the_gpu_generators_and_cudnn_alone(run, monkeypatch):
    folder, reseed = run("Pop").output, mock.Mock()
    monkeypatch.setattr(torch.cuda, "manual_seed_all", reseed)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    recbole_poi.load(folder)
    assert torch.backends.cudnn.benchmark
    reseed.assert_not_called()
