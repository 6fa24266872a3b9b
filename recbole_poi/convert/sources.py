"""Finding a reader's files in a folder, beside a file, or inside a download.

An archive is read once, in its own order, as a stream. Nothing is extracted, so the paths that it
holds serve only as names.
"""

import gzip
import hashlib
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from threading import Event
from typing import IO, Any

from rich.progress import Progress

from recbole_poi.convert.options import Options
from recbole_poi.convert.source_file import Role, SourceFile
from recbole_poi.errors import DataError

MAX_UNPACKED_BYTES = 32 << 30
# Real check-ins and reviews pack about 3 to 1. Small files may pack as well as they like.
MAX_PACKING_RATIO = 100
FREE_UNPACKED_BYTES = 64 << 20

_TARS = (".tar", ".tgz")
_ARCHIVES = (".zip", *_TARS)
_UNREADABLE = (".xlsx", ".xls", ".ods", ".7z", ".rar", ".bz2", ".xz", ".zst")
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 18
# zipfile raises RuntimeError for a password or a compression method that it lacks.
_DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


def _plain_name(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).name.lower().removesuffix(".gz")


def _printable(name: str) -> str:
    return name if name.isprintable() else ascii(name)


@contextmanager
def _reading(label: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DataError(
            f"Cannot read {label}: {error}. If the file is damaged or cut short, get it again."
        ) from None


def check_unpacked(label: str, unpacked: int, packed: int) -> None:
    """Refuse a file that unpacks past the limits."""
    if unpacked > min(MAX_UNPACKED_BYTES, FREE_UNPACKED_BYTES + MAX_PACKING_RATIO * packed):
        raise DataError(
            f"{label} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB, or of "
            f"{MAX_PACKING_RATIO} times its size. If you trust it, convert an unpacked copy."
        )


class _Unpacked(io.RawIOBase):
    """A stream out of an archive, held to the limits whatever size the archive declares."""

    def __init__(self, stream: Any, label: str, packed_bytes: Callable[[], int]) -> None:
        self._stream, self._label, self._packed_bytes, self._size = stream, label, packed_bytes, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _reading(self._label):
            count = self._stream.readinto(buffer)
        self._size += count
        check_unpacked(self._label, self._size, self._packed_bytes())
        return count


class _Search:
    """The roles that a reader wants filled, and the files that have filled them."""

    def __init__(self, roles: Sequence[Role], only: str) -> None:
        self.roles, self.only = roles, only.lower()
        self.found: dict[Role, str] = {}

    def role_of(self, path: str) -> Role | None:
        name = _plain_name(path).removesuffix(".zip")
        if name.startswith(".") or self.only not in path.lower():
            return None
        return next((role for role in self.roles if re.fullmatch(role.pattern, name)), None)

    def claim(self, role: Role, label: str) -> None:
        for other, other_label in self.found.items():
            if other.name == role.name or other.release != role.release:
                raise DataError(
                    f"{other_label} and {label} cannot be read together. Give one of them as the "
                    "source, or a part of its name as --only=TEXT."
                )
        self.found[role] = label

    def in_folder(self, folder: Path) -> list[Path]:
        """Return the wanted files or, if none lies there unpacked, the archives."""
        names = [
            path.relative_to(folder)
            for pattern in ("*", "*/*", "*/*/*")
            for path in sorted(folder.glob(pattern))
            if path.is_file()
        ]
        names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
        wanted = [name for role in self.roles for name in names if self.role_of(str(name)) == role]
        archives = [name for name in names if _plain_name(name.name).endswith(_ARCHIVES)]
        return [folder / name for name in wanted or archives]

    def beside(self, file: Path) -> list[Path]:
        """Return a file, and those beside it that belong with it."""
        role = self.role_of(file.name)
        if role is None or len(self.roles) == 1:
            return [file]
        return [file] + [
            path
            for path in sorted(file.parent.iterdir())
            if (other := self.role_of(path.name))
            and other.release == role.release
            and other.name != role.name
        ]


class Sources:
    """Opens input files, shows how far they are read, and hashes them meanwhile."""

    def __init__(self, options: Options, progress: Progress) -> None:
        self._options, self._progress = options, progress
        self._hasher, self._stop = ThreadPoolExecutor(1), Event()
        self._digests: dict[Path, Future[str]] = {}
        self.opened: list[SourceFile] = []

    def close(self) -> None:
        """Give up any hashing that is still going on."""
        self._stop.set()
        self._hasher.shutdown()

    def describe(self) -> list[dict[str, Any]]:
        """Return the name, size and SHA-256 of each file on disk that was opened."""
        return [
            {"file": path.name, "bytes": path.stat().st_size, "sha256": digest.result()}
            for path, digest in self._digests.items()
        ]

    def files(self, source: Path, roles: Sequence[Role], expected: str) -> Iterator[SourceFile]:
        """Yield the files that fill `roles`, in any order. Each closes when the next is asked for.

        Args:
            source: A folder, an archive or a file. A file fills a lone role whatever its name.
            roles: The files to look for.
            expected: Their usual names, for the message when none is found.
        """
        essential = {role for role in roles if role.checkins}
        search = _Search(roles, self._options.only if essential else "")
        with _reading(str(source)):
            if not source.exists():
                raise DataError(f"There is no file or folder {source}. Check the path.")
            if not (source.is_dir() or source.is_file()) or source.suffix.lower() in _UNREADABLE:
                raise DataError(
                    f"{source} is not a kind of file that convert reads. Save it as CSV, JSON "
                    "Lines or Parquet: plain, or in a zip, tar or gzip."
                )
            paths = search.in_folder(source) if source.is_dir() else search.beside(source)
        claimed: dict[Path, Role | None] = {}
        for path in paths:
            if _plain_name(path.name).endswith(_ARCHIVES):
                claimed[path] = None
            elif role := roles[0] if len(roles) == 1 else search.role_of(str(path)):
                search.claim(role, str(path))
                claimed[path] = role
        for path, role in claimed.items():
            yield from self._read(path, role, search)
        if (essential or set(roles)).isdisjoint(search.found):
            raise DataError(
                f"{source} holds no {expected}. Check the path, and the kind of source."
            )

    def _read(self, path: Path, role: Role | None, search: _Search) -> Iterator[SourceFile]:
        with _reading(str(path)), path.open("rb") as raw:
            self._digests[path] = self._hasher.submit(self._hash, path)
            size = path.stat().st_size
            task = self._progress.add_task(f"Reading {_printable(path.name)}", total=size)
            walk = _Walk(search, raw, size)
            for label, name, member_role, stream in walk.members(str(path), role):
                file = SourceFile(
                    label,
                    PurePosixPath(_plain_name(name)).suffix,
                    member_role,
                    stream,
                    self._options.skip_bad_lines,
                    lambda: self._progress.update(task, completed=walk.position()),
                )
                self.opened.append(file)
                yield file
            self._progress.remove_task(task)

    def _hash(self, path: Path) -> str:
        digest = hashlib.sha256()
        with _reading(str(path)), path.open("rb") as file:
            while not self._stop.is_set() and (chunk := file.read(16 * _CHUNK_BYTES)):
                digest.update(chunk)
        return digest.hexdigest()


_Member = tuple[str, str, Role, IO[bytes]]


class _Walk:
    """Goes through one file on disk, and yields the label, name, role and bytes of each member."""

    def __init__(self, search: _Search, raw: io.BufferedReader, size: int) -> None:
        self._search, self._raw, self._size = search, raw, size

    def position(self) -> int:
        return self._size if self._raw.closed else self._raw.tell()

    def members(self, label: str, role: Role | None) -> Iterator[_Member]:
        if role:
            yield label, label, role, self._gunzipped(self._raw, label)
        elif label.lower().endswith(".zip"):
            yield from self._zip(label)
        else:
            yield from self._tar(self._raw, label)

    def _limited(self, stream: Any, label: str) -> io.BufferedReader:
        return io.BufferedReader(_Unpacked(stream, label, self.position), _CHUNK_BYTES)

    def _gunzipped(self, stream: io.BufferedReader, label: str) -> io.BufferedReader:
        # By content, since Yelp's yelp_dataset.tar is gzipped without saying so.
        if stream.peek(2)[:2] != _GZIP_MAGIC:
            return stream
        return self._limited(gzip.GzipFile(fileobj=stream), label)

    def _claim(self, name: str, archive_label: str) -> tuple[str, Role | None]:
        label, role = f"{_printable(name)} in {archive_label}", self._search.role_of(name)
        if role is None or name.lower().endswith(".zip"):
            return label, None
        self._search.claim(role, label)
        return label, role

    def _zip(self, label: str) -> Iterator[_Member]:
        with zipfile.ZipFile(self._raw) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            check_unpacked(label, sum(member.file_size for member in members), self._size)
            claims = [self._claim(member.filename, label) for member in members]
            for member, (inner, role) in zip(members, claims, strict=True):
                name = _plain_name(member.filename)
                if role or (name.endswith(_TARS) and not name.startswith(".")):
                    with archive.open(member) as packed:
                        stream = self._limited(packed, inner)
                        if role:
                            yield inner, name, role, self._gunzipped(stream, inner)
                        else:
                            yield from self._tar(stream, inner)

    def _tar(self, packed: io.BufferedReader, label: str) -> Iterator[_Member]:
        stream = self._gunzipped(packed, label)
        with tarfile.open(fileobj=stream, mode="r|", bufsize=_CHUNK_BYTES) as archive:
            for member in archive:
                check_unpacked(label, member.offset_data + member.size, self._size)
                inner, role = self._claim(member.name, label) if member.isfile() else ("", None)
                if role:
                    content = self._limited(archive.extractfile(member), inner)
                    yield inner, member.name, role, self._gunzipped(content, inner)
        while stream.read(_CHUNK_BYTES):  # A checksum is verified at the end of its stream.
            pass
