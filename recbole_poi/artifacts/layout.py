"""The files of a run folder, and the checks that they are as training wrote them."""

import hashlib
import json
import time
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from recbole_poi.errors import RunFolderError, UserError
from recbole_poi.files import checksum, has_checksum, is_empty

# Version 2 adds TABLES, MODEL, checksums of the result and the ranks, and held-out ratings.
FORMAT_VERSION = 2
RESULT = "result.json"
SETTINGS = "settings.yaml"
WEIGHTS = "weights.npz"
TABLES = "tables.npz"
MODEL = "model.json"
CHECKINS = "checkins.parquet"
PLACES = "places.parquet"
WORDS = "review_words.parquet"
RANKS = "test_ranks.npz"
WORD_VECTORS = "word_vectors.txt"
VECTORS = "place_vectors.txt"
_DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError, AttributeError)


def choose_folder(output: str | Path | None, name: str, parent: str = "saved") -> Path:
    """Return the folder to write: the given one if it is new or empty, else one in `parent`."""
    if output is None:
        return (
            Path(parent).expanduser()
            / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
        )
    folder = Path(output).expanduser()
    if folder.exists() and not (folder.is_dir() and is_empty(folder)):
        raise RunFolderError(
            f"{folder} is not an empty folder. Remove it, or give another --output."
        )
    return folder


def seal(folder: Path, result: dict[str, Any]) -> None:
    """Write the result with a checksum of every file and of itself. This completes a folder."""
    checksums = {file.name: checksum(file) for file in sorted(folder.iterdir())}
    record = json.loads(json.dumps(result)) | {
        "checksums": checksums,
        "format_version": FORMAT_VERSION,
    }
    checksums[RESULT] = _content_checksum(record)
    (folder / RESULT).write_text(json.dumps(record, indent=2) + "\n", "utf-8")


def read_record(folder: Path) -> dict[str, Any]:
    """Return what `seal` wrote."""
    if not (folder / RESULT).is_file():
        cause = f"it has no {RESULT}" if folder.is_dir() else "there is no such folder"
        raise RunFolderError(
            f"{folder} is not a run folder: {cause}. `train --output=DIR` writes one."
        )
    with reading(folder, RESULT):
        record = json.loads((folder / RESULT).read_bytes())
        if (version := record["format_version"]) > FORMAT_VERSION:
            raise RunFolderError(
                f"{folder} has format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade recbole-poi."
            )
        expected = record["checksums"].pop(RESULT, None)
        if (expected or version > 1) and expected != _content_checksum(record):
            raise _damaged(folder, f"{RESULT} is not as training wrote it")
        return record


def check_files(folder: Path, names: Iterable[str]) -> None:
    """Refuse files that are missing or changed. A changed file can still parse, and even fit."""
    checksums = read_record(folder)["checksums"]
    for name in names:
        if not (folder / name).is_file():
            raise _damaged(folder, f"{name} is missing")
        if name in checksums and not has_checksum(folder / name, checksums[name]):
            raise _damaged(folder, f"{name} is not as training wrote it")


@contextmanager
def reading(folder: Path, what: str) -> Iterator[None]:
    """Turn a failure to read a part of a run folder into a `RunFolderError`."""
    try:
        yield
    except UserError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, yaml.YAMLError) as error:
        raise _damaged(folder, f"{what}: {' '.join(str(error).split())[:200]}") from error


def _damaged(folder: Path, cause: str) -> RunFolderError:
    return RunFolderError(f"{folder} is damaged ({cause}). Copy it again, or retrain.")


def _content_checksum(record: dict[str, Any]) -> str:
    """Hash what a result says, however its JSON is laid out."""
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()
