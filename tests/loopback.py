"""Running a command where it can reach nothing but loopback."""

import os
import subprocess
from functools import cache

import pytest


@cache
def _prefix():
    unshare = ["unshare", "-n"] if os.geteuid() == 0 else ["unshare", "-rn"]
    prefix = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    try:
        tried = subprocess.run([*prefix, "true"], capture_output=True, text=True)
    except OSError as error:
        return None, str(error)
    return (None, tried.stderr.strip()) if tried.returncode else (prefix, "")


def isolated(*command):
    """The command, in a network namespace of its own. Skips the test if none can be made."""
    prefix, reason = _prefix() if os.name == "posix" else (None, "not Linux")
    if prefix is None:
        pytest.skip(f"cannot make a loopback-only network namespace: {reason}")
    return [*prefix, *map(str, command)]
