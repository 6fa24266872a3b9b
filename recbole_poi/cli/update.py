"""`recbole-poi update`: a run folder with new check-ins and places, without training."""

from pathlib import Path

from recbole_poi.cli.flags import parse_arguments, print_help
from recbole_poi.config.request_options import UpdateOptions
from recbole_poi.config.schema import Schema
from recbole_poi.errors import SettingsError

_USAGE = """usage: recbole-poi update DIR --output=NEW [--checkins=FILE] [--key=value ...]

Write a run folder that is DIR with some changes, without training the network again. It also
takes the flags of `convert table` that say how to read a table, such as --encoding."""
_OPTIONS = Schema(UpdateOptions)


def main(arguments: list[str]) -> int:
    """Run the command."""
    positional, flags = parse_arguments(arguments, _OPTIONS)
    if flags.pop("help", None):
        print_help(_USAGE, _OPTIONS)
        return 0
    if len(positional) != 1 or not flags.get("output"):
        raise SettingsError(
            "Name a run folder and its successor: recbole-poi update DIR --output=NEW."
        )
    from recbole_poi.artifacts.layout import choose_folder
    from recbole_poi.serving.recommender import load

    source, output = Path(positional[0]).expanduser(), Path(flags.pop("output")).expanduser()
    in_place = source.resolve() == output.resolve()
    if not in_place:
        choose_folder(output, "")  # Refuse a folder in use before the work.
    before = load(source)
    after = before.update(**flags)
    after.save(output, replace=in_place)
    for what, count in after.counts.items():
        print(f"{what}: {count:,} ({count - before.counts[what]:+,})")
    print(f"Run folder: {output}")
    return 0
