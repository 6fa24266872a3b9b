"""A data set on disk: two atomic files, the check-ins' text, and a manifest."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from recbole_poi.data import columns as col
from recbole_poi.data.cache import ArrayCache
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.epoch_times import epoch_seconds
from recbole_poi.data.privacy import private_places
from recbole_poi.data.storage.atomic import (
    CHECKIN_TYPES,
    PLACE_TYPES,
    FileSettings,
    read_atomic,
    write_atomic,
)
from recbole_poi.data.storage.manifest import check_replaceable, read_manifest, write_manifest
from recbole_poi.data.storage.side_files import read_graph, with_user_columns
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError, did_you_mean
from recbole_poi.files import has_checksum, recover, replace_folder, writing

# RecBole's Gowalla has these on each check-in.
_POSITION_TYPES = {col.LATITUDE: "float", col.LONGITUDE: "float"}
_TEXT_SCHEMA = pa.schema({"row": pa.int64(), col.TEXT: pa.large_string()})


def write_dataset(
    folder: Path,
    tables: Tables,
    manifest: dict[str, Any],
    *,
    text: Iterable[pa.Array] | None = None,
) -> None:
    """Write a data set all at once, in place of an earlier one or of an empty folder.

    Args:
        folder: The data set's folder, whose name is the data set's.
        tables: The check-ins and places.
        manifest: What to record about their origin, as JSON values.
        text: The check-ins' text in consecutive pieces, for text too large to be a column.
    """
    check_replaceable(folder)
    checkins = tables.checkins
    if text is None and col.TEXT in checkins:
        text = pa.chunked_array(pa.array(checkins[col.TEXT], pa.large_string())).chunks
    with writing(folder), replace_folder(folder) as draft, ThreadPoolExecutor(1) as pool:
        atomic = pool.submit(_write_atomic_files, draft, folder.name, tables)
        if text is not None:
            _write_text(draft / f"{folder.name}.text.parquet", text)
        sizes = {"rows": len(checkins), "place_rows": len(tables.places)}
        write_manifest(draft, {**manifest, **sizes, "row_order": atomic.result()})
        check_replaceable(folder)  # Writing may have taken minutes.


def _write_atomic_files(folder: Path, name: str, tables: Tables) -> str:
    write_atomic(folder / f"{name}.inter", tables.checkins, CHECKIN_TYPES)
    write_atomic(folder / f"{name}.item", tables.places, PLACE_TYPES)
    return _row_order(tables.checkins)


def _write_text(path: Path, pieces: Iterable[pa.Array]) -> None:
    with pq.ParquetWriter(
        path,
        _TEXT_SCHEMA,
        compression="zstd",
        compression_level=1,
        use_dictionary=False,
        write_statistics=False,
        column_encoding={"row": "DELTA_BINARY_PACKED"},
    ) as writer:
        start = 0
        for piece in pieces:
            rows = np.arange(start, start + len(piece))
            writer.write_table(pa.table([rows, piece.cast(pa.large_string())], schema=_TEXT_SCHEMA))
            start += len(piece)


def _row_order(checkins: pd.DataFrame) -> str:
    """Return a digest of which user and place is in which row."""
    digest = hashlib.sha256()
    for name in (col.USER, col.PLACE):
        codes, ids = pd.factorize(checkins[name])
        digest.update(codes.astype("<i4").tobytes())
        digest.update("\t".join(ids.astype("str").tolist()).encode())
    return digest.hexdigest()


def read_dataset(
    folder: Path,
    *,
    with_text: bool = False,
    settings: FileSettings | None = None,
    benchmark_filename: Sequence[str] | None = None,
) -> Tables:
    """Load a data set of ours, or a folder of atomic files made elsewhere.

    Args:
        folder: The data set's folder.
        with_text: Add the check-ins' text, if there is any.
        settings: How to read the files. The result has our names for their fields.
        benchmark_filename: The suffixes of three files, NAME.SUFFIX.inter, that hold the training,
            validation and test rows.

    Returns:
        The tables. A `timestamp` always comes with a `utc_offset`, zero where none is known.
    """
    if not folder.exists():
        recover(folder.resolve().parent)
    manifest, settings = read_manifest(folder), settings or FileSettings()
    if benchmark_filename is None:
        path = folder / f"{folder.name}.inter"
        checkins = _read_checkins(path, settings, escaped=bool(manifest))
        _check_rows(path, len(checkins), manifest.get("rows"))
        _check_unchanged(path, manifest)
        # A manifest written by 0.1.0 has this digest and no checksums.
        if (
            manifest
            and "checksums" not in manifest
            and _row_order(checkins) != manifest["row_order"]
        ):
            raise _edited(path)
    else:
        checkins = _read_parts(folder, benchmark_filename, settings, escaped=bool(manifest))

    text_path = folder / f"{folder.name}.text.parquet"
    if with_text and text_path.name in manifest.get("files", ()):
        checkins[col.TEXT] = _read_text(text_path, checkins, manifest)
        _check_unchanged(text_path, manifest)

    places = _read_places(folder, manifest, settings)
    if not manifest and "item" in (settings.load_col or ()):  # RecBole drops the other rows.
        checkins = checkins[checkins[col.PLACE].isin(places[col.PLACE])]
    places = with_every_place(places, checkins[col.PLACE])
    for name in checkins.columns.intersection(_POSITION_TYPES):
        first = checkins.groupby(checkins[col.PLACE].astype("str"))[name].first()
        places[name] = places.get(name, places[col.PLACE].map(first))
        checkins = checkins.drop(columns=name)
    checkins = with_user_columns(checkins, folder, settings)
    if manifest and settings.load_col is not None:
        places[col.PRIVATE] = _private_flags(places, checkins)
        checkins = _only_listed(checkins, "inter", settings)
        places = _only_listed(places, "item", settings)
    graph = read_graph(folder, settings, escaped=bool(manifest))
    return Tables(checkins, places, manifest, ArrayCache(folder / "cache"), graph)


def _read_places(folder: Path, manifest: Mapping[str, Any], settings: FileSettings) -> pd.DataFrame:
    path = folder / f"{folder.name}.item"
    is_listed = "item" in (settings.load_col or ())
    if not (manifest or is_listed or (settings.loads("item") and path.exists())):
        return pd.DataFrame({col.PLACE: pd.Series(dtype="str")})
    places = read_atomic(path, PLACE_TYPES, settings, escaped=bool(manifest))
    _check_rows(path, len(places), manifest.get("place_rows"))
    _check_unchanged(path, manifest)
    places = places.astype(dict.fromkeys(places.select_dtypes("category"), "str"))
    return places.drop_duplicates(col.PLACE)


def _private_flags(places: pd.DataFrame, checkins: pd.DataFrame) -> np.ndarray:
    """Mark the homes while their names and categories, which `load_col` may drop, are at hand."""
    visitors = checkins.groupby(checkins[col.PLACE].astype("str"))[col.USER].nunique()
    n_visitors = np.r_[0, visitors.reindex(places[col.PLACE], fill_value=0)]
    return private_places(Catalogue(places), n_visitors)[1:].astype(float)


def _only_listed(table: pd.DataFrame, suffix: str, settings: FileSettings) -> pd.DataFrame:
    """Drop what `load_col` leaves out of our own file. The split and who lives where are kept."""
    listed = settings.listed(suffix, table) or []
    kept = {*listed, col.USER, col.PLACE, col.SPLIT, col.TEXT, col.PRIVATE}
    if col.TIME in kept:
        kept |= {col.UTC_OFFSET, col.TRAJECTORY}
    return table[[name for name in table if name in kept]]


def _check_rows(path: Path, found: int, written: int | None) -> None:
    if written not in (None, found):
        raise DataError(
            f"{path} has {found:,} rows, but was written with {written:,}: it was cut short or "
            "edited. Convert the source again."
        )


def _check_unchanged(path: Path, manifest: Mapping[str, Any]) -> None:
    expected = manifest.get("checksums", {}).get(path.name)
    if expected and not has_checksum(path, expected):
        raise _edited(path)


def _edited(path: Path) -> DataError:
    return DataError(
        f"{path} is not as convert wrote it. Make any change in the source, and convert it again."
    )


def _read_checkins(path: Path, settings: FileSettings, *, escaped: bool) -> pd.DataFrame:
    _require(path)
    checkins = read_atomic(path, CHECKIN_TYPES | _POSITION_TYPES, settings, escaped=escaped)
    if checkins.empty:
        raise DataError(f"{path} has a header and no check-ins. Convert the source again.")

    def refuse(name: str, wrong: pd.Series, problem: str) -> None:
        if wrong.any():
            field = settings.fields.get(name, name)
            raise DataError(
                f"{path}, data row {wrong.argmax() + 1}: {field} {problem}. "
                "Repair the row, or convert the source again."
            )

    if not escaped:
        refuse(col.USER, checkins[col.USER] == "", "is empty")
        refuse(col.PLACE, checkins[col.PLACE] == "", "is empty")
    if col.SPLIT in checkins:
        refuse(col.SPLIT, ~checkins[col.SPLIT].isin(col.PARTS), "is not train, valid or test")
    if col.TIME not in checkins:
        return checkins.drop(columns=col.UTC_OFFSET, errors="ignore")
    if col.UTC_OFFSET not in checkins:
        checkins.insert(checkins.columns.get_loc(col.TIME) + 1, col.UTC_OFFSET, 0)
    if not escaped:
        checkins[col.TIME] = epoch_seconds(checkins[col.TIME].to_numpy())
    for name in (col.TIME, col.UTC_OFFSET):
        refuse(name, ~np.isfinite(checkins[name]), "is missing")
    return checkins.astype({col.TIME: np.int64, col.UTC_OFFSET: np.int64})


def _require(path: Path) -> None:
    if path.is_file():
        return
    folder = path.parent
    if others := sorted(other.name for other in folder.glob("*.inter")):
        raise DataError(
            f"There is no {path}. The folder holds {', '.join(others)}: the files must be named "
            "after the folder, and ready-made parts need benchmark_filename."
        )
    hint = did_you_mean(
        folder.name, (other.parent.name for other in folder.parent.glob("*/*.inter"))
    )
    raise DataError(
        f"There is no data set {folder.name!r}: {path} does not exist.{hint} Make it with "
        f"`recbole-poi convert table CHECKINS --dataset={folder.name}`, or set --data_path."
    )


def _read_parts(
    folder: Path, suffixes: Sequence[str], settings: FileSettings, *, escaped: bool
) -> pd.DataFrame:
    if isinstance(suffixes, str) or len(suffixes) != len(col.PARTS):
        raise DataError("benchmark_filename needs three suffixes, such as [train, valid, test].")
    paths = [folder / f"{folder.name}.{suffix}.inter" for suffix in suffixes]
    parts = [
        _read_checkins(path, settings, escaped=escaped).assign(**{col.SPLIT: part})
        for path, part in zip(paths, col.PARTS, strict=True)
    ]
    for path, part in zip(paths, parts, strict=True):
        if different := set(part) ^ set(parts[0]):
            raise DataError(
                f"Only one of {paths[0]} and {path} has {min(different)}. "
                "Give all three files the same fields."
            )
    return pd.concat(parts, ignore_index=True)


def _read_text(path: Path, checkins: pd.DataFrame, manifest: Mapping[str, Any]) -> pd.Series:
    try:
        with pq.ParquetFile(path) as file:
            table = file.read().select(_TEXT_SCHEMA.names).cast(_TEXT_SCHEMA)
    except (OSError, KeyError, pa.ArrowException) as error:
        raise DataError(f"{path} cannot be read ({error}). Convert the source again.") from None
    same_rows = np.array_equal(table["row"].to_numpy(), np.arange(len(checkins)))
    if not same_rows or _row_order(checkins) != manifest.get("row_order"):
        raise DataError(
            f"The text in {path} no longer lines up with the check-ins: rows were added, removed "
            "or reordered. Make the change in the source, and convert it again."
        )
    return table[col.TEXT].fill_null("").to_pandas()


def with_every_place(places: pd.DataFrame, visited: pd.Series) -> pd.DataFrame:
    """Return `places`, followed by an empty row for each visited place that it lacks."""
    ids = pd.Series(visited.unique()).astype("str")
    extra = pd.DataFrame({col.PLACE: ids[pd.Index(places[col.PLACE]).get_indexer(ids) < 0]})
    if extra.empty:
        return places.reset_index(drop=True)
    for name in places.columns.intersection([col.CATEGORIES, col.TAGS]):
        extra[name] = [[] for _ in range(len(extra))]
    return pd.concat([places, extra], ignore_index=True).fillna(
        dict.fromkeys(places.select_dtypes("str"), "")
    )
