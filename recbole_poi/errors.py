"""The errors that a user's mistake ends in."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake in the user's input. The message names the cause and the remedy."""


class SettingsError(UserError):
    """A setting, a flag or a model's name is unknown, out of range, or at odds with another."""


class DataError(UserError):
    """A source file or a data set cannot be read, or lacks what the work needs."""


class ModelError(UserError):
    """A model cannot be trained or scored, as when its loss diverges."""


class RunFolderError(UserError):
    """A folder of results is missing, damaged or in use, or does not go with the command."""


class RequestError(UserError):
    """A request for recommendations is malformed, or asks what its model cannot answer."""


class UnknownIdError(RequestError):
    """A request names a user, a place or a category that the run does not know."""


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
