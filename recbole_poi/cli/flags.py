"""Reading a command's `--key=value` and `--key value` flags, and printing its help."""

from collections import deque
from collections.abc import Collection, Sequence
from typing import Any

from recbole_poi.config.schema import Schema
from recbole_poi.errors import SettingsError
from recbole_poi.terminal import print_table

# RecBole's own script spells these with one letter.
_SHORT = {"-m": "--model", "-d": "--dataset", "-h": "--help"}


def parse_arguments(
    arguments: Sequence[str], schema: Schema | None = None, *, repeatable: Collection[str] = ()
) -> tuple[list[str], dict[str, Any]]:
    """Return the words that belong to no flag, and each flag's value as text.

    A flag with no value is `True`. One that `schema` declares a switch takes the next word only if
    that is True or False. A `repeatable` flag gives the list of its values.
    """
    words = deque(_SHORT.get(word, word) for word in arguments)
    positional: list[str] = []
    flags: dict[str, Any] = {}
    while words:
        word = words.popleft()
        if not word.startswith("--"):
            positional.append(word)
            continue
        key, equals, value = word[2:].partition("=")
        if not equals:
            value = _next_value(key, words, schema)
        if key in repeatable:
            flags.setdefault(key, []).append(value)
        elif flags.setdefault(key, value) != value:
            raise SettingsError(
                f"--{key} is given twice, as {flags[key]!r} and {value!r}. Keep one."
            )
    return positional, flags


def _next_value(key: str, words: deque[str], schema: Schema | None) -> str:
    has_value = bool(words) and not words[0].startswith("--")
    if schema and key in schema:
        if schema.kind(key) == "boolean":
            has_value = has_value and words[0].lower() in ("true", "false")
        elif not has_value:
            raise SettingsError(f"--{key} needs a value, as in --{key}=VALUE.")
    return words.popleft() if has_value else "True"


def parse_flags(arguments: Sequence[str]) -> dict[str, Any]:
    """Return the flags of a command that takes nothing else."""
    positional, flags = parse_arguments(arguments)
    if positional:
        raise SettingsError(f"Cannot place {positional[0]!r}. Write each setting as --key=value.")
    return flags


def print_help(usage: str, schema: Schema) -> None:
    """Print a command's usage and a table of its settings."""
    rows = []
    for name, field in schema.fields.items():
        default = schema.defaults[name]
        shown = "" if default in (None, (), {}) else default
        rows.append([f"--{name}", shown, schema.range(name), field.description or ""])
    print(usage)
    print_table(["setting", "default", "range", "meaning"], rows)
