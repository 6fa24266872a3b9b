"""Separated values, in batches that know their line numbers."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.source_file import MAX_LINE_BYTES, Batch, Block, SourceFile, require_rows

MALFORMED = "malformed line"
_QUOTE_PROBLEM = (
    "a quote is not closed, or text follows its end. If quote marks are plain text in this file, "
    "pass --quotes=False."
)


@dataclass(frozen=True)
class Layout:
    """How a file's lines divide into cells.

    Attributes:
        separator: The character between cells.
        positions: The cell of each column to read.
        width: The number of cells in a row. Any beyond it must be empty.
        optional: How many cells at the end a row may lack.
        quotes: Whether a cell may be quoted, as in CSV.
        open_ended: The last cell is free text, which runs to the end of the line.
    """

    separator: str
    positions: Mapping[str, int]
    width: int
    optional: int = 0
    quotes: bool = False
    open_ended: bool = False


def read_release(
    file: SourceFile,
    names: Sequence[str],
    *,
    separator: str = "\t",
    encoding: str = "utf-8",
    open_ended: bool = False,
) -> Iterator[Batch]:
    """Read a published file with no header and no quoting. Empty names are left out."""
    positions = {name: index for index, name in enumerate(names) if name}
    layout = Layout(separator, positions, len(names), int(open_ended), open_ended=open_ended)
    blocks = file.blocks(encoding, release=True)
    for batch in require_rows(file, read_delimited(file, blocks, layout)):
        if open_ended:  # Free text would otherwise swallow every row after a lone return.
            merged = pc.match_substring_regex(batch.columns[names[-1]], rf"\r\d+{separator}")
            batch.reject(
                np.asarray(merged), names[-1], "runs into the next rows. End lines with LF."
            )
        yield batch


def read_delimited(file: SourceFile, blocks: Iterable[Block], layout: Layout) -> Iterator[Batch]:
    """Yield the rows that are not empty, with the spaces around each cell dropped.

    Blocks with quotes go to the csv module, since Arrow's parser lets an unclosed quote swallow
    the following rows in silence.
    """
    unfinished = None
    for block in blocks:
        if unfinished:
            count = unfinished.line_count + block.line_count
            block = Block(unfinished.data + block.data, unfinished.first_line, count)
        if layout.quotes and b'"' in block.data:
            batch, unfinished = _parse_quoted(file, block, layout, last=False)
            yield batch
        else:
            lines = pc.split_pattern(pa.array([block.data], pa.string()), "\n").flatten()
            limit = layout.width - 1 if layout.open_ended else None
            rows = pc.split_pattern(lines, layout.separator, max_splits=limit)
            yield _to_batch(file, rows, block.first_line + np.arange(len(rows)), layout)
    if unfinished:
        yield _parse_quoted(file, unfinished, layout, last=True)[0]


def _parse_quoted(
    file: SourceFile, block: Block, layout: Layout, *, last: bool
) -> tuple[Batch, Block | None]:
    """Return a block's rows, and the lines at its end whose quote is still open."""
    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE_BYTES))
    lines = io.StringIO(block.data.decode(), newline="\n").readlines()
    # One flat list: a list kept for each row would keep the garbage collector busy.
    cells: list[str] = []
    offsets, starts, start, furthest, unfinished = [0], [], 0, 0, None
    while start < len(lines) and not unfinished:
        base = start
        remaining = map(lines.__getitem__, range(base, len(lines)))
        reader = csv.reader(
            remaining, delimiter=layout.separator, skipinitialspace=True, strict=True
        )
        try:
            for row in reader:
                end = base + reader.line_num
                if end > start + 1:
                    _check_long_row(file, block.first_line + start, lines[start:end], layout)
                cells += row
                offsets.append(len(cells))
                starts.append(start)
                start = end
        except csv.Error as error:
            line, end = block.first_line + start, base + reader.line_num
            if "end of data" in str(error) and not last:
                unfinished = Block("".join(lines[start:]).encode(), line, end - start)
                if len(unfinished.data) > MAX_LINE_BYTES:
                    raise file.too_long(line) from None
            else:
                # The lines that the quote swallowed get a second reading, and never a third.
                resume = start + 1 if start >= furthest else end
                file.reject(line, _QUOTE_PROBLEM, MALFORMED, resume - start)
                start, furthest = resume, max(furthest, end)
    numbers = block.first_line + np.array(starts, dtype=np.int64)
    rows = pa.ListArray.from_arrays(np.array(offsets, np.int32), pa.array(cells, pa.string()))
    return _to_batch(file, rows, numbers, layout), unfinished


def _check_long_row(file: SourceFile, line: int, lines: list[str], layout: Layout) -> None:
    if sum(map(len, lines)) > MAX_LINE_BYTES:
        raise file.too_long(line)
    # Tab-separated files are often unquoted, and then two stray quotes make one row of many.
    if layout.separator == "\t" and all(text.count("\t") == layout.width - 1 for text in lines):
        raise csv.Error


def _to_batch(file: SourceFile, rows: pa.ListArray, lines: np.ndarray, layout: Layout) -> Batch:
    cells = pc.utf8_trim_whitespace(rows.flatten())
    offsets = rows.offsets.to_numpy()
    starts, ends = offsets[:-1], offsets[1:]
    filled = np.append(0, np.cumsum(pc.binary_length(cells).to_numpy() > 0, dtype=np.int32))
    present = filled[ends] > filled[starts]
    overfull = filled[ends] > filled[np.minimum(starts + layout.width, ends)]
    wrong = present & (overfull | (ends - starts < layout.width - layout.optional))
    if wrong.any():
        row = wrong.argmax()
        problem = f"{layout.width} cells are expected, and the row has {ends[row] - starts[row]}."
        file.reject(lines[row], problem, MALFORMED, int(wrong.sum()))
    keep = present & ~wrong
    starts, ends = starts[keep], ends[keep]
    columns = {
        name: cells.take(pa.array(starts + index, mask=starts + index >= ends)).fill_null("")
        for name, index in layout.positions.items()
    }
    return Batch(file, lines[keep], columns)
