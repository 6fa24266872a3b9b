"""Search spaces, written in YAML as `setting: {kind: [values]}`."""

import itertools
import math
import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from recbole_poi.config.schema import Schema
from recbole_poi.config.yaml_files import read_container, read_yaml
from recbole_poi.errors import SettingsError, did_you_mean
from recbole_poi.experiment.resuming import COMMON_SETTINGS
from recbole_poi.host.resolve import model_schema
from recbole_poi.host.traits import PlaceModel

Point = dict[str, Any]

_LISTS, _RANGES = ("choice", "grid"), ("uniform", "loguniform", "integer")
_SPELLINGS = {"int": "integer", "randint": "integer", "gridsearch": "grid"}
# Settings that decide which other settings a model has.
_SWITCHES = ("poi_embedding", "loss_type")
_EDGE_SHARE = 0.05
_MAX_GRID_POINTS = 10_000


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

    def middle(self) -> Any:
        """Return the value halfway along."""
        if self.listed:
            return self.values[len(self.values) // 2]
        low, high = self.values
        if self.kind == "loguniform":
            return math.sqrt(low * high)
        return int(low + high) // 2 if self.kind == "integer" else (low + high) / 2

    def is_at_edge(self, value: Any) -> bool:
        """Return whether a better value may lie just outside. Nothing is sought below zero."""
        if not all(type(own) in (int, float) for own in self.values) or len(self.values) < 2:
            return False
        low, high = min(self.values), max(self.values)
        if self.kind == "loguniform":
            share = math.log(value / low) / math.log(high / low)
        else:
            share = (value - low) / (high - low)
        margin = 0 if self.listed else _EDGE_SHARE
        return (share <= margin and low != 0) or share >= 1 - margin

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
        if (size := math.prod(map(len, axes.values()))) > _MAX_GRID_POINTS:
            raise SettingsError(
                f"The grid has {size:,} points, and the limit is {_MAX_GRID_POINTS:,}. "
                "Make some of its settings a choice."
            )
        return _combinations(axes)

    def default_point(self) -> Point:
        """Return the defaults of the settings whose default can be drawn."""
        return {name: v for name, v in self.defaults.items() if self.dimensions[name].holds(v)}

    def middle_point(self) -> Point:
        """Return the middle of every setting."""
        return {name: dimension.middle() for name, dimension in self.dimensions.items()}

    def edges(self, point: Point) -> list[str]:
        """Return the settings in which a point is at the edge of the space."""
        return [name for name, own in self.dimensions.items() if own.is_at_edge(point[name])]

    def random_choices(self, rng: random.Random) -> Point:
        """Return a random value of each listed setting."""
        return {name: rng.choice(d.values) for name, d in self.dimensions.items() if d.listed}

    def distributions(self) -> dict[str, BaseDistribution]:
        """Return the space as Optuna takes it."""
        return {name: dimension.distribution() for name, dimension in self.dimensions.items()}

    def encode(self, point: Point) -> Point:
        """Return a point, or part of one, as Optuna holds it."""
        own = self.dimensions
        return {k: own[k].values.index(v) if own[k].listed else v for k, v in point.items()}

    def decode(self, drawn: Mapping[str, Any]) -> Point:
        """Undo `encode`."""
        own = self.dimensions
        return {k: d.values[drawn[k]] if d.listed else drawn[k] for k, d in own.items()}


def read_space(file: Path) -> dict[str, Any]:
    """Read a space from YAML or, if the file's name ends in `.test`, from RecBole's format."""
    if file.suffix != ".test":
        return read_yaml(file)
    try:
        lines = [line.split(maxsplit=2) for line in file.read_text("utf-8-sig").splitlines()]
        written = [line for line in lines if line and not line[0].startswith("#")]
        return {name: _from_hyperopt(kind, values) for name, kind, values in written}
    except (OSError, ValueError, TypeError, ArithmeticError) as error:
        raise SettingsError(
            f"Cannot read {file} ({error}). Write lines such as `embedding_size choice [32, 64]`."
        ) from None


def _from_hyperopt(kind: str, values: str) -> dict[str, Any]:
    if kind == "choice":
        return {kind: [read_container(value) for value in read_container(values)]}
    numbers = [float(number) for number in values.split(",")]
    if kind == "loguniform":  # Its ends are exponents.
        return {kind: [math.exp(number) for number in numbers]}
    if kind == "quniform":
        low, high, step = numbers
        steps = range(round(low / step), round(high / step) + 1)
        return {"choice": [f"{n * step:.12g}" for n in itertools.islice(steps, _MAX_GRID_POINTS)]}
    return {kind: numbers}


def describe(point: Point) -> str:
    """Return a point as one short line."""
    shown = {k: f"{value:.3g}" if isinstance(value, float) else value for k, value in point.items()}
    return " ".join(f"{name}={value}" for name, value in shown.items())


def switch_points(written: Mapping[str, Any]) -> list[Point]:
    """Return each combination of the searched settings that decide which others there are."""
    axes = {name: _kind_and_values(name, written[name])[1] for name in _SWITCHES if name in written}
    return _combinations(axes)


def schema_of_each_setting(
    model_class: type[PlaceModel], fixed: Mapping[str, Any], switches: Iterable[Point]
) -> dict[str, Schema]:
    """Return every setting that a model has under any of the switch points, with its schema."""
    schemas = [model_schema(model_class, {**fixed, **point}) for point in switches]
    return {name: schema for schema in reversed(schemas) for name in schema.fields}


def parse_space(
    written: Mapping[str, Any], model_class: type[PlaceModel], fixed: Mapping[str, Any]
) -> Space:
    """Check a space against a model's settings, so that no trial starts on a misspelt one."""
    lines = {name: _kind_and_values(name, line) for name, line in written.items()}
    known = schema_of_each_setting(model_class, fixed, switch_points(written))
    dimensions = {}
    for name, (kind, values) in lines.items():
        if name in (*COMMON_SETTINGS, "model", "output"):
            raise SettingsError(
                f"{name} cannot be searched: trials must share it. Give it as a flag."
            )
        if name not in known:
            hint = did_you_mean(name, known) or " Remove it."
            raise SettingsError(f"The space has {name!r}, which is no setting of this model.{hint}")
        dimensions[name] = _dimension(known[name], name, kind, values)
    defaults = {
        name: known[name].parse(name, fixed.get(name, known[name].defaults[name])) for name in lines
    }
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
    raise SettingsError(
        f"In the space, {name} is {line!r}. Write `{name}: {{KIND: [...]}}`, where KIND is choice "
        "or grid with a list of values, or uniform, loguniform or integer with two ends."
    )


def _dimension(schema: Schema, name: str, kind: str, written: list[Any]) -> Dimension:
    values = [schema.parse(name, value) for value in written]
    if kind in _LISTS:
        return Dimension(kind, [v for at, v in enumerate(values) if v not in values[:at]])
    numeric = all(type(value) in (int, float) for value in values)
    if not (numeric and len(values) == 2 and values[0] < values[1]):
        problem = "needs two numbers, the lower one first"
    elif kind == "loguniform" and values[0] <= 0:
        problem = "must start above 0"
    elif kind != "integer" and schema.kind(name) == "integer":
        problem = "gives fractions, and this setting is a whole number. Use integer or choice"
    elif kind == "integer" and any(value != int(value) for value in values):
        problem = "needs whole numbers"
    else:
        return Dimension(kind, values)
    raise SettingsError(f"In the space, the {kind} of {name} {problem}.")
