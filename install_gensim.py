"""Build gensim, and install it for the Python that runs this file. It needs a C++ compiler.

gensim 4.4.0 has no wheel for Python 3.14, and pip cannot build it: the C files of its source
release were generated for an older Python. Here they are generated again. The release lacks the
source of one, so the build leaves out `LevenshteinSimilarityIndex`, which nothing here uses.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

VERSION = "4.4.0"


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def remove_lines(file: Path, containing: str) -> None:
    lines = file.read_text("utf-8").splitlines(keepends=True)
    file.write_text("".join(line for line in lines if containing not in line), "utf-8")


if __name__ == "__main__":
    print("Building gensim, which takes about a minute.", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        pip("download", "--no-deps", "--no-binary=gensim", f"gensim=={VERSION}", "--dest", folder)
        shutil.unpack_archive(Path(folder, f"gensim-{VERSION}.tar.gz"), folder)
        source = Path(folder, f"gensim-{VERSION}")
        for generated in [*source.rglob("*.c"), *source.rglob("*.cpp")]:
            generated.unlink()
        remove_lines(source / "setup.py", "fastss")
        remove_lines(source / "gensim/similarities/__init__.py", "levenshtein")
        pip("install", "--no-deps", source)
