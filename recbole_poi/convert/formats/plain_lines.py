"""Published files with known columns, no header and no quoting."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recbole_poi.convert.formats.delimited import reject_widths
from recbole_poi.convert.source_file import Batch, SourceFile


def read_plain_lines(file: SourceFile) -> Iterator[Batch]:
    """Yield the rows that are not empty, cut into the cells that the file's spec names."""
    spec = file.spec
    width = len(spec.cells)
    file.headings = [name or f"column {at}" for at, name in enumerate(spec.cells, 1)]
    file.read_as = {name: name for name in spec.cells if name}
    for block in file.blocks():
        lines = pc.split_pattern(
            pa.array([block.data.removesuffix(b"\n")], pa.string()), "\n"
        ).flatten()
        lines = pc.ascii_trim(lines, " \r")
        rows = pc.split_pattern(
            lines, spec.separator, max_splits=width - 1 if spec.free_text else None
        )
        cells = pc.list_slice(rows, 0, width, return_fixed_size_list=True).flatten().fill_null("")
        cells = pc.utf8_trim_whitespace(cells)
        starts = width * np.arange(len(rows))
        columns = {name: cells.take(starts + at) for at, name in enumerate(spec.cells) if name}
        batch = Batch(file, block.first_line + np.arange(len(rows)), columns)
        batch.bad |= np.asarray(pc.equal(pc.ascii_trim_whitespace(lines), ""))
        reject_widths(batch, rows.value_lengths().to_numpy(), width - spec.free_text, width)
        if spec.free_text:  # It would otherwise swallow every row after a lone carriage return.
            merged = pc.match_substring_regex(lines, rf"\r\d+{spec.separator}")
            batch.reject(merged, "", "the line runs into the next rows. End lines with LF.")
        yield batch
