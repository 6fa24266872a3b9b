"""All that we use of Ray's private names: what keeps a local Ray to itself.

Ray has no public way to do these things. If a release moves a name, no Ray is started.
"""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import ray

from recbole_poi.errors import SettingsError

_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this makes it listen on loopback.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",  # Other users of this machine can reach loopback too.
}


@contextmanager
def confined_ray() -> Iterator[None]:
    """Make a Ray that is started in this block stay on loopback, and require a fresh token."""
    with ExitStack() as stack:
        try:
            from ray._private import ray_constants
            from ray._private.authentication_test_utils import reset_auth_token_state
            from ray._private.node import Node

            # Ray read its environment when it was imported.
            stack.enter_context(_attribute_set(ray_constants, "ENABLE_RAY_CLUSTER", False))
            # Even with the dashboard and statistics off, this server asks the cloud metadata
            # addresses which provider it is on. Tune has no need of it.
            stack.enter_context(_attribute_set(Node, "start_api_server", lambda *_, **__: None))
        except (ImportError, AttributeError) as error:
            raise SettingsError(
                f"Ray {ray.__version__} cannot be kept to this machine ({error}), so it was not "
                "started. Install ray==2.61.0, or start Ray yourself and give --address."
            ) from None
        stack.callback(reset_auth_token_state)
        stack.enter_context(environment_set(_ENVIRONMENT | {"RAY_AUTH_TOKEN": secrets.token_hex()}))
        reset_auth_token_state()
        yield


@contextmanager
def environment_set(variables: Mapping[str, str]) -> Iterator[None]:
    """Set environment variables for the length of a block."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def _attribute_set(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
