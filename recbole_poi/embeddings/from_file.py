"""Place vectors that a user made elsewhere, as with a language model."""

from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from recbole_poi.errors import DataError

_FORMATS = (
    "Give a CSV, TSV or Parquet table with the place's id and then its numbers, an .npz with `ids` "
    "and `vectors`, or word2vec's text format."
)


def vectors_from_file(file: Path, place_ids: list[str], size: int) -> tuple[np.ndarray, int]:
    """Return `[places, size]` vectors, and how many places the file has.

    Longer vectors are reduced to their principal components, and shorter ones rotated into the
    larger space. A place that the file lacks gets the mean.
    """
    try:
        table = read_vectors(file)
        known = table.to_numpy(np.float64)
    except (OSError, ValueError, KeyError, IndexError, TypeError) as error:
        raise DataError(f"Cannot read the vectors in {file} ({error}). {_FORMATS}") from None
    if not known.size or not np.isfinite(known).all():
        raise DataError(f"{file} has no vectors, or some lack a number. {_FORMATS}")
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()][0]
        raise DataError(f"{file} has two vectors for {twice!r}. Keep one.")
    rows = table.index.get_indexer(place_ids)
    is_found = rows >= 0
    if not is_found.any():
        raise DataError(
            f"No id in {file} is a place's: it has {table.index[0]!r}, and they are like "
            f"{place_ids[-1]!r}. Use the data set's ids."
        )

    known = known[rows[is_found]] - known[rows[is_found]].mean(axis=0)
    width = known.shape[1]
    if width > size:
        known = known @ np.linalg.eigh(known.T @ known)[1][:, : -size - 1 : -1]
    elif width < size:
        known = known @ np.linalg.qr(np.random.default_rng(0).normal(size=(size, width)))[0].T
    vectors = np.zeros((len(place_ids), size), dtype=np.float32)
    vectors[is_found] = known / max(np.sqrt(np.mean(known**2)), np.finfo(np.float32).tiny)
    return vectors, int(is_found.sum())


def read_vectors(file: Path) -> pd.DataFrame:
    """Return a row of numbers for each id."""
    match file.suffix.lower():
        case ".npz":
            with np.load(file) as arrays:
                return pd.DataFrame(arrays["vectors"], arrays["ids"].astype(str))
        case ".parquet":
            table = pd.read_parquet(file)
            table = table if table.index.name else table.set_index(table.columns[0])
            numbers = table.iloc[:, 0].tolist() if table.shape[1] == 1 else table.to_numpy()
            return pd.DataFrame(numbers, table.index.astype("str"))
        case ".csv" | ".tsv":
            separator = "," if file.suffix.lower() == ".csv" else "\t"
            table = pd.read_csv(file, sep=separator, header=None, dtype=str, na_filter=False)
            table = table.set_index(0)
            numbers = pd.to_numeric(table.iloc[0], errors="coerce")
            counts_up = any(numbers.tolist() == list(range(n, n + len(numbers))) for n in (0, 1))
            has_header = numbers.isna().all() or counts_up
            return table.iloc[1:] if has_header else table
    options = {"header": None, "skiprows": 1, "quoting": 3, "keep_default_na": False}
    return pd.read_csv(file, sep=r"\s+", converters={0: unquote}, **options).set_index(0)
