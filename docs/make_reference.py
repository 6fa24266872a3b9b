"""Write `reference.md` from the docstrings of the public interface."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import recbole_poi
from recbole_poi import models
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.visits import Visits
from recbole_poi.models.locus.city import City
from recbole_poi.models.locus.context import UserContext
from recbole_poi.models.locus.features.base import FeatureGroup, FeatureInputs
from recbole_poi.models.locus.pool import Pool
from recbole_poi.models.locus.queries import QueryBatch
from recbole_poi.testing.contract import ModelContract
from recbole_poi.text.polarity import score_texts

_PUBLIC = [getattr(recbole_poi, name) for name in recbole_poi.__all__]
_ERRORS = [value for value in _PUBLIC if inspect.isclass(value) and issubclass(value, Exception)]
SECTIONS: dict[str, list[Any]] = {
    "Functions": [*filter(inspect.isfunction, _PUBLIC), score_texts],
    "Classes": [value for value in filter(inspect.isclass, _PUBLIC) if value not in _ERRORS],
    "Errors": _ERRORS,
    "For models": [
        *(getattr(models, name) for name in models.__all__),
        *(Catalogue, Visits, ModelContract),
    ],
    "For Locus's features": [FeatureGroup, FeatureInputs, QueryBatch, Pool, City, UserContext],
}
_SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n((?: .*\n?|\n)+)", re.MULTILINE)


def reference() -> str:
    """Return the whole page."""
    parts = ["# Python reference", "`make docs` writes this page from the docstrings."]
    for title, members in SECTIONS.items():
        parts.append(f"## {title}")
        for member in members:
            parts += _describe(member)
    return "\n\n".join(parts) + "\n"


def _describe(member: Any) -> Iterator[str]:
    yield f"### {member.__name__}"
    if inspect.isfunction(member):
        yield f"`{_call(member)}`"
    yield _markdown(member)
    for name, value in vars(member).items():
        is_property = isinstance(value, property | cached_property)
        is_method = isinstance(value, classmethod | staticmethod) or inspect.isfunction(value)
        if (is_property or is_method) and value.__doc__ and not name.startswith("_"):
            shown = name if is_property else _call(getattr(member, name))
            yield f"**`{shown}`** {_markdown(getattr(member, name))}"


def _call(function: Any) -> str:
    """Return a signature without its annotations."""
    given = inspect.signature(function).parameters.values()
    plain = [one.replace(annotation=one.empty) for one in given if one.name != "self"]
    return f"{function.__name__}{inspect.Signature(plain)}"


def _markdown(member: Any) -> str:
    return _SECTION.sub(_section, inspect.cleandoc(member.__doc__)).strip()


def _section(match: re.Match[str]) -> str:
    title = match[1]
    body = textwrap.dedent(match[2]).strip()
    if title == "Example":
        return f"```pycon\n{body}\n```\n\n"
    if title in ("Returns", "Raises"):
        return f"{title}: {' '.join(body.split())}\n\n"
    return re.sub(r"^(\S+):", r"- `\1`:", body, flags=re.MULTILINE) + "\n\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
