"""Where the package's YAML files are, and how a folder is written all at once."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recbole_poi.errors import UserError

_PACKAGE = Path(__file__).parent
# Inside the package in a wheel, beside it in a clone.
PROPERTIES = (_PACKAGE if (_PACKAGE / "properties").is_dir() else _PACKAGE.parent) / "properties"


def preset_file(command: str, name: str) -> Path:
    """Return the file of one of a command's presets."""
    presets = {path.stem: path for path in sorted((PROPERTIES / "preset" / command).glob("*.yaml"))}
    if name not in presets:
        raise UserError(f"{command} has no preset {name!r}. Choose from: {', '.join(presets)}.")
    return presets[name]


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the place of `folder` if the block ends without an error.

    The caller decides whether what is at `folder` may be replaced.
    """
    folder = folder.resolve()
    draft = _new_draft(folder.parent, folder.name)
    previous = draft.with_suffix(".previous")
    try:
        yield draft
        if folder.exists():
            folder.rename(previous)
        draft.rename(folder)
    finally:
        if previous.exists() and not folder.exists():
            previous.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)


@contextmanager
def filled(folder: Path, *, last: str) -> Iterator[Path]:
    """Yield an empty folder whose files go into a new or empty `folder` if the block succeeds.

    Nothing there is ever replaced. A new folder appears all at once. One that exists may be a
    mount point or the working directory, so the files move into it, ending with `last`.
    """
    existed = folder.is_dir()
    draft = _new_draft(folder if existed else folder.resolve().parent, folder.resolve().name)
    try:
        yield draft
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    if not folder.exists():
        draft.rename(folder.resolve())
        return
    files = sorted(draft.iterdir(), key=lambda file: file.name == last)
    if not folder.is_dir() or any((folder / file.name).exists() for file in files):
        raise UserError(f"Something else wrote to {folder} meanwhile. The files are in {draft}.")
    for file in files:
        shutil.move(file, folder / file.name)
    draft.rmdir()


def _new_draft(parent: Path, name: str) -> Path:
    draft = parent / f".{name}.{uuid.uuid4().hex[:8]}.partial"
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise UserError(
            f"Cannot write in {parent}: {error.strerror}. Choose another path."
        ) from None
    return draft
