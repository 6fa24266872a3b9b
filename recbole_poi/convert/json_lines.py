"""JSON Lines, in batches that know their line numbers."""

import json
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from recbole_poi.convert.cells import LISTS
from recbole_poi.convert.delimited import MALFORMED
from recbole_poi.convert.source_file import Batch, Block, SourceFile, not_encoded_as

# Numbers stay as written, so that a long numeric id keeps every digit.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant={"Infinity": "inf", "-Infinity": "-inf"}.get
)
_PLAIN_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_WORKERS = min(os.cpu_count() or 1, 4)


def read_known_json(
    file: SourceFile, keys: Mapping[str, str], schemas: Sequence[pa.Schema], encoding: str | None
) -> Iterator[Batch]:
    """Read lines whose types are known, at Arrow's speed.

    Args:
        file: The file.
        keys: The key of each of our columns.
        schemas: The keys' types in each edition. A block that fits none is read line by line,
            which finds the line at fault.
        encoding: The file's encoding, if it is not UTF-8.
    """
    pending: deque[tuple[Block, Future[pa.Table | None]]] = deque()

    def oldest() -> Batch:
        block, parsed = pending.popleft()
        if (table := parsed.result()) is None:
            return to_batch(file, *parse_objects(file, block), keys)
        columns = {name: table[key].chunk(0) for name, key in keys.items()}
        return Batch(file, block.first_line + np.arange(len(table)), columns)

    with ThreadPoolExecutor(_WORKERS) as pool:
        for block in file.blocks(encoding):
            pending.append((block, pool.submit(_parse_typed, block, schemas)))
            if len(pending) > _WORKERS:
                yield oldest()
        while pending:
            yield oldest()


def parse_uniform(block: Block) -> pa.Table | None:
    """Read a block at Arrow's speed if every line has the first line's keys and plain types."""
    try:
        first = json.loads(block.data.partition(b"\n")[0])
        schema = pa.schema({key: _PLAIN_TYPES[type(value)] for key, value in first.items()})
    except (ValueError, RecursionError, AttributeError, KeyError):
        return None
    table = _parse_typed(block, [schema], other_keys="error") if schema else None
    return table if table and not table.column(0).null_count else None  # A line of {} is no row.


def _parse_typed(
    block: Block, schemas: Sequence[pa.Schema], other_keys: str = "ignore"
) -> pa.Table | None:
    whole = pa.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1)
    for schema in schemas:
        known = pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=other_keys)
        try:
            table = pa.json.read_json(pa.BufferReader(block.data), whole, known)
            table.validate(full=True)
        except pa.ArrowInvalid:
            continue
        return table.combine_chunks() if len(table) == block.line_count else None
    return None


def parse_objects(file: SourceFile, block: Block) -> tuple[list[int], list[dict[str, Any]]]:
    """Return the numbers of a block's lines that hold an object, and the objects."""
    numbers, objects = [], []
    for number, line in enumerate(block.data.split(b"\n"), block.first_line):
        try:
            value = _DECODER.decode(line.decode()) if line.strip() else {}
        except UnicodeError:
            file.reject(number, not_encoded_as(None), MALFORMED)
            continue
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            problem = "this is not a JSON object. JSON Lines has one whole object on each line."
            if line.startswith(b"["):
                problem += " `jq -c '.[]'` makes it from an array."
            file.reject(number, problem, MALFORMED)
        elif value:
            numbers.append(number)
            objects.append(value)
    return numbers, objects


def to_batch(
    file: SourceFile, lines: list[int], objects: list[dict[str, Any]], keys: Mapping[str, str]
) -> Batch:
    """Return the values of `keys` as text."""
    batch = Batch(file, np.array(lines, dtype=np.int64), {})
    for name, key in keys.items():
        values = [item.get(key) for item in objects]
        try:
            batch.columns[name] = pa.array(values, pa.string())
        except (pa.ArrowTypeError, UnicodeError):
            batch.columns[name] = pa.array(map(_as_text, values), pa.string())
            allowed = str | list | None if name in LISTS else str | None
            wrong = np.array([not isinstance(value, allowed) for value in values])
            batch.reject(wrong, name, "is not text or a number.")
    return batch


def _as_text(value: Any) -> bytes | None:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Half of an emoji, left by cutting a post short, is valid JSON and invalid UTF-8.
    return None if value is None else text.encode(errors="replace")
