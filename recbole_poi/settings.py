"""Typed settings, declared in YAML files and given as flags, files or Python values.

A declaration is RecBole's `name: default  # (type) meaning`, where the type may be followed by
`in [low, high)` or `in {one, other}`. No value is ever evaluated as code.
"""

import math
import numbers
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from recbole_poi.errors import UserError

_DECLARATION = re.compile(
    r"^(?P<name>[\w-]+):[^#\n]*# *\((?P<kind>[^)]*)\)(?: in (?P<range>[\[({].*?[\])}]))? *(?P<meaning>.*)$",  # noqa: E501
    re.MULTILINE,
)
_INTERVAL = re.compile(r"([\[(])([^,]+),([^,]+)([\])])")
_KINDS = ("int", "float", "bool", "str", "dict", "list of int", "list of float", "list of str")
_WORDS = {"true": True, "false": False, "none": None, "null": None, "~": None}
_WANTED = {"int": "a whole number", "float": "a number", "bool": "True or False", "str": "text"}
_WANTED |= {"dict": "a mapping, such as {key: value}"}


@dataclass(frozen=True)
class Setting:
    """One setting. `kind` is None where nothing says what it holds."""

    name: str
    default: Any
    kind: str | None
    range: str | None = None
    meaning: str = ""

    @classmethod
    def like(cls, name: str, default: Any) -> "Setting":
        """Declare a setting whose type is that of its default."""
        kind = type(default).__name__
        if isinstance(default, list) and default:
            kind = f"list of {type(default[0]).__name__}"
        return cls(name, default, kind if kind in _KINDS else None)

    def parse(self, value: Any) -> Any:
        """Return a given value as this setting's type, or raise UserError."""
        if self.default is None and (value is None or value in ("~", "None", "null")):
            return None
        try:
            parsed = _convert(value, self.kind)
        except (ValueError, TypeError, OverflowError, yaml.YAMLError):
            wanted = _WANTED.get(str(self.kind), f"a {self.kind or 'plain value'}")
            raise UserError(f"{self.name} must be {wanted}, not {value!r}.") from None
        if isinstance(parsed, list):
            return [self._within_range(element) for element in parsed]
        return self._within_range(parsed)

    def _within_range(self, value: Any) -> Any:
        if self.range is None:
            return value
        if self.range.startswith("{"):
            for choice in self.range[1:-1].split(", "):
                if choice.lower() == str(value).lower():
                    return choice
        elif in_interval(value, self.range):
            return value
        raise UserError(f"{self.name} must be in {self.range}, not {value!r}. {self.meaning}")


def read_yaml(file: str | Path) -> dict[str, Any]:
    """Read a mapping with every scalar left as text, since only a setting knows its type."""
    try:
        with Path(file).open("rb") as stream:
            content = yaml.load(stream, yaml.BaseLoader) or {}
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace(f'in "{Path(file)}",', "at").split())
        raise UserError(
            f"{file} is not valid YAML: {cause}. Write `name: value` lines in UTF-8, with plain "
            "spaces, not tabs or no-break spaces."
        ) from None
    if not isinstance(content, dict):
        raise UserError(f"{file} must hold `name: value` lines.")
    return content


def read_declarations(file: Path) -> dict[str, Setting]:
    """Read the settings that one of our files, or one of RecBole's, declares."""
    comments = {line["name"]: line for line in _DECLARATION.finditer(file.read_text("utf-8"))}
    settings = {}
    for name, text in read_yaml(file).items():
        default, comment = infer(text), comments.get(name)
        if comment and comment["kind"] == "str" and isinstance(text, str) and text not in ("", "~"):
            default = text
        settings[name] = Setting.like(name, default)
        if comment:
            kind = settings[name].kind
            # Some of RecBole's comments name a type that their own default does not have.
            if comment["kind"] in _KINDS and (default is None or _fits(default, comment["kind"])):
                kind = comment["kind"]
            settings[name] = Setting(name, default, kind, comment["range"], comment["meaning"])
    return settings


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Lay mappings over one another. Mappings directly inside them merge too."""
    result: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            below = result.get(name)
            if isinstance(below, Mapping) and isinstance(value, str) and value.startswith("{"):
                value = Setting(name, None, "dict").parse(value)
            both = isinstance(below, Mapping) and isinstance(value, Mapping)
            result[name] = {**below, **value} if both else value  # type: ignore[dict-item]
    return result


def infer(value: Any) -> Any:
    """Read text as the number, truth value or null that it spells, inside containers too."""
    if isinstance(value, Mapping):
        return {key: infer(element) for key, element in value.items()}
    if isinstance(value, list | tuple):
        return [infer(element) for element in value]
    if not isinstance(value, str):
        return value.item() if hasattr(value, "item") else value  # NumPy scalars.
    for number in (int, float):
        try:
            return number(value)
        except ValueError:
            continue
    return _WORDS.get(value.lower(), value or None)


def parse_interval(text: str) -> tuple[float, float]:
    """Return the closed ends of an interval such as `[5,inf)`, or raise ValueError."""
    match = _INTERVAL.fullmatch(text.strip())
    if not match:
        raise ValueError(text)
    low, high = float(match[2]), float(match[3])
    low = low if match[1] == "[" else math.nextafter(low, math.inf)
    return low, high if match[4] == "]" else math.nextafter(high, -math.inf)


def in_interval(value: float, interval: str) -> bool:
    """Return whether a number lies in an interval such as `(0, 1]`."""
    low, high = parse_interval(interval)
    return low <= value <= high


def _fits(value: Any, kind: str) -> bool:
    try:
        return _convert(value, kind) == value
    except (ValueError, TypeError):
        return False


def _convert(value: Any, kind: str | None) -> Any:
    if kind == "str":
        return _text(value)
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        value = yaml.load(value, yaml.BaseLoader)
    if kind is None:
        return infer(value)
    if kind.startswith("list of "):
        value = value.split(",") if isinstance(value, str) else value
        elements = value if isinstance(value, list | tuple) else [value]
        return [_convert(element, kind.removeprefix("list of ")) for element in elements]
    return _typed(infer(value), kind)


def _text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike | int) or value == "":
        raise TypeError(value)
    return str(value)


def _typed(value: Any, kind: str) -> Any:
    if type(value).__name__ == kind and kind != "float":
        return value
    if isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value):
        if kind == "float":
            return float(value)
        if kind == "int" and float(value).is_integer():
            return int(float(value))
    raise TypeError(value)
