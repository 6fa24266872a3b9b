"""The entry point: pick the command, and turn a user's mistake into one message."""

import errno
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from recbole_poi import __version__
from recbole_poi.errors import SettingsError, UserError, did_you_mean

# Each command is a module here with `main(arguments) -> int`, imported only when it is asked for.
COMMANDS = {
    "train": "train and evaluate one model (the default command)",
    "convert": "turn a download or a table into a data set",
    "compare": "compare models on one split, with intervals, tests and a report",
    "tune": "search a model's settings with Ray Tune",
    "export": "write a split and its cases, for a model that runs elsewhere",
    "report": "write a page on one run: its curve, topics and place vectors",
    "recommend": "recommend places from a run folder",
    "update": "add check-ins and places to a run folder, close places, or forget users",
    "serve": "answer requests for recommendations over HTTP",
}
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def _usage() -> str:
    commands = "\n".join(f"  {name:<11}{purpose}" for name, purpose in COMMANDS.items())
    return (
        "usage: recbole-poi [COMMAND] [--key=value ...]\n\n"
        "Recommend places from check-ins, review text, time and location.\n\n"
        f"{commands}\n\n"
        "Start with `recbole-poi --model=CARec`, which runs on a built-in synthetic city.\n"
        "`recbole-poi COMMAND --help` describes a command."
    )


class _StatusHandler(logging.Handler):
    """Prints above a progress bar, if one is showing."""

    def emit(self, record: logging.LogRecord) -> None:
        from recbole_poi.terminal import status_console

        status_console.print(self.format(record), soft_wrap=True)


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] in (["--help"], ["-h"]):
        print(_usage())
        return 0
    if arguments == ["--version"]:
        print(__version__)
        return 0
    command = arguments.pop(0) if arguments and not arguments[0].startswith("-") else "train"
    if command not in COMMANDS:
        hint = did_you_mean(command, COMMANDS) or f" Choose from: {', '.join(COMMANDS)}."
        raise SettingsError(f"There is no command {command!r}.{hint}")
    return import_module(f"recbole_poi.cli.{command}").main(arguments)


def _drop_output() -> None:
    """Discard what standard output still holds, which Python would try to write on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the program and return its exit status."""
    if arguments is None:
        # torch's imports make many lasting objects. Scanning them costs a second of each run.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Tidy up, as after Ctrl-C.
    logger, handler = logging.getLogger("recbole_poi"), _StatusHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
        return status
    except UserError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # A reader such as `head` has seen enough.
        _drop_output()
        return 141
    except OSError as error:  # From standard output, or from a library's own temporary files.
        if error.errno not in _DISK_ERRORS:
            raise
        where = error.filename or "the output"
        print(f"error: Cannot write {where}: {os.strerror(error.errno)}.", file=sys.stderr)
        if arguments is None:
            _drop_output()
        return 2
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
