"""Runs the fenced examples of a page in the working directory: `python examples.py PAGE`."""

import re
import shlex
import sys
from pathlib import Path

from recbole_poi.cli.main import main

FENCED_BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_examples(page):
    """Save each block that names a file, and run each block of Python or of our commands."""
    for language, file_name, block in FENCED_BLOCK.findall(Path(page).read_text("utf-8")):
        if file_name:
            Path(file_name).write_text(block, "utf-8")
        elif language == "python":
            exec(block, {"__name__": "example"})
        elif language == "sh":
            for line in block.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert (program, main(arguments)) == ("recbole-poi", 0), line


if __name__ == "__main__":
    run_examples(sys.argv[1])
