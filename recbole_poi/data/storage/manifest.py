"""The record of how a data set was made, which also marks a folder as ours to replace."""

import json
from pathlib import Path
from typing import Any

from recbole_poi.errors import DataError
from recbole_poi.files import checksum

MANIFEST = "manifest.json"
FORMAT = "recbole-poi"
FORMAT_VERSION = 1
_DISPOSABLE = {MANIFEST, "cache", ".DS_Store"}


def read_manifest(folder: Path) -> dict[str, Any]:
    """Return a data set's manifest, or nothing for a folder made elsewhere."""
    path = folder / MANIFEST
    if not path.is_file():
        return {}
    try:
        manifest = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise DataError(
            f"{path} cannot be read ({error}). Delete the data set and convert it again."
        ) from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        return {}
    if manifest.get("format_version") != FORMAT_VERSION:
        raise DataError(
            f"{folder} has format version {manifest.get('format_version')}, and this release reads "
            f"version {FORMAT_VERSION}. Install a newer recbole-poi, or convert the source again "
            "under another name."
        )
    return manifest


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Write the manifest last: it lists the files that are in `folder` now."""
    files = sorted(path.name for path in folder.iterdir())
    content = {
        **manifest,
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "files": files,
        "checksums": {name: checksum(folder / name) for name in files},
    }
    (folder / MANIFEST).write_bytes(json.dumps(content, indent=2).encode() + b"\n")


def check_replaceable(folder: Path) -> None:
    """Refuse a path that holds anything but an earlier data set of ours."""
    try:
        present = {path.name for path in folder.iterdir()}
    except FileNotFoundError:
        return
    except OSError as error:
        raise DataError(f"Cannot write {folder}: {error.strerror}. Choose another path.") from None
    manifest = read_manifest(folder)
    others = present - {*manifest.get("files", ()), *_DISPOSABLE} if manifest else present
    if others:
        raise DataError(
            f"{folder} holds files that convert did not write, such as {min(others)}, so it is "
            "left as it is. Move them elsewhere, or choose another --dataset or --data_path."
        )
