"""Reversible percent-escaping of the text that RecBole's parser would damage."""

import re
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

# What pandas reads as a missing value, and RecBole's padding token.
_RESERVED = (
    "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>",
    "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null", "[PAD]",
)  # fmt: skip
_EMPTY = "%"
_UNSAFE = re.compile(r'[%"\x00-\x1f\x7f-\x9f\ufeff]|[^\S ]|^ | $')
_NOT_PLAIN_ASCII = r'[^ -~]|[%"]|^ | $|^$'


def escape(values: pa.Array, *, spaces: bool = False) -> pa.Array:
    """Return text that is safe as a token, or with `spaces` as one member of a token sequence."""
    suspect = pc.or_(
        pc.match_substring_regex(values, _NOT_PLAIN_ASCII), pc.is_in(values, pa.array(_RESERVED))
    )
    escaped = [_escape_one(value) for value in values.filter(suspect).to_pylist()]
    values = pc.replace_with_mask(values, suspect, pa.array(escaped, values.type))
    return pc.replace_substring(values, " ", "%20") if spaces else values


def unescape(values: pa.Array) -> pa.Array:
    """Undo `escape`."""
    marked = pc.match_substring(values, "%")
    plain = ["" if text == _EMPTY else unquote(text) for text in values.filter(marked).to_pylist()]
    return pc.replace_with_mask(values, marked, pa.array(plain, values.type))


def _escape_one(value: str) -> str:
    if value in _RESERVED:
        return _percent(value[0]) + value[1:]
    return _UNSAFE.sub(lambda match: _percent(match[0]), value) or _EMPTY


def _percent(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode())
