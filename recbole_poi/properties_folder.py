"""Where the package's YAML files are."""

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
