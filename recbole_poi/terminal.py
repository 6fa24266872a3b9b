"""What a person sees: results on standard output, progress on standard error."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

# Markup and emoji codes are off so that users' text is shown as written.
status_console = Console(stderr=True, markup=False, emoji=False, highlight=False)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_UNBOUNDED_WIDTH = 10_000


def progress_bar(*, show: bool) -> Progress:
    """Return a bar that is drawn on a terminal only, and disappears when done."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=status_console,
        transient=True,
        redirect_stdout=False,
        disable=not (show and status_console.is_terminal),
    )


def printable(text: str) -> str:
    """Return users' text for a message, with a space for each character that cannot be shown."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table to standard output. No cell is cut short or read as a terminal command."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _UNBOUNDED_WIDTH
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for title in header:
        table.add_column(_CONTROL_CHARACTERS.sub(" ", title), overflow="fold")
    for row in rows:
        table.add_row(*(_CONTROL_CHARACTERS.sub(" ", str(cell)) for cell in row))
    console.print(table)
