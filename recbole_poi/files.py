"""Writing files and folders so that a failure or a kill leaves the old ones or the new ones.

A folder is built inside a hidden work folder, which its writer keeps locked. A work folder with no
lock on it was left by a killed command, and the next command that comes by clears it away.
"""

import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from recbole_poi.errors import RunFolderError, WriteError

CHECKPOINT = ".checkpoint.npz"
_LOCK = ".lock"
_WORK_FOLDER = re.compile(r"\..*\.[0-9a-f]{8}\.partial")
# In a work folder: what is being built, what it replaces, and the files that are being moved out.
_NEW, _OLD, _MOVING = "new", "old", "moving"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a `WriteError` that names the path."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise WriteError(
            f"Cannot write {path}: {cause}. Put that right, or choose another path."
        ) from None


@contextmanager
def replace_file(file: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `file` if the block succeeds."""
    target = file.resolve()
    draft = target.with_name(f".{target.name}.draft")
    with writing(file):
        try:
            draft.touch()
            _copy_permissions(target, draft)
            yield draft
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()


def write_text(file: Path, text: str) -> None:
    """Write a file in UTF-8, all at once."""
    with replace_file(file) as draft:
        draft.write_text(text, "utf-8", errors="replace", newline="")


@contextmanager
def replace_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block succeeds.

    The new folder and its files get the permissions of the old ones. The caller decides whether
    what is at `folder` may be replaced.
    """
    target = folder.resolve()
    with _work_folder(target.parent, target.name) as work:
        draft = work / _NEW
        yield draft
        with writing(folder):
            if target.exists():
                for file in draft.iterdir():
                    _copy_permissions(target / file.name, file)
                _copy_permissions(target, draft)
                (work / _OLD).mkdir()
                target.rename(work / _OLD / target.name)
            draft.rename(target)


@contextmanager
def create_folder(folder: Path, *, last: str) -> Iterator[Path]:
    """Yield an empty folder whose files go into a new or empty `folder` if the block succeeds.

    Nothing there is ever replaced. A new folder appears all at once. One that exists may be a
    mount point or the working directory, so the files move into it, ending with `last`.
    """
    target = folder.resolve()
    with _work_folder(target if target.is_dir() else target.parent, target.name) as work:
        draft = work / _NEW
        yield draft
        with writing(folder):
            if not target.exists():
                draft.rename(target)
                return
            names = sorted((file.name for file in draft.iterdir()), key=lambda name: name == last)
            if not target.is_dir() or any((target / name).exists() for name in names):
                kept = draft.rename(work.with_name(work.stem.lstrip(".")))
                raise RunFolderError(
                    f"Something else wrote to {folder} meanwhile. See {kept} instead."
                )
            if work.parent == target:
                write_text(work / _MOVING, "\n".join(names))
            for name in names:
                shutil.move(draft / name, target / name)


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Make a folder if it is not there, and keep other commands out of it."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(folder / _LOCK).acquire(blocking=False)
        except Timeout:
            raise RunFolderError(
                f"Another command is writing {folder}. Wait for it to end."
            ) from None
    with lock:
        yield


def is_empty(folder: Path) -> bool:
    """Return whether a folder holds nothing but what a failed command of ours can leave."""
    recover(folder)
    return all(
        path.name in (_LOCK, CHECKPOINT)
        or path.match(".*.draft")
        or _WORK_FOLDER.fullmatch(path.name)
        for path in folder.iterdir()
    )


def recover(parent: Path) -> None:
    """Undo what killed commands had begun to write in `parent`."""
    for draft in parent.glob(f".*.partial/{_NEW}"):
        work = draft.parent
        if _WORK_FOLDER.fullmatch(work.name):
            # Timeout, which says that the writer is still alive, is an OSError too.
            with suppress(OSError), FileLock(work / _LOCK).acquire(blocking=False):
                _discard(work)


def checksum(file: Path) -> str:
    """Return a file's SHA-256."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def has_checksum(file: Path, expected: str) -> bool:
    """Return whether a file is as it was written. Git and editors may have changed line ends."""
    if checksum(file) == expected:
        return True
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest() == expected


@contextmanager
def _work_folder(parent: Path, name: str) -> Iterator[Path]:
    work = parent / f".{name}.{uuid.uuid4().hex[:8]}.partial"
    with ExitStack() as stack:
        with writing(parent):
            recover(parent)
            parent.mkdir(parents=True, exist_ok=True)
            work.mkdir(mode=0o700)
            stack.callback(_discard, work)
            stack.enter_context(FileLock(work / _LOCK))
            (work / _NEW).mkdir()
        yield work


def _discard(work: Path) -> None:
    """Remove a work folder, first undoing whatever part of its publication did not complete."""
    for old in work.glob(f"{_OLD}/*"):
        if not (work.parent / old.name).exists():
            old.rename(work.parent / old.name)
    if (work / _MOVING).exists() and any((work / _NEW).iterdir()):
        for name in (work / _MOVING).read_text("utf-8").splitlines():
            if not (work / _NEW / name).exists():
                (work.parent / name).unlink(missing_ok=True)
    shutil.rmtree(work, ignore_errors=True)


def _copy_permissions(old: Path, new: Path) -> None:
    if old.exists():
        shutil.copymode(old, new)
        if old.stat().st_gid != new.stat().st_gid:
            shutil.chown(new, group=old.stat().st_gid)
