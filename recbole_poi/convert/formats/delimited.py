"""CSV and its kin, parsed by Arrow."""

import csv
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recbole_poi.convert.formats.header_line import Header, find_header
from recbole_poi.convert.headers import choose_columns, required_columns
from recbole_poi.convert.source_file import MAX_LINE_BYTES, Batch, Block, SourceFile

# Put in place of a quote that opens a cell and does not close it.
_STRAY = "\0"
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+'
_NO_QUOTING = "If quote marks are plain text in this file, pass --quotes=False."


def read_delimited(file: SourceFile) -> Iterator[Batch]:
    """Yield the rows that are not empty, with the spaces around each cell dropped."""
    blocks = file.blocks()
    header = find_header(file, next(blocks, Block(b"", 1, 0)))
    positions = choose_columns(file, header.headings)
    file.decimal_comma = header.separator == ";"
    blocks = chain([header.rest], blocks)
    for block in blocks:
        if not block.data:
            continue
        is_quoted = file.options.quotes is not False and b'"' in block.data
        data = _closed_quotes(file, block, blocks, header.separator) if is_quoted else block.data
        cells, widths = _parse(data, header, is_quoted=is_quoted)
        heights = np.ones(len(widths), dtype=np.int64)
        if (
            is_quoted
            and file.unit == "line"
            and (len(widths), len(data)) != (block.n_lines, len(block.data))
        ):
            heights += sum(pc.count_substring(column, "\n").to_numpy() for column in cells)
        lines = block.first_line + np.cumsum(heights) - heights
        if heights.max() > 1 and file.options.quotes is None:
            _refuse_merged_rows(file, cells, lines, heights > 1, header.separator)
        cells = [pc.utf8_trim_whitespace(column) for column in cells]
        batch = Batch(file, lines, {name: cells[at] for name, at in positions.items()})
        batch.bad |= (sum(pc.binary_length(column).to_numpy() for column in cells) == 0) & (
            widths <= len(cells)
        )
        if is_quoted and _STRAY.encode() in data:
            stray = np.any([pc.starts_with(column, _STRAY) for column in cells], axis=0)
            batch.reject(
                stray, "", f"a quote is not closed, or text follows its end. {_NO_QUOTING}"
            )
        reject_widths(batch, widths, header.n_named, len(cells))
        if file.options.header:
            same = [
                pc.equal(batch.columns[name], file.read_as[name]) for name in required_columns(file)
            ]
            batch.reject(np.all(same, axis=0), "", "the row repeats the header.")
        yield batch


def reject_widths(batch: Batch, widths: np.ndarray, fewest: int, most: int) -> None:
    """Reject the rows that have too few cells or too many."""
    wrong = ((widths < fewest) | (widths > most)) & ~batch.bad
    if wrong.any():
        batch.reject(wrong, "", f"{most} cells are expected, and the row has {widths[wrong][0]}.")


def _closed_quotes(file: SourceFile, block: Block, later: Iterator[Block], separator: str) -> bytes:
    """Return a block, extended to the end of its last quoted cell, with stray quotes marked.

    Arrow would let a stray quote swallow the following rows in silence.
    """
    in_cell = b"[^\n%s]" % re.escape(separator.encode())
    whole_cell = rb'(?<!%s)%s" *+(?!%s)' % (in_cell, _QUOTED, in_cell)
    sound = re.compile(rb'(?:[^"]++|%s|(?<=%s)(?<! )")*+' % (whole_cell, in_cell))
    data = bytearray(block.data)
    at = 0
    while (at := sound.match(data, at).end()) < len(data):  # type: ignore[union-attr]
        start = at
        while start and data[start - 1] == ord(" ") != ord(separator):
            start -= 1
        if start and chr(data[start - 1]) not in (separator, "\n"):  # It is inside a cell.
            at += 1
        elif start < at:  # Arrow takes a quote only as the first character of a cell.
            data[start], data[at] = data[at], data[start]
            at = start
        elif re.compile(_QUOTED).fullmatch(data, at) and len(data) - at > MAX_LINE_BYTES:
            raise file.too_long(block.first_line + data.count(b"\n", 0, at))
        elif re.compile(_QUOTED).fullmatch(data, at) and (more := next(later, None)):
            data += more.data
        else:
            data[at] = ord(_STRAY)
    return bytes(data)


def _parse(data: bytes, header: Header, *, is_quoted: bool) -> tuple[list[pa.Array], np.ndarray]:
    """Return every column as text, and each row's number of cells, less empty extra ones."""
    names = [str(at) for at in range(len(header.headings))]
    ragged: dict[int, list[str]] = {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        quoting: Any = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
        cells = next(csv.reader([row.text], delimiter=header.separator, quoting=quoting))
        while len(cells) > len(names) and not cells[-1].strip():
            cells.pop()
        ragged[row.number - 1] = cells
        return "skip"

    csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE_BYTES))
    table = pa.csv.read_csv(
        pa.BufferReader(data),
        pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pa.csv.ParseOptions(
            delimiter=header.separator,
            quote_char='"' if is_quoted else False,
            newlines_in_values=is_quoted,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    widths = np.full(len(table) + len(ragged), len(names))
    if ragged:
        rows = list(ragged)
        widths[rows] = list(map(len, ragged.values()))
        padded = [[*cells, *[""] * len(names)][: len(names)] for cells in ragged.values()]
        table = pa.concat_tables(
            [table, pa.table(list(zip(*padded, strict=True)), table.schema.names)]
        )
        table = table.take(np.argsort(np.r_[np.delete(np.arange(len(widths)), rows), rows]))
    return [column.combine_chunks() for column in table.columns], widths


def _refuse_merged_rows(
    file: SourceFile, cells: list[pa.Array], lines: np.ndarray, is_tall: np.ndarray, separator: str
) -> None:
    """Refuse a quoted cell whose lines have just the shape of rows. Two stray quotes make one."""
    mark = re.escape(separator)
    cell = f"[^\n{mark}]*"
    next_cell = f"{mark}(?:[^ \n{mark}]{cell})?"  # In prose a space follows a comma.
    for at, column in enumerate(cells):
        first, whole, last = (
            f"{cell}(?:{next_cell}){{{n}}}" for n in (len(cells) - 1 - at, len(cells) - 1, at)
        )
        merged = pc.match_substring_regex(
            column.filter(is_tall), f"^{first}\n(?:(?:{whole})?\n)*{last}$"
        )
        if len(cells) > 1 and pc.any(merged).as_py():
            raise file.error(
                lines[is_tall][np.asarray(merged)][0],
                f"a quoted cell holds lines that look like rows. {_NO_QUOTING} If it is one cell, "
                "pass --quotes=True.",
            )
