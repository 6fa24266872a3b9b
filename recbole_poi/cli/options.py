"""The help of commands whose own options are declared in `properties/`."""

from recbole_poi.folders import PROPERTIES
from recbole_poi.settings import read_declarations
from recbole_poi.terminal import print_table


def print_help(command: str, usage: str) -> None:
    """Print a command's usage and a table of its options."""
    options = read_declarations(PROPERTIES / f"{command}.yaml").values()
    rows = [[f"--{o.name}", "" if o.default is None else o.default, o.meaning] for o in options]
    print(usage)
    print_table(["option", "default", "meaning"], rows)
