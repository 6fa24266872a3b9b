"""One input file: what a reader expects of it, its lines in blocks, and its rows in batches."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from recbole_poi.convert.options import Options
from recbole_poi.errors import DataError

MAX_LINE_BYTES = 16 << 20
# No larger than the limit, so that only the last line of a block can be too long.
BLOCK_BYTES = 8 << 20
MALFORMED = "malformed line"
_START_KEPT = 2000


@dataclass(frozen=True, eq=False)
class FileSpec:
    """A file that a reader looks for, and how to read it.

    Attributes:
        name: What messages call it. One file at most may have each name.
        pattern: A regular expression for its lower-case name, without `.gz`. Files that differ in
            a group called `set` belong to different data sets.
        holds: What its rows are. `other` rows are handed back to the reader.
        part: The part of the split that it holds.
        release: Files of different releases are never mixed. One with none goes with any.
        essential: Whether its absence is an error.
        any_name: Whether a file that is given alone is this one, whatever it is called.
        cells: The columns of a file with no header and no quoting. An empty name is left out.
        separator: What divides those cells.
        free_text: Whether the last of them runs to the end of the line.
        encoding: Its encoding, if it has such cells.
        columns: Its heading for a column of ours, where that is not a usual one. An empty
            heading leaves the column out.
        required: The columns that it must have, beside the ids.
        withheld: Headings that may not be kept, since they sum up held-out rows.
        option: The option through which a user maps its columns, if it is their own file.
        utc: Whether a clock time without a zone is UTC.
        list_separator: What joins categories or tags in a cell. Empty if a cell holds one.
        has_bad_lines: Whether it is published with bad lines, which are then skipped and counted.
        adjust: Changes each batch before it is read.
    """

    name: str
    pattern: str
    holds: Literal["checkins", "places", "other"] = "checkins"
    part: str = ""
    release: str = ""
    essential: bool = False
    any_name: bool = False
    cells: tuple[str, ...] = ()
    separator: str = "\t"
    free_text: bool = False
    encoding: str = "utf-8-sig"
    columns: Mapping[str, str] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    option: str = ""
    utc: bool = False
    list_separator: str = ""
    has_bad_lines: bool = False
    adjust: Callable[[Batch], Batch] | None = None


@dataclass(frozen=True)
class Block:
    """Whole lines in UTF-8, the number of the first in its file, and how many there are."""

    data: bytes
    first_line: int
    n_lines: int


@dataclass
class SourceFile:
    """A file on disk or in an archive, to be read once from start to end.

    Attributes:
        unit: What messages call a row of it.
        decimal_comma: Whether its numbers may be written 4,5.
        has_positions: Whether a column with a whole position in each cell has been read.
        n_counted: The sum of its visit counts so far.
        start: Its first characters, once they are read.
        headings: The headings of all its columns.
        read_as: The heading of each column that is read, by our name for it.
        skipped: How many rows were skipped, by reason.
        first_problem: Why the first of them was.
        notes: What else the user should know about how it was read.
    """

    label: str
    suffix: str
    spec: FileSpec
    stream: Any
    options: Options
    show_position: Callable[[], None] = lambda: None
    unit: str = "line"
    decimal_comma: bool = False
    has_positions: bool = False
    n_counted: float = 0
    start: str = ""
    headings: list[str] = field(default_factory=list)
    read_as: dict[str, str] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    first_problem: str = ""
    notes: list[str] = field(default_factory=list)

    def error(self, line: int, problem: str) -> DataError:
        """Return the error for a fault that skipping cannot get past."""
        return DataError(f"{self.label}, {self.unit} {line}: {problem}")

    def reject(self, line: int, problem: str, reason: str, count: int = 1) -> None:
        """Stop at a bad line or, if bad lines are to be skipped, count it under `reason`."""
        if not (self.options.skip_bad_lines or self.spec.has_bad_lines):
            advice = f"To skip and count such {self.unit}s, pass --skip_bad_lines."
            raise self.error(line, f"{problem} {advice}")
        self.skipped[reason] += count
        self.first_problem = self.first_problem or f"{self.unit} {line}: {problem}"

    def blocks(self, *, decode: bool = True, longest: int = MAX_LINE_BYTES) -> Iterator[Block]:
        """Yield the file's lines. Without `decode`, UTF-8 is passed on unchecked."""
        stream = self.stream
        if self.spec.cells:  # A user cannot be asked to save a published file again.
            encoding = self.options.encoding or self.spec.encoding
            stream = io.TextIOWrapper(
                stream, encoding, "replace", "\n" if self.spec.free_text else None
            )
        elif decode or self.options.encoding:
            stream = io.TextIOWrapper(
                stream, self.options.encoding or "utf-8-sig", "surrogateescape"
            )
        line = 1
        reader = ThreadPoolExecutor(1)  # It reads the next block while this one is parsed.
        ahead = reader.submit(self._read_lines, stream, line, longest)
        while data := ahead.result():
            self.start = self.start or data[:_START_KEPT].decode(errors="replace")
            next_line = line + int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            if len(data) - data.rfind(b"\n", 0, -1) - 1 > longest:
                raise self.too_long(next_line - data.endswith(b"\n"), longest)
            self.show_position()
            ahead = reader.submit(self._read_lines, stream, next_line, longest)
            yield Block(data, line, next_line - line + (not data.endswith(b"\n")))
            line = next_line

    def too_long(self, line: int, longest: int = MAX_LINE_BYTES) -> DataError:
        """Return the error for a row past the limit."""
        return self.error(
            line,
            f"the row is longer than the limit of {longest >> 20} MiB. Check that the file has a "
            "row per line, and that every quote is closed.",
        )

    def not_text(self, line: int) -> DataError:
        """Return the error for bytes that are not in the file's encoding."""
        return self.error(
            line,
            f"the text is not {(self.options.encoding or 'utf-8').upper()}. Name the file's "
            "encoding, such as --encoding=cp1252 (Excel's CSV) or --encoding=utf-16 (Excel's "
            "Unicode text).",
        )

    def _read_lines(self, stream: Any, line: int, longest: int) -> bytes:
        try:
            lines = stream.read(BLOCK_BYTES) + stream.readline(longest + 1)
            return lines.encode() if isinstance(lines, str) else lines
        except UnicodeEncodeError as error:
            raise self.not_text(line + error.object.count("\n", 0, error.start)) from None
        except UnicodeError:
            raise self.not_text(line) from None


@dataclass
class Batch:
    """Some rows of a file as they were written, under our column names.

    Attributes:
        lines: The number of each row in its file.
        bad: Marks the rows that have been rejected.
    """

    file: SourceFile
    lines: np.ndarray
    columns: dict[str, pa.Array]
    bad: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.bad = np.zeros(len(self.lines), dtype=bool)

    def reject(self, wrong: np.ndarray | pa.Array, name: str, problem: str) -> None:
        """Stop at, or mark as bad, the rows with a wrong cell. No name means the whole row."""
        wrong = np.asarray(wrong) & ~self.bad
        if not wrong.any():
            return
        row = int(wrong.argmax())
        if name:
            cell = self.columns[name][row].as_py()
            shown = "" if cell in (None, "") else f" {str(cell)[:60]!r}"
            problem = f"{name}{shown} {problem}"
        reason = f"bad {name}" if name else MALFORMED
        self.file.reject(self.lines[row], problem, reason, int(wrong.sum()))
        self.bad |= wrong

    def take(self, rows: np.ndarray) -> Batch:
        """Return the rows at some positions, without the bad ones."""
        rows = rows[~self.bad[rows]]
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return Batch(self.file, self.lines[rows], columns)
