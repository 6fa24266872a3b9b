"""The `recbole-poi` program, run from a clone."""

import sys

from recbole_poi.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
