"""The error that a user's mistake ends in."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake in the user's input. The message names the cause and the remedy."""


class WriteError(UserError):
    """A file or folder cannot be written, as on a full or read-only disk."""


def cause_of(error: Exception) -> str:
    """Return what to record of a failed run: a user's mistake as it is, others with their type."""
    return str(error) if isinstance(error, UserError) else repr(error)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence naming the nearest known name, with a leading space, or nothing."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""
