"""Starting uvicorn, with one core for each worker."""

import atexit
import gc
import logging
import os
import socket
import sys
from pathlib import Path

import torch
import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from recbole_poi.artifacts.run_folder import read_run
from recbole_poi.errors import SettingsError
from recbole_poi.server.app import make_app
from recbole_poi.server.guard import is_loopback

logger = logging.getLogger(__name__)

TOKEN_VARIABLE = "RECBOLE_POI_TOKEN"
_FOLDER_VARIABLE = "RECBOLE_POI_SERVED_FOLDER"
# While another thread loads a new run, an answer waits this long at each of its many library calls.
_SWITCH_SECONDS = 5e-5


def serve(folder: Path, *, host: str, port: int, token: str | None, workers: int) -> None:
    """Answer requests until the process is told to stop."""
    token = token or os.environ.get(TOKEN_VARIABLE)
    if not (token or is_loopback(host)):
        raise SettingsError(
            f"Answers disclose people's visits, so listening on {host} needs a token. Set "
            f"{TOKEN_VARIABLE}, as to the output of `openssl rand -hex 16`."
        )
    if token and not (token.isascii() and token.isprintable() and " " not in token):
        raise SettingsError("A token has only ASCII letters, digits and punctuation.")
    try:
        socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Change --port or --host."
        ) from None
    if workers > 1:
        read_run(folder)  # Otherwise each worker would fail, and be started again.
    # Workers are new processes, which find these in their environment.
    os.environ.update({_FOLDER_VARIABLE: str(folder.absolute()), TOKEN_VARIABLE: token or ""})
    logger.info("Serving %s at http://%s:%d", folder, f"[{host}]" if ":" in host else host, port)
    uvicorn.run(
        f"{__name__}:worker_app",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        log_level="warning",
        timeout_worker_healthcheck=60,
    )


def worker_app() -> FastAPI:
    """Set a process up, once, and return its application."""
    torch.set_num_threads(1)
    app = make_app(Path(os.environ[_FOLDER_VARIABLE]), os.environ[TOKEN_VARIABLE] or None)
    threadpool_limits(1)
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # Scanning torch's own objects would pause requests for a third of a second.
    atexit.register(gc.unfreeze)  # Otherwise Triton, which torch imports, reports them as leaks.
    return app
