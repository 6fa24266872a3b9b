"""Finding the header of separated text, and with it the separator."""

import csv
import re
from dataclasses import dataclass

from recbole_poi.convert.headers import find_columns, required_columns
from recbole_poi.convert.source_file import Block, SourceFile
from recbole_poi.errors import DataError

_SEPARATORS = "\t,;|"
_MAX_LINES = 100
_MAX_CHARACTERS = 1 << 16
_VALUE = re.compile(r"-?\d+[.,]\d+|\d{4}-\d\d-\d\d.*")


@dataclass(frozen=True)
class Header:
    """A table's headings, its separator, and the rest of its first block."""

    headings: list[str]
    separator: str
    rest: Block

    @property
    def n_named(self) -> int:
        """How many cells a row needs: those up to the last heading that is not empty."""
        return max(at for at, heading in enumerate(self.headings, 1) if heading)


def find_header(file: SourceFile, first: Block) -> Header:
    """Return the first line that names the required columns, or with no header their positions."""
    if not first.data.strip():
        raise DataError(f"{file.label} is empty. It needs a header and a row per line.")
    raw_lines = first.data.split(b"\n", _MAX_LINES)[:_MAX_LINES]
    lines = [line.decode()[:_MAX_CHARACTERS] for line in raw_lines]
    top = next((line for line in lines if line.strip()), "")
    usual = max(_SEPARATORS, key=lambda mark: (mark == "\t" in top, len(_cells(top, mark))))
    usual = usual if usual in top else " "
    if not file.options.header:
        return Header(
            [str(at + 1) for at in range(len(_cells(top.rstrip(" "), usual)))], usual, first
        )

    number, separator = _best_line(file, lines) or (lines.index(top), usual)
    headings = _cells(lines[number], separator)
    found = find_columns(file, headings)
    ids = [headings[at] for name in required_columns(file) for at in found.get(name, ())]
    is_numbering = headings == [str(at) for at in range(len(headings))]
    is_row = any(map(_VALUE.fullmatch, headings)) or any(map(str.isdigit, ids or headings))
    is_named = len(ids) >= len(required_columns(file)) and not any(map(str.isdigit, ids))
    if is_row and not (is_named or is_numbering) and file.spec.option:
        example = ",".join(f"{name}={at}" for at, name in enumerate(required_columns(file), 1))
        raise DataError(
            f"{file.label} has no header: it starts with {top[:80]!r}. Pass --header=False, and "
            f"give each column's position, as in --{file.spec.option}={example}."
        )
    if above := sum(bool(line.strip(f"{separator} ")) for line in lines[:number]):
        file.notes.append(f"Lines above the header of {file.label}, which are not read: {above}.")
    rest = first.data[sum(len(line) + 1 for line in raw_lines[: number + 1]) :]
    return Header(headings, separator, Block(rest, number + 2, first.n_lines - number - 1))


def _best_line(file: SourceFile, lines: list[str]) -> tuple[int, str] | None:
    """Return the line that best names our columns, and its separator."""
    best, best_score = None, (False, 0)
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            found = find_columns(file, _cells(line, separator))
            score = found.keys() >= set(required_columns(file)), len(found)
            if score > best_score and (separator in line or score[0]):
                best, best_score = (number, separator), score
        if best_score[0]:
            break
    return best


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in row]
