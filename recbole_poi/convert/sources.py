"""Finding a reader's files in a folder, beside a file, or inside a download.

An archive is read once, in its own order, as a stream. Nothing is extracted, so the paths that it
holds serve only as names.
"""

import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from rich.progress import Progress

from recbole_poi.convert.options import Options
from recbole_poi.convert.source_file import FileSpec, SourceFile
from recbole_poi.errors import DataError
from recbole_poi.terminal import printable

MAX_UNPACKED_BYTES = 32 << 30
# Real check-ins and reviews pack about 3 to 1. Small files may pack as well as they like.
MAX_PACKING_RATIO = 100
FREE_UNPACKED_BYTES = 64 << 20

_ARCHIVES = (".zip", ".tar", ".tgz")
_UNREADABLE = (".xls", ".ods", ".7z", ".rar", ".bz2", ".xz", ".zst")
_GZIP_MAGIC = b"\x1f\x8b"
_CHUNK_BYTES = 1 << 18
_MAX_NESTING = 2  # Yelp's download is a tar inside a zip.
_UNPACKING_ERRORS = (zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


def check_unpacked(label: str, unpacked: int, packed: int) -> None:
    """Refuse a file that unpacks past the limits."""
    if unpacked > min(MAX_UNPACKED_BYTES, FREE_UNPACKED_BYTES + MAX_PACKING_RATIO * packed):
        raise DataError(
            f"{label} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB, or of "
            f"{MAX_PACKING_RATIO} times its size. If you trust it, convert an unpacked copy."
        )


@contextmanager
def reading_file(label: str) -> Iterator[None]:
    """Turn a failure to read or unpack into a `DataError`."""
    try:
        yield
    except (OSError, EOFError, RuntimeError, *_UNPACKING_ERRORS) as error:
        raise DataError(
            f"Cannot read {label}: {error}. If the file is damaged or cut short, get it again."
        ) from None


class Sources:
    """Opens input files, and shows how far they are read.

    Attributes:
        paths: The files on disk that were opened.
        opened: The files that were read, in archives or not.
        missing: The names of the files that were looked for and not found.
    """

    def __init__(self, options: Options, progress: Progress) -> None:
        self._options = options
        self._progress = progress
        self.paths: list[Path] = []
        self.opened: list[SourceFile] = []
        self.missing: list[str] = []

    def files(self, source: Path, specs: Sequence[FileSpec], expected: str) -> Iterator[SourceFile]:
        """Yield the files that match `specs`. Each closes when the next is asked for.

        Args:
            source: A folder, an archive or a file.
            specs: The files to look for.
            expected: Their usual names, for the message when none is found.
        """
        only_places = all(spec.holds == "places" for spec in specs)
        search = _Search(specs, "" if only_places else self._options.only)
        with reading_file(str(source)):
            paths = search.on_disk(source, skipping=self.paths)
        for path, spec in paths.items():
            self.paths.append(path)
            with reading_file(str(path)), path.open("rb") as raw:
                yield from self._read(path, raw, spec, search)
        if not any(only_places or spec.holds != "places" for spec in search.found):
            raise DataError(
                f"{source} holds no {expected}. Check the path, and the kind of source."
            )
        releases = {"", *(spec.release for spec in search.found)}
        for spec in specs:
            if spec.release in releases and spec not in search.found:
                if spec.essential:
                    raise DataError(f"{source} holds no {spec.name} file. Keep the set together.")
                self.missing.append(spec.name)

    def _read(
        self, path: Path, raw: Any, spec: FileSpec | None, search: _Search
    ) -> Iterator[SourceFile]:
        size = path.stat().st_size
        task = self._progress.add_task(f"Reading {printable(path.name)}", total=size)

        def show_position() -> None:
            self._progress.update(task, completed=size if raw.closed else raw.tell())

        for label, name, found, stream in search.members(str(path), path.name, spec, raw, size):
            suffix = PurePosixPath(_plain_name(name)).suffix
            self.opened.append(
                SourceFile(label, suffix, found, stream, self._options, show_position)
            )
            yield self.opened[-1]
        self._progress.remove_task(task)


class _Search:
    """The files that a reader wants, and those that have been found."""

    def __init__(self, specs: Sequence[FileSpec], only: str) -> None:
        self.specs = specs
        self.only = only.lower()
        self.found: dict[FileSpec, str] = {}

    def on_disk(self, source: Path, skipping: list[Path]) -> dict[Path, FileSpec | None]:
        """Return the files to open, each with what it is. That is None for an archive."""
        if not source.exists():
            raise DataError(f"There is no file or folder {source}. Check the path.")
        if not (source.is_dir() or source.is_file()) or source.suffix.lower() in _UNREADABLE:
            raise DataError(
                f"{source} is not a kind of file that convert reads. Save it as CSV, JSON, Parquet "
                "or .xlsx: plain, or in a zip, tar or gzip."
            )
        if source.is_file():
            return {source: None} if _is_archive(source.name) else self._beside(source)
        paths = [path for depth in ("*", "*/*", "*/*/*") for path in sorted(source.glob(depth))]
        others = [
            path for path in paths if path.is_file() and not any(map(path.samefile, skipping))
        ]
        names = [str(path.relative_to(source)) for path in others]
        if chosen := self._claim(names, f"{source}/{{}}"):
            return {source / name: spec for name, spec in chosen.items()}
        return {source / name: None for name in names if _is_archive(name)}

    def members(
        self, label: str, name: str, spec: FileSpec | None, stream: Any, packed: int, depth: int = 0
    ) -> Iterator[tuple[str, str, FileSpec, Any]]:
        """Yield the label, name, spec and bytes of a file, or of each wanted one in an archive."""
        if depth:
            stream = _limited(stream, label, packed)
        if stream.peek(2)[:2] == _GZIP_MAGIC:  # Yelp's tar is gzipped without saying so.
            stream = _limited(gzip.GzipFile(fileobj=stream), label, packed)
        if spec:
            yield label, name, spec, stream
            return
        unpack = self._zipped if name.lower().endswith(".zip") else self._tarred
        for inner, found, content in unpack(stream, label, packed):
            if found or (_is_archive(inner) and inner[-4:] != ".zip" and depth + 1 < _MAX_NESTING):
                inner_label = f"{printable(inner)} in {label}"
                yield from self.members(inner_label, inner, found, content(), packed, depth + 1)

    def _zipped(self, stream: Any, label: str, packed: int) -> Iterator[tuple[str, Any, Any]]:
        with zipfile.ZipFile(stream) as archive:
            check_unpacked(label, sum(member.file_size for member in archive.infolist()), packed)
            names = [member.filename for member in archive.infolist() if not member.is_dir()]
            chosen = self._claim(names, f"{{}} in {label}")
            for name in names:
                yield name, chosen.get(name), partial(archive.open, name)

    def _tarred(self, stream: Any, label: str, packed: int) -> Iterator[tuple[str, Any, Any]]:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=_CHUNK_BYTES) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                check_unpacked(label, member.offset_data + member.size, packed)
                spec = self._claim([member.name], f"{{}} in {label}").get(member.name)
                yield member.name, spec, partial(archive.extractfile, member)
        while stream.read(_CHUNK_BYTES):  # A checksum is verified at the end of its stream.
            pass

    def _beside(self, file: Path) -> dict[Path, FileSpec | None]:
        """Return a file, and those beside it that belong with it."""
        spec, own_set = self._match(file.name)
        spec = spec or next((one for one in self.specs if one.any_name), None)
        if spec is None:
            return {}
        self.found[spec] = str(file)
        names = []
        for path in sorted(file.parent.iterdir()):
            other, its_set = self._match(path.name)
            if (
                other
                and not _clash(other, spec)
                and (own_set == its_set or None in (own_set, its_set))
            ):
                names.append(path.name)
        others = self._claim(names, f"{file.parent}/{{}}")
        return {file: spec, **{file.parent / name: other for name, other in others.items()}}

    def _match(self, path: str) -> tuple[FileSpec | None, str | None]:
        """Return what a file is, and the name of its data set."""
        for spec in self.specs:
            if match := re.fullmatch(spec.pattern, _plain_name(path)):
                return spec, match.groupdict("").get("set")
        return None, None

    def _claim(self, names: list[str], label: str) -> dict[str, FileSpec]:
        """Return the wanted files. The parts of a split are preferred to a file of all the rows."""
        visible = (name for name in names if self.only in name.lower() and not _is_hidden(name))
        chosen = {name: spec for name in visible if (spec := self._match(name)[0])}
        if len({spec.part for spec in chosen.values()} - {""}) > 1:
            chosen = {name: spec for name, spec in chosen.items() if not spec.any_name}
        for name, spec in chosen.items():
            own_label = label.replace("{}", printable(name), 1)
            for other in filter(partial(_clash, spec), self.found):
                raise DataError(
                    f"{self.found[other]} and {own_label} cannot be read together. Give one "
                    "as the source, or a part of its name as --only=TEXT."
                )
            self.found[spec] = own_label
        return chosen


class _Unpacked(io.RawIOBase):
    """A stream out of an archive, held to the limits whatever size the archive declares."""

    def __init__(self, stream: Any, label: str, packed: int) -> None:
        self._stream = stream
        self._label = label
        self._packed = packed
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with reading_file(self._label):
            count = self._stream.readinto(buffer)
        self._size += count
        check_unpacked(self._label, self._size, self._packed)
        return count


def _limited(stream: Any, label: str, packed: int) -> io.BufferedReader:
    return io.BufferedReader(_Unpacked(stream, label, packed), _CHUNK_BYTES)


def _clash(first: FileSpec, second: FileSpec) -> bool:
    return first.name == second.name or len({first.release, second.release} - {""}) > 1


def _plain_name(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).name.lower().removesuffix(".gz")


def _is_hidden(path: str) -> bool:
    return bool(re.search(r"(^|[/\\])\.[^./\\]", path))


def _is_archive(path: str) -> bool:
    return _plain_name(path).endswith(_ARCHIVES) and not _is_hidden(path)
