"""Compiling numerical loops with numba, into a cache that follows the code."""

import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from recbole_poi.code_hash import hash_files

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(r"^from recbole_poi\.([\w.]+) import", re.MULTILINE)
_CONFIG: Any = numba.config
_MIN_FREE_BYTES = 20 << 20


def jit(function: Callable[..., Any]) -> Any:
    """Compile a function at its first call. It may assume finite numbers, and releases the GIL."""
    return _compiled(function, fastmath=True)


def exact_jit(function: Callable[..., Any]) -> Any:
    """Compile a function as `jit` does, but with exact arithmetic on infinity and NaN."""
    return _compiled(function, fastmath=False)


def _compiled(function: Callable[..., Any], *, fastmath: bool) -> Any:
    """Compile into a cache folder that is named after all the code that the function can call.

    numba itself notices an edit to the function's own file only. Where the folder cannot be
    written, each process compiles afresh.
    """
    options: dict[str, Any] = {"nogil": True, "fastmath": fastmath, "error_model": "numpy"}
    usual_folder = _CONFIG.CACHE_DIR
    root = Path(usual_folder or _PACKAGE / "__pycache__")
    _CONFIG.CACHE_DIR = str(root / f"numba-{_hash_with_imports(function.__code__.co_filename)}")
    try:
        with suppress(RuntimeError, OSError):
            if shutil.disk_usage(usual_folder or _PACKAGE).free > _MIN_FREE_BYTES:
                return numba.njit(cache=True, **options)(function)
        return numba.njit(**options)(function)
    finally:
        _CONFIG.CACHE_DIR = usual_folder


@cache
def _hash_with_imports(file_name: str) -> str:
    """Hash a file with those of this package that it imports, directly or through others."""
    files = [Path(file_name)]
    for file in files:  # The list grows as imports are found.
        for module in _IMPORT.findall(file.read_text("utf-8")):
            imported = _PACKAGE.joinpath(*module.split(".")).with_suffix(".py")
            if imported.is_file() and imported not in files:
                files.append(imported)
    return hash_files(files)
