"""Search spaces, written in YAML as `setting: {kind: [values]}`."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from recbole_poi.errors import UserError, did_you_mean
from recbole_poi.experiment.workspace import COMMON_SETTINGS
from recbole_poi.host.declared import declared_settings
from recbole_poi.properties_folder import PROPERTIES
from recbole_poi.settings import Setting, read_yaml

Point = dict[str, Any]

_LISTS, _RANGES = ("choice", "grid"), ("uniform", "loguniform", "integer")
_SPELLINGS = {"int": "integer", "randint": "integer", "gridsearch": "grid"}
# Settings that decide which other settings a model has.
_SWITCHES = ("poi_embedding", "loss_type")
_MOST_GRID_POINTS = 10_000


@dataclass(frozen=True)
class Dimension:
    """One searched setting: the values to pick from, or the two ends of a range, both included."""

    kind: str
    values: list[Any]

    @property
    def listed(self) -> bool:
        """Whether the values are listed. Optuna is then told only their positions."""
        return self.kind in _LISTS

    def holds(self, value: Any) -> bool:
        """Return whether a value can be drawn."""
        if self.listed or value is None:
            return value in self.values
        whole = self.kind != "integer" or value == int(value)
        return whole and self.values[0] <= value <= self.values[1]

    def distribution(self) -> BaseDistribution:
        """Return Optuna's form of this dimension."""
        if self.listed:
            return CategoricalDistribution(range(len(self.values)))
        low, high = self.values
        if self.kind == "integer":
            return IntDistribution(int(low), int(high))
        return FloatDistribution(low, high, log=self.kind == "loguniform")


@dataclass(frozen=True)
class Space:
    """The searched settings.

    Attributes:
        dimensions: Each setting's values.
        defaults: What each would be without a search.
    """

    dimensions: dict[str, Dimension]
    defaults: Point

    def size(self) -> float:
        """Return the number of distinct points, which is infinite if there is a range."""
        return math.prod(len(d.values) if d.listed else math.inf for d in self.dimensions.values())

    def grid(self, *, with_choices: bool) -> list[Point]:
        """Return every combination of the grid settings, and of the choices too if asked."""
        kinds = _LISTS if with_choices else ("grid",)
        axes = {name: d.values for name, d in self.dimensions.items() if d.kind in kinds}
        if (size := math.prod(map(len, axes.values()))) > _MOST_GRID_POINTS:
            raise UserError(
                f"The grid has {size:,} points, and the limit is {_MOST_GRID_POINTS:,}. "
                "Make some of its settings a choice."
            )
        return _combinations(axes)

    def encode(self, point: Point) -> Point:
        """Return a point, or part of one, as Optuna holds it."""
        own = self.dimensions
        return {k: own[k].values.index(v) if own[k].listed else v for k, v in point.items()}

    def decode(self, drawn: Mapping[str, Any]) -> Point:
        """Undo `encode`."""
        own = self.dimensions
        return {k: d.values[drawn[k]] if d.listed else drawn[k] for k, d in own.items()}


def default_space(model: str, model_class: type, embedding: str | None) -> dict[str, Any]:
    """Return the space of a model, or of its nearest base class, with that of its embedding."""
    folder = PROPERTIES / "search"
    ours = ("recbole.", "recbole_poi.")
    names = [base.__name__ for base in model_class.__mro__ if base.__module__.startswith(ours)]
    files = [file for name in names if (file := folder / f"{name}.yaml").exists()]
    if not files:
        raise UserError(
            f"{model} has no default search space. Give --space=FILE, with lines such as "
            "`learning_rate: {loguniform: [1e-4, 1e-2]}`."
        )
    extra: list[Path] = [folder / "embedding" / f"{embedding}.yaml"] if embedding else []
    return {name: line for file in (files[0], *extra) for name, line in read_yaml(file).items()}


def switch_points(written: Mapping[str, Any]) -> list[Point]:
    """Return each combination of the searched settings that decide which others there are."""
    axes = {name: _kind_and_values(name, written[name])[1] for name in _SWITCHES if name in written}
    return _combinations(axes)


def parse_space(written: Mapping[str, Any], model_class: type, fixed: Mapping[str, Any]) -> Space:
    """Check a space against a model's settings, so that no trial starts on a misspelt one."""
    lines = {name: _kind_and_values(name, line) for name, line in written.items()}
    known: dict[str, Setting] = {}
    for switched in switch_points(written):
        known = declared_settings(model_class, {**fixed, **switched}) | known
    dimensions = {}
    for name, (kind, values) in lines.items():
        if name in (*COMMON_SETTINGS, "model", "output"):
            raise UserError(f"{name} cannot be searched: trials must share it. Give it as a flag.")
        if name not in known:
            hint = did_you_mean(name, known) or " Remove it."
            raise UserError(f"The space has {name!r}, which is no setting of this model.{hint}")
        dimensions[name] = _dimension(known[name], kind, values)
    defaults = {name: known[name].parse(fixed.get(name, known[name].default)) for name in lines}
    return Space(dimensions, defaults)


def _combinations(axes: Mapping[str, list[Any]]) -> list[Point]:
    return [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]


def _kind_and_values(name: str, line: Any) -> tuple[str, list[Any]]:
    if isinstance(line, Mapping) and len(line) == 1:
        ((kind, values),) = line.items()
        kind = str(kind).lower().replace("-", "").replace("_", "")
        kind = _SPELLINGS.get(kind, kind)
        if kind in _LISTS + _RANGES and isinstance(values, list | tuple) and values:
            return kind, list(values)
    raise UserError(
        f"In the space, {name} is {line!r}. Write `{name}: {{KIND: [...]}}`, where KIND is choice "
        "or grid with a list of values, or uniform, loguniform or integer with two ends."
    )


def _dimension(setting: Setting, kind: str, written: list[Any]) -> Dimension:
    values = [setting.parse(value) for value in written]
    if kind in _LISTS:
        return Dimension(kind, [v for at, v in enumerate(values) if v not in values[:at]])
    numeric = all(type(value) in (int, float) for value in values)
    if not (numeric and len(values) == 2 and values[0] < values[1]):
        problem = "needs two numbers, the lower one first"
    elif kind == "loguniform" and values[0] <= 0:
        problem = "must start above 0"
    elif kind != "integer" and setting.kind == "int":
        problem = "gives fractions, and this setting is a whole number. Use integer or choice"
    elif kind == "integer" and any(value != int(value) for value in values):
        problem = "needs whole numbers"
    else:
        return Dimension(kind, values)
    raise UserError(f"In the space, the {kind} of {setting.name} {problem}.")
