"""Reading settings from YAML: the user's files, and the package's own in `properties/`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from recbole_poi.errors import SettingsError

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, beside it in a clone.
PROPERTIES = (_PACKAGE if (_PACKAGE / "properties").is_dir() else _PACKAGE.parent) / "properties"
_WORDS = {"true": True, "false": False, "none": None, "null": None, "~": None, "": None}

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read_yaml(file: str | Path) -> dict[str, Any]:
    """Read a mapping with every scalar left as text, since only a setting knows its type."""
    try:
        with Path(file).open("rb") as stream:
            content = yaml.load(stream, yaml.BaseLoader) or {}
    except OSError as error:
        raise SettingsError(f"Cannot read {file}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace(f'in "{Path(file)}",', "at").split())
        raise SettingsError(
            f"{file} is not valid YAML: {cause}. Write `name: value` lines in UTF-8, with plain "
            "spaces, not tabs or no-break spaces."
        ) from None
    if not isinstance(content, dict):
        raise SettingsError(f"{file} must hold `name: value` lines.")
    return content


def read_properties(name: str) -> dict[str, Any]:
    """Read one of the package's own files, such as `model/EASE`."""
    return infer_types(read_yaml(PROPERTIES / f"{name}.yaml"))


def read_preset(command: str, name: str | None) -> dict[str, Any]:
    """Read one of a command's presets. With no name, the result is empty."""
    presets = {path.stem: path for path in sorted((PROPERTIES / "preset" / command).glob("*.yaml"))}
    if name and name not in presets:
        raise SettingsError(f"{command} has no preset {name!r}. Choose from: {', '.join(presets)}.")
    return read_yaml(presets[name]) if name else {}


def read_files(files: Files | None) -> dict[str, Any]:
    """Read one file or several, each overriding those before it."""
    if isinstance(files, str) and not Path(files).exists():
        files = files.replace(",", " ").split()  # RecBole separates files with spaces.
    if isinstance(files, str | os.PathLike):
        files = [files]
    return merged(*(read_yaml(Path(file)) for file in files or ()))


def take_files(given: dict[str, Any]) -> dict[str, Any]:
    """Remove the settings that name files from `given`, and return what those hold.

    `config_file_list` and `config_dict` are RecBole's names. The second overrides the files.
    """
    files = [read_files(given.pop(name, None)) for name in ("config_file_list", "config_files")]
    written = read_container(given.pop("config_dict", None) or {})
    if not isinstance(written, Mapping):
        raise SettingsError("config_dict must be a mapping, such as {epochs: 5}.")
    return merged(*files, written)


def gather_settings(command: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Lay the given settings over their `config_files`, and those over their `preset`."""
    given = dict(given)
    given = merged(take_files(given), given)
    return merged(read_preset(command, given.pop("preset", None)), given)


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Lay mappings over one another. Mappings directly inside them merge too."""
    result: dict[str, Any] = {}
    for layer in layers:
        for name, value in layer.items():
            below = result.get(name)
            if isinstance(below, Mapping) and isinstance(above := read_container(value), Mapping):
                value = {**below, **above}
            result[name] = value
    return result


def read_container(value: Any) -> Any:
    """Return the list or mapping that text such as `[1, 2]` spells, or else the value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(yaml.YAMLError):
            return yaml.load(value, yaml.BaseLoader)
    return value


def infer_types(value: Any) -> Any:
    """Read text as the number, truth value or null that it spells, inside containers too."""
    if isinstance(value, Mapping):
        return {key: infer_types(element) for key, element in value.items()}
    if isinstance(value, list | tuple):
        return [infer_types(element) for element in value]
    if not isinstance(value, str):
        return value.item() if hasattr(value, "item") else value  # NumPy's scalars have `item`.
    if value[:1] == "0" and value[1:].isdigit():  # A code such as 01, not a number.
        return value
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return _WORDS.get(value.lower(), value)
