"""Tables as CSV, Markdown and LaTeX, in which users' names stay text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# A spreadsheet runs a cell that starts so, unless all of it is a number.
FORMULA = r"^(?:\s*[=+@-]|[\t\r])"
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$]")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # At the start of a row, these would be read as arguments of the line break before it.
    | {"[": "{[}", "*": "{*}"}
)


def csv_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    stream = io.StringIO()
    for row in (header, *rows):
        csv.writer(stream).writerow(
            f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell
            for cell in row
        )
    return stream.getvalue()


def markdown_text(text: str) -> str:
    """Return one line of Markdown that shows the text as it is."""
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    """Return one line of LaTeX that shows the text as it is."""
    return " ".join(text.split()).translate(_LATEX)
