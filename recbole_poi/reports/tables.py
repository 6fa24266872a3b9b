"""Tables as CSV, Markdown and LaTeX, in which users' text stays text."""

import re

import pandas as pd

# A spreadsheet runs a cell that starts so, unless all of it is a number.
_FORMULA = r"^(?:\s*[=+@-]|[\t\r])"
_NEGATIVE_NUMBER = r"-\d+(?:\.\d+)?"
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$]")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"‡": r"$^\ddagger$", "°": r"$^\circ$"}
    # At the start of a row, these would be read as arguments of the line break before it.
    | {"[": "{[}", "*": "{*}"}
)


def to_csv(table: pd.DataFrame, *, header: bool = True) -> str:
    """Return CSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    cells = table.copy()
    for name in cells.select_dtypes(exclude="number"):
        text = cells[name].astype("str")
        is_formula = text.str.contains(_FORMULA) & ~text.str.fullmatch(_NEGATIVE_NUMBER)
        cells[name] = text.mask(is_formula, "'" + text)
    # With both in the line end, the writer quotes a cell that holds either character.
    return cells.to_csv(index=False, header=header, lineterminator="\r\n")


def markdown_text(text: str) -> str:
    """Return one line of Markdown that shows the text as it is."""
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def latex_text(text: str) -> str:
    """Return one line of LaTeX that shows the text as it is."""
    return " ".join(text.split()).translate(_LATEX)
