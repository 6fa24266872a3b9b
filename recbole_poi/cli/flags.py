"""Reading `--key=value` and `--key value` for commands that take any setting."""

from collections.abc import Sequence

from recbole_poi.errors import UserError

# RecBole's own script spells these with one letter.
_SHORT = {"-m": "--model", "-d": "--dataset", "-h": "--help"}


def parse_flags(arguments: Sequence[str]) -> dict[str, str]:
    """Return each flag's value as text. A flag with no value is `True`."""
    words = [_SHORT.get(word, word) for word in reversed(arguments)]
    flags: dict[str, str] = {}
    while words:
        word = words.pop()
        if not word.startswith("--"):
            raise UserError(f"Cannot place {word!r}. Write each setting as --key=value.")
        key, equals, value = word[2:].partition("=")
        if not equals:
            value = words.pop() if words and not words[-1].startswith("--") else "True"
        if flags.setdefault(key, value) != value:
            raise UserError(f"--{key} is given twice, as {flags[key]!r} and {value!r}. Keep one.")
    return flags
