"""Joining a Ray cluster, or starting a private one that stays on loopback."""

import logging
import os
import re
import shutil
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import joblib
import ray
import torch

from recbole_poi.errors import SettingsError, WriteError
from recbole_poi.experiment.tuning.ray_private import confined_ray, environment_set
from recbole_poi.files import writing

_TUNE_ENVIRONMENT = {
    "RAY_AIR_NEW_OUTPUT": "0",  # The new reporter writes to standard output even when silenced.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Finished trials are on disk already.
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # A failed trial reports no score.
}
# Ray puts sockets deep under its temporary folder, and a socket's path has at most 107 bytes.
_LONGEST_TEMPORARY_ROOT = 20
_CONNECT_SECONDS = 5
_MIN_FREE_BYTES = 50 << 20


@contextmanager
def ray_session(address: str | None, *, gpu_id: int | None = None) -> Iterator[Path]:
    """Connect to Ray for the length of a block, and yield a temporary folder for Tune's files.

    A connection that the calling program has opened is used as it is, and left open. A private
    Ray has the GPUs that torch can use or, with `gpu_id`, that one alone.
    """
    root = tempfile.gettempdir()
    if os.name == "posix" and len(root) > _LONGEST_TEMPORARY_ROOT:
        root = "/tmp"
    with ExitStack() as stack:
        with writing(Path(root)):
            if shutil.disk_usage(root).free < _MIN_FREE_BYTES:
                raise WriteError(
                    f"Ray needs room for its files in {root}. Free some, or set TMPDIR."
                )
            scratch = tempfile.TemporaryDirectory("", "ray", root, ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(scratch))
        stack.enter_context(environment_set(_TUNE_ENVIRONMENT))
        if not ray.is_initialized():
            on_termination = signal.getsignal(signal.SIGTERM)
            stack.enter_context(_joined(address) if address else _private(folder, gpu_id))
            if threading.current_thread() is threading.main_thread():  # Ray took this signal.
                signal.signal(signal.SIGTERM, on_termination)
        elif address:
            raise SettingsError("This program is connected to Ray already. Leave out address.")
        yield folder


def check_gpus(options: Mapping[str, Any], fixed: Mapping[str, Any]) -> None:
    """Refuse options for Ray that contradict the settings of the runs."""
    if options["gpus_per_trial"] and fixed.get("use_gpu") is False:
        raise SettingsError(
            "use_gpu is False, but gpus_per_trial asks for a GPU. Keep one of them."
        )
    if options["address"] and fixed.get("gpu_id"):
        raise SettingsError("On a cluster, Ray chooses each trial's GPU. Leave out gpu_id.")


def trial_resources(cpus: int, gpus: float | None) -> dict[str, float]:
    """Return what each trial asks for. Refuse what no node has, on which Ray would wait forever."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if gpus is None:
        gpus = int(any(map(_has_cuda, nodes)))
    if gpus > 1 and gpus != int(gpus):
        raise SettingsError("gpus_per_trial must be a whole number, or below 1.")
    working = [node for node in nodes if node.get("CPU")]
    fits = any(node["CPU"] >= cpus and node.get("GPU", 0) >= gpus for node in working)
    if working and not fits:  # With no worker at all, the cluster is one that scales on demand.
        most = [max(node.get(kind, 0) for node in working) for kind in ("CPU", "GPU")]
        raise SettingsError(
            f"A trial asks for {cpus} CPUs and {gpus:g} GPUs, but no node has more than "
            f"{most[0]:g} and {most[1]:g}. Lower cpus_per_trial or gpus_per_trial."
        )
    return {"cpu": cpus, "gpu": gpus}


def _has_cuda(resources: dict[str, float]) -> bool:
    """Return whether a node has a GPU for training. Ray also counts those of Apple's chips."""
    is_apple = any(re.match(r"accelerator_type:M[1-9](?!\d)", name) for name in resources)
    return bool(resources.get("GPU")) and not is_apple


def _only_gpu(gpu_id: int | None) -> dict[str, str]:
    """Return the environment in which a process sees just that one of this process's GPUs."""
    if gpu_id is None or not torch.cuda.device_count():
        return {}
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return {"CUDA_VISIBLE_DEVICES": visible.split(",")[gpu_id].strip() if visible else str(gpu_id)}


@contextmanager
def _private(folder: Path, gpu_id: int | None) -> Iterator[None]:
    only_gpu = _only_gpu(gpu_id)
    n_gpus = 1 if only_gpu else torch.cuda.device_count()
    # By default, workers are so nice that any other program starves them.
    for_workers = {"RAY_worker_niceness": "0", "RAY_TMPDIR": str(folder), **only_gpu}
    with confined_ray(), ExitStack() as stack:
        stack.callback(ray.shutdown)
        with environment_set(for_workers):
            ray.init(
                "local",
                num_cpus=joblib.cpu_count(),  # Unlike Ray's count, it honours taskset.
                num_gpus=n_gpus,
                include_dashboard=False,
                logging_level=logging.CRITICAL,
                log_to_driver=False,
            )
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    host, _, port = address.rpartition(":")
    if address != "auto" and ("/" in host or not (host and port.isdigit() and int(port) < 2**16)):
        raise SettingsError(
            f"address must be HOST:PORT, as `ray start` prints it, or auto: {address}"
        )
    try:
        if address != "auto":  # Ray itself would retry for many minutes.
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False)
    except (OSError, RuntimeError, ray.exceptions.RayError) as error:
        raise SettingsError(
            f"Cannot join Ray at {address} ({' '.join(str(error).split())}). "
            "Check the address, or leave it out to run on this machine."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()
