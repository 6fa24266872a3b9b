"""Hashes of code, so that stored results are reused or pooled only with the code that made them."""

import copy
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, cached_property, partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_PACKAGE = Path(__file__).parent
# The libraries whose releases can change a result.
LIBRARIES = ("recbole", "torch", "numpy", "scipy", "gensim", "scikit-learn", "vaderSentiment")
_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_BOOKKEEPING = (
    "__doc__",
    "__firstlineno__",
    "__module__",
    "__slotnames__",
    "__static_attributes__",
)
_CONSTANTS = (bool, int, float, complex, str, bytes, type(None))
_scratch: dict[int, Any] = {}


def hash_files(files: list[Path]) -> str:
    """Return a short hash of the content of some files."""
    return hashlib.sha256(b"\0".join(map(Path.read_bytes, files))).hexdigest()[:16]


# Taken on import, so that it describes the code that is running and not a later edit.
_PACKAGE_HASH = hash_files(sorted(_PACKAGE.rglob("*.py")))


def code_hash(code: Any) -> str:
    """Return a short hash of all that a class or a function runs.

    That is this package, the versions of the main libraries and, for a user's own code, its
    bytecode with the constants, functions and classes that it refers to. So an edit elsewhere in
    the user's script or notebook changes nothing.
    """
    walk = _Walk(home=str(getattr(code, "__module__", "")).partition(".")[0])
    parts = [_PACKAGE_HASH, *library_versions().values(), *walk.describe(code)]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def library_versions() -> dict[str, str]:
    """Return the installed version of each of `LIBRARIES`."""
    return {name: version(name) for name in LIBRARIES}


class _Walk:
    """Describes a user's code as text, following its references.

    Attributes:
        home: The top-level package of the code. It is the user's own even if it is installed.
    """

    def __init__(self, home: str) -> None:
        self.home = home
        self._seen: dict[int, Any] = {}

    def describe(self, value: Any) -> Iterator[str]:
        """Yield a value if it is a constant, and otherwise the constants that it is made of."""
        if isinstance(value, _CONSTANTS):
            yield repr(value)
        elif isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
            yield hashlib.sha256(value.tobytes()).hexdigest()
        elif not isinstance(value, type) and hasattr(type(value), "detach_"):  # A tensor.
            yield from self.describe(value.detach().cpu().numpy())
        elif hasattr(type(value), "to_numpy") or hasattr(type(value), "tocsr"):  # pandas, SciPy.
            yield import_module("joblib").hash(copy.deepcopy(value))
        elif isinstance(value, set | frozenset):
            yield from sorted(part for member in value for part in self.describe(member))
        elif isinstance(value, list | tuple):
            for member in value:
                yield from self.describe(member)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            yield from self.describe(self._parts(value))

    def _parts(self, value: Any) -> list[Any]:
        match value:
            case dict():
                return list(value.items())
            case CodeType():
                return [value.co_code, value.co_names, value.co_consts]
            case partial():
                return [value.func, value.args, value.keywords]
            case property():
                return [value.fget]
            case cached_property():
                return [value.func]
            case type() if self._is_users(value.__module__):
                members = [
                    member
                    for member in sorted(vars(value).items())  # Sending it to Ray reorders them.
                    if member[0] not in _BOOKKEEPING and not _is_scratch(member[1])
                ]
                return [value.__bases__, members]
            case FunctionType() if self._is_users(value.__module__):
                enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
                enclosed = [member for member in enclosed if not _is_scratch(member)]
                defaults = [value.__defaults__, value.__kwdefaults__]
                return [value.__code__, defaults, enclosed, self._globals_read(value)]
        if callable(value) or isinstance(value, classmethod):
            return [getattr(value, "__name__", None), getattr(value, "__wrapped__", None)]
        return [type(value), getattr(value, "__dict__", None) if self._is_own(value) else None]

    def _globals_read(self, function: FunctionType) -> list[Any]:
        """Return what a function's names stand for, in its module and in the user's other ones."""
        names = sorted(_names_in(function.__code__))
        imported = [sys.modules[name] for name in names if name in sys.modules]
        found: list[Any] = imported + [function.__globals__.get(name) for name in names]
        modules: list[Any] = []
        for value in found:  # It grows, to follow `package.module.function`.
            is_new_module = isinstance(value, ModuleType) and value not in modules
            if is_new_module and self._is_users(value.__name__):
                modules.append(value)
                found += [vars(value).get(name) for name in names]
        return [v for v in found if not (isinstance(v, ModuleType | None) or _is_scratch(v))]

    def _is_own(self, instance: Any) -> bool:
        return self._is_users(type(instance).__module__)

    def _is_users(self, module_name: str | None) -> bool:
        package = str(module_name).partition(".")[0]
        if package in (_PACKAGE.name, "recbole", *sys.stdlib_module_names):
            return False
        file = getattr(sys.modules.get(package), "__file__", None)
        installed = file is not None and any(map(Path(file).is_relative_to, _INSTALLED))
        return package == self.home or not installed


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _is_scratch(value: Any) -> bool:
    """Return whether a container was once seen empty, so that its content is state and not code."""
    if isinstance(value, list | dict | set) and not value:
        _scratch[id(value)] = value
    return id(value) in _scratch
