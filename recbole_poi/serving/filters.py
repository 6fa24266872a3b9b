"""Choosing places by their own columns and by words."""

import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from recbole_poi.config.yaml_files import infer_types, read_container
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.columns import PLACE
from recbole_poi.errors import RequestError, did_you_mean
from recbole_poi.text.tokens import tokenize

_BOUNDS = {"min": pd.Series.ge, "max": pd.Series.le}
_WHERE_FORM = "where takes columns and their values, as in {price: [1, 2], stars: {min: 4}}."


def meeting(catalogue: Catalogue, where: Any) -> np.ndarray:
    """Mark the places whose own columns meet every condition. A missing value meets none."""
    conditions = read_container(where)
    if isinstance(conditions, str) and "=" in conditions:
        name, _, values = conditions.partition("=")
        conditions = {name.strip(): values.split(",")}
    if not isinstance(conditions, Mapping):
        raise RequestError(_WHERE_FORM)
    marked = np.ones(len(catalogue), dtype=bool)
    for name, wanted in conditions.items():
        if name not in catalogue.columns:
            known = list(catalogue.columns)
            hint = did_you_mean(str(name), known) or f" They have: {', '.join(known) or 'none'}."
            raise RequestError(
                f"The places have no column {name!r}.{hint} convert --keep adds one."
            )
        marked &= _meets(catalogue.columns[name], wanted).to_numpy()
    return marked


def _meets(values: pd.Series, wanted: Any) -> pd.Series:
    is_numeric = values.dtype.kind == "f"
    if isinstance(wanted, Mapping):
        if not (is_numeric and wanted and wanted.keys() <= _BOUNDS.keys()):
            raise RequestError(
                f"Only min and max of a column of numbers can be given. {_WHERE_FORM}"
            )
        tests = [_BOUNDS[end](values, _number(bound, values)) for end, bound in wanted.items()]
        return pd.concat(tests, axis=1).all(axis=1)
    listed = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    if is_numeric:
        return values.isin([_number(value, values) for value in listed])
    return values.str.casefold().isin([str(value).casefold() for value in listed]) & (values != "")


def _number(value: Any, column: pd.Series) -> float:
    number = infer_types(value)
    if not (isinstance(number, int | float) and abs(number) < sys.float_info.max):
        raise RequestError(f"{column.name} holds numbers, so it cannot be {value!r}.")
    return float(number)


class WordSearch:
    """An inverted index of the places' names, categories and tags, and of reviewers' words."""

    def __init__(
        self, catalogue: Catalogue, review_words: Callable[[], pd.DataFrame | None]
    ) -> None:
        self._catalogue, self._review_words = catalogue, review_words

    def matches(self, words: Any, among: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Mark those of some places that have the most of the words, and return any notes."""
        if not isinstance(words, str) or not (stems := set(map(_stem, tokenize(words)))):
            raise RequestError(f"words needs a word to look for, such as cafe, and not {words!r}.")
        found = np.zeros(len(among), dtype=np.int64)
        for stem in stems:
            found[self._places_of.get(stem, [])] += 1
        found *= among
        notes = []
        if 0 < found.max() < len(stems):
            notes.append("No place has all the words, so these have the most of them.")
        return found == max(found.max(), 1), notes

    @cached_property
    def _places_of(self) -> dict[str, np.ndarray]:
        places = defaultdict(list)
        for place, description in enumerate(self._catalogue.descriptions):
            for word in tokenize(description):
                places[_stem(word)].append(place)
        if (written := self._review_words()) is not None:
            indices = pd.Index(self._catalogue.ids).get_indexer(written[PLACE])
            for word, rows in written.groupby("word").indices.items():
                places[_stem(word)] += indices[rows].tolist()
        return {stem: np.array(own) for stem, own in places.items()}


def _stem(word: str) -> str:
    """Make "cafés" and "cafe" one word."""
    plain = "".join(c for c in unicodedata.normalize("NFD", word) if not "\u0300" <= c <= "\u036f")
    singular = plain if plain.endswith("ss") else plain.removesuffix("s")
    return re.sub("y$", "i", singular.removesuffix("e")) if len(singular) > 2 else plain
