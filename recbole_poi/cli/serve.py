"""`recbole-poi serve`: a run folder behind HTTP."""

from importlib.util import find_spec
from pathlib import Path

from recbole_poi.cli.flags import parse_arguments, print_help
from recbole_poi.config.request_options import ServeOptions
from recbole_poi.config.schema import Schema
from recbole_poi.errors import SettingsError

_USAGE = """usage: recbole-poi serve DIR [--port=8000] [--key=value ...]

Answer POST /recommend and POST /similar from the run folder DIR, and take it up again when it is
replaced. The explorer is at /, and the fields of a request are at /docs."""
_OPTIONS = Schema(ServeOptions)


def main(arguments: list[str]) -> int:
    """Run the command."""
    positional, flags = parse_arguments(arguments, _OPTIONS)
    if flags.pop("help", None):
        print_help(_USAGE, _OPTIONS)
        return 0
    options = _OPTIONS.validate(flags, "serve")
    if len(positional) != 1:
        raise SettingsError("Name one run folder: recbole-poi serve DIR.")
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise SettingsError("serve needs an extra. Run: pip install 'recbole-poi[serve]'")
    from recbole_poi.server.running import serve

    serve(Path(positional[0]).expanduser(), **options)
    return 0
