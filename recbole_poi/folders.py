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
    draft = folder.with_name(f".{folder.name}.{uuid.uuid4().hex[:8]}.partial")
    previous = draft.with_suffix(".previous")
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise UserError(f"Cannot write {folder}: {error.strerror}. Choose another path.") from None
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
