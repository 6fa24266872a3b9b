"""One open input file: its lines in blocks, and what happens to a bad one."""

import codecs
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import pyarrow as pa

from recbole_poi.errors import DataError

MAX_LINE_BYTES = 16 << 20
# No larger than the limit, so that only the last line of a block can be too long.
BLOCK_BYTES = 8 << 20
SEE_WHY = "To see why, leave out --skip_bad_lines."


@dataclass(frozen=True)
class Role:
    """A file that a reader looks for.

    Attributes:
        name: What the reader calls it. Each is filled by one file at most.
        pattern: A regular expression for its lower-case name, without `.gz`.
        release: Files of different releases are never mixed.
        checkins: Whether its lines are check-ins.
    """

    name: str
    pattern: str
    release: str = ""
    checkins: bool = False


@dataclass(frozen=True)
class Block:
    """Whole lines of UTF-8, and the number of the first in its file."""

    data: bytes
    first_line: int
    line_count: int


@dataclass
class SourceFile:
    """A file on disk or in an archive, to be read once from start to end."""

    label: str
    suffix: str
    role: Role
    stream: IO[bytes]
    skip_bad_lines: bool
    show_position: Callable[[], None]
    unit: str = "line"
    skipped: Counter[str] = field(default_factory=Counter)

    def error(self, line: int, problem: str) -> DataError:
        """Return the error for a fault that skipping cannot get past."""
        return DataError(f"{self.label}, {self.unit} {line}: {problem}")

    def reject(self, line: int, problem: str, reason: str, count: int = 1) -> None:
        """Stop at a bad line or, if the user asked for that, count it under `reason`."""
        if not self.skip_bad_lines:
            advice = f"To skip and count such {self.unit}s, pass --skip_bad_lines."
            raise self.error(line, f"{problem} {advice}")
        self.skipped[reason] += count

    def blocks(self, encoding: str | None, *, release: bool = False) -> Iterator[Block]:
        """Yield the file's lines, without a byte-order mark.

        Args:
            encoding: The file's encoding, or None to pass its bytes on unchecked.
            release: The file is a published one, which its user cannot be asked to save again:
                a garbled character becomes U+FFFD, and only a line feed ends a line.
        """
        stream: IO[Any] = self.stream
        if encoding:
            errors, newline = ("replace", "\n") if release else ("surrogateescape", None)
            stream = io.TextIOWrapper(self.stream, encoding, errors, newline)
        line = 1
        while data := self._read_lines(stream, line, encoding):
            if line == 1:
                data = data.removeprefix(codecs.BOM_UTF8)
            ends = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
            count = ends + (not data.endswith(b"\n"))
            if len(data) - data.rfind(b"\n", 0, -1) - 1 > MAX_LINE_BYTES:
                raise self.too_long(line + count - 1)
            self.show_position()
            yield Block(data, line, count)
            line += count

    def too_long(self, line: int) -> DataError:
        """Return the error for a row past the limit."""
        return self.error(
            line,
            f"the row is longer than the limit of {MAX_LINE_BYTES >> 20} MiB. Check that the file "
            "has a row per line, and that every quote is closed.",
        )

    def _read_lines(self, stream: IO[Any], line: int, encoding: str | None) -> bytes:
        try:
            data = stream.read(BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES + 1)
            return data.encode() if encoding else data
        except UnicodeError as error:
            if isinstance(error, UnicodeEncodeError):
                line += error.object.count("\n", 0, error.start)
            raise self.error(line, not_encoded_as(encoding)) from None


def not_encoded_as(encoding: str | None) -> str:
    """Return the message for bytes that are not text."""
    return (
        f"the text is not {(encoding or 'utf-8').upper()}. Name the file's encoding, such as "
        "--encoding=cp1252 (Excel's CSV) or --encoding=utf-16 (Excel's Unicode text)."
    )


@dataclass
class Batch:
    """Some rows of a file as they were written, under our column names."""

    file: SourceFile
    lines: np.ndarray
    columns: dict[str, pa.Array]
    bad: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.bad = np.zeros(len(self.lines), dtype=bool)

    def reject(self, wrong: np.ndarray | pa.Array, name: str, problem: str) -> None:
        """Stop at, or mark as bad, the rows whose cell in column `name` is wrong."""
        wrong = np.asarray(wrong) & ~self.bad
        if wrong.any():
            row = int(wrong.argmax())
            cell = self.columns[name][row].as_py()
            shown = "" if cell in (None, "") else f" {str(cell)[:60]!r}"
            reason = f"bad {name}"
            self.file.reject(self.lines[row], f"{name}{shown} {problem}", reason, int(wrong.sum()))
            self.bad |= wrong


def require_rows(file: SourceFile, batches: Iterable[Batch]) -> Iterator[Batch]:
    """Pass on the batches of a published file. An empty one is a failed download."""
    rows = 0
    for batch in batches:
        rows += len(batch.lines)
        yield batch
    if not rows and file.skipped:
        raise DataError(f"Every line of {file.label} is bad. {SEE_WHY}")
    if not rows:
        raise DataError(f"{file.label} has no rows. Download or unpack it again.")
