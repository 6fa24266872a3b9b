"""JSON Lines, JSON arrays and GeoJSON. A nested key is a column called `outer.inner`."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from recbole_poi.convert.headers import choose_columns
from recbole_poi.convert.source_file import MALFORMED, MAX_LINE_BYTES, Batch, Block, SourceFile
from recbole_poi.data import columns as col
from recbole_poi.errors import DataError

MAX_DOCUMENT_BYTES = 256 << 20
_LINES_SAMPLED = 50
_MEASURES = (col.RATING, col.SENTIMENT, col.LATITUDE, col.LONGITUDE)
_TYPES = {str: pa.string(), int: pa.int64(), bool: pa.bool_(), list: pa.list_(pa.string())}
_WRAPPERS = ("features", "items", "data", "results", "records", "checkins", "places")
# An array, GeoJSON, or an object that goes on past its first line.
_DOCUMENT = re.compile(rb'\s*(\[|\{\s*"type"\s*:\s*"FeatureCollection"|[^\n]*[{\[,]\s*\n)')
# Numbers stay as written, so that a long numeric id keeps every digit.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant={"Infinity": "inf", "-Infinity": "-inf"}.get
)


def read_json(file: SourceFile) -> Iterator[Batch]:
    """Yield the records of a file of JSON."""
    is_document = _DOCUMENT.match(file.stream.peek().removeprefix(codecs.BOM_UTF8))
    blocks = file.blocks(
        decode=False, longest=MAX_DOCUMENT_BYTES if is_document else MAX_LINE_BYTES
    )
    for block in blocks:
        if block.first_line == 1:
            block = Block(block.data.removeprefix(codecs.BOM_UTF8), 1, block.n_lines)
            if _DOCUMENT.match(block.data):
                yield from _document(file, chain([block], blocks))
                return
        yield _by_arrow(file, block) or _to_batch(file, list(_by_line(file, block)))


def _by_arrow(file: SourceFile, block: Block) -> Batch | None:
    """Read a block at Arrow's speed, if it has only the keys and the types of its first lines."""
    sample: dict[str, Any] = {}
    try:
        for line in islice(io.BytesIO(block.data), _LINES_SAMPLED):
            record = json.loads(line)
            sample |= {key: value for key, value in record.items() if sample.get(key) is None}
        if sample.keys() & _WRAPPERS or sample.get("type") == "Feature":
            return None
        keys = _keys(file, [_flattened(sample)])
        types = {key: _arrow_type(name, sample[key]) for name, key in keys.items()}
        others = "infer" if file.spec.option else "ignore"
        parsing = pa.json.ParseOptions(pa.schema(types), unexpected_field_behavior=others)
        table = pa.json.read_json(pa.BufferReader(block.data), parse_options=parsing)
        table.validate(full=True)
    except ValueError, RecursionError, AttributeError, KeyError:
        return None
    has_empty_record = table[keys[col.PLACE]].null_count
    if (
        len(table) != block.n_lines
        or has_empty_record
        or not sample.keys() >= {*table.column_names}
    ):
        return None
    columns = {name: table[key].combine_chunks() for name, key in keys.items()}
    return Batch(file, block.first_line + np.arange(block.n_lines), columns)


def _arrow_type(name: str, value: Any) -> pa.DataType:
    """Return the type to read a key as. Only a measure may be a float: 1.50 could be an id."""
    if name in _MEASURES and not isinstance(value, str):
        return pa.float64()
    return pa.string() if value is None else _TYPES[type(value)]


def _by_line(file: SourceFile, block: Block) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(block.data.split(b"\n"), block.first_line):
        try:
            value = _DECODER.decode(line.decode()) if line.strip() else {}
        except UnicodeError:
            raise file.not_text(number) from None
        except ValueError, RecursionError:
            value = None
        is_whole_file = number == 1 and line.strip() == block.data.strip()
        for record in _unwrapped(value) if is_whole_file else [value]:
            if not isinstance(record, dict):
                problem = "this is not a JSON object. JSON Lines has one whole object on each line."
                file.reject(number, problem, MALFORMED)
            elif record:
                yield number, record


def _document(file: SourceFile, blocks: Iterator[Block]) -> Iterator[Batch]:
    data = bytearray()
    for block in blocks:
        data += block.data
        if len(data) > MAX_DOCUMENT_BYTES:
            raise DataError(
                f"{file.label} is one JSON value past the limit of {MAX_DOCUMENT_BYTES >> 20} MiB."
                " Save it as JSON Lines, with one object on each line."
            )
    try:
        records = _unwrapped(_DECODER.decode(data.decode()))
    except UnicodeDecodeError as error:
        raise file.not_text(1 + data.count(b"\n", 0, error.start)) from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise file.error(getattr(error, "lineno", 1), f"this is not valid JSON: {error}.") from None
    file.unit = "record"
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            file.reject(number, "this is not a JSON object.", MALFORMED)
    yield _to_batch(file, [pair for pair in enumerate(records, 1) if isinstance(pair[1], dict)])


def _unwrapped(value: Any) -> list[Any]:
    """Return the records of an array, of an object that wraps one, or of a lone object."""
    if isinstance(value, dict):
        return next((value[key] for key in _WRAPPERS if isinstance(value.get(key), list)), [value])
    return value if isinstance(value, list) else [value]


def _flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    if record.get("type") == "Feature":
        own_id = {"id": record["id"]} if "id" in record else {}
        geometry = (record.get("geometry") or {}).get("coordinates")
        record = {**own_id, **(record.get("properties") or {}), "coordinates": geometry}
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flattened(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {prefix + key: value}
        )
    return flat


def _keys(file: SourceFile, records: list[dict[str, Any]]) -> dict[str, str]:
    """Return the key of each column to read, among those of these records and of earlier ones."""
    headings = list(dict.fromkeys(chain(file.headings, *records)))
    return {name: headings[at] for name, at in choose_columns(file, headings).items()}


def _to_batch(file: SourceFile, numbered: list[tuple[int, dict[str, Any]]]) -> Batch:
    records = [_flattened(record) for _, record in numbered]
    batch = Batch(file, np.array([number for number, _ in numbered], dtype=np.int64), {})
    for name, key in _keys(file, records).items() if records else ():
        values = [record.get(key) for record in records]
        batch.columns[name] = pa.array(map(_as_text, values), pa.string())
        if name in (col.USER, col.PLACE, col.TEXT):
            is_text = np.array([isinstance(value, str | None) for value in values])
            batch.reject(~is_text, name, "is not text or a number.")
    return batch


def _as_text(value: Any) -> bytes | None:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Half of an emoji, left by cutting a post short, is valid JSON and invalid UTF-8.
    return None if value is None else text.encode(errors="replace")
