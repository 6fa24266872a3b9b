"""The help of commands whose settings are declared in `properties/`."""

from collections.abc import Mapping

from recbole_poi.properties_folder import PROPERTIES
from recbole_poi.settings import Setting, read_declarations
from recbole_poi.terminal import print_table


def declared_in(*files: str) -> dict[str, Setting]:
    """Return the settings that some files of `properties/` declare."""
    return {k: v for file in files for k, v in read_declarations(PROPERTIES / file).items()}


def print_help(usage: str, settings: Mapping[str, Setting]) -> None:
    """Print a command's usage and a table of its settings."""
    rows = [
        [f"--{s.name}", "" if s.default is None else s.default, s.range or "", s.meaning]
        for s in settings.values()
    ]
    print(usage)
    print_table(["setting", "default", "range", "meaning"], rows)
