"""Typed settings. pydantic checks them; this file reads them from text and words the errors."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainValidator, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from recbole_poi.config.yaml_files import infer_types, merged, read_container
from recbole_poi.errors import SettingsError, did_you_mean

_NULLS = ("~", "None", "null", "")
_WANTED = {
    "integer": "a whole number",
    "number": "a number",
    "boolean": "True or False",
    "string": "text",
    "object": "a mapping, such as {key: value}",
    "array": "a list",
}


class Settings(BaseModel):
    """The base of every group of settings. Each field gives a type, a range and a description.

    Example:
        >>> from pydantic import Field
        >>> class Decay(Settings):
        ...     half_life_days: float = Field(30, gt=0, description="How fast a visit fades.")
        >>> Decay(half_life_days="7").half_life_days
        7.0
    """

    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, protected_namespaces=(), defer_build=True
    )


class Verbatim(PlainValidator):
    """Marks a field whose own function reads the value just as it was given."""


class Schema:
    """A class of settings with their defaults. Values may be given as text, as flags are.

    Attributes:
        fields: pydantic's description of each setting.
        defaults: The default of each.
    """

    def __init__(
        self, settings: type[BaseModel], defaults: Mapping[str, Any] | None = None
    ) -> None:
        self._settings = settings
        self.fields = settings.model_fields
        self.defaults = {
            name: None if field.is_required() else field.get_default(call_default_factory=True)
            for name, field in self.fields.items()
        }
        self.defaults |= defaults or {}

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def require_known(self, names: Iterable[str], owner: str) -> None:
        """Refuse a name that is no setting of `owner`, which is a model or a command."""
        for name in names:
            if name not in self:
                hint = did_you_mean(name, self.fields) or " See --help."
                raise SettingsError(f"{owner} has no setting {name!r}.{hint}")

    def validate(self, given: Mapping[str, Any], owner: str) -> dict[str, Any]:
        """Return the value of every setting. `owner` is the model or command that they are for."""
        self.require_known(given, owner)
        parsed = {name: self.parse(name, value) for name, value in given.items()}
        try:
            return self._settings(**merged(self.defaults, parsed)).model_dump(mode="json")
        except ValidationError as error:
            problem = error.errors()[0]
            where = " ".join([owner, *map(str, problem["loc"][:1])])
            raise SettingsError(f"{where}: {problem['msg']}.") from None

    def take(self, given: dict[str, Any]) -> dict[str, Any]:
        """Remove this schema's settings from `given`, and return the value of every one."""
        return self.validate({name: given.pop(name) for name in self.fields if name in given}, "")

    def parse(self, name: str, value: Any) -> Any:
        """Return one setting's value in its own type."""
        field = self.fields[name]
        adapter, shape = _adapter_and_shape(field)
        is_verbatim = any(isinstance(marker, Verbatim) for marker in field.metadata)
        try:
            return adapter.validate_python(value if is_verbatim else _from_text(value, shape))
        except ValidationError as error:
            kind = error.errors()[0]["type"]
            if kind == "literal_error" or kind.startswith(("greater", "less")):
                problem = f"must be in {self.range(name)}, not {value!r}. {field.description or ''}"
            elif kind == "value_error":
                problem = f"cannot be {value!r}: {error.errors()[0]['ctx']['error']}."
            else:
                problem = f"must be {_WANTED.get(self.kind(name), 'a plain value')}, not {value!r}."
            raise SettingsError(f"{name} {problem}".strip().replace("?.", "?")) from None

    def kind(self, name: str) -> str:
        """Return a setting's JSON type, such as `integer`, or nothing if it takes any."""
        return _adapter_and_shape(self.fields[name])[1].get("type", "")

    def range(self, name: str) -> str:
        """Return the values that a setting takes, such as `[1, inf)`, or nothing if any will do."""
        shape = _adapter_and_shape(self.fields[name])[1]
        shape = shape.get("items") or shape
        if choices := _choices(shape):
            return "{" + ", ".join(map(str, choices)) + "}"
        low = f"[{shape['minimum']}" if "minimum" in shape else f"({shape.get('exclusiveMinimum')}"
        high = f"{shape['maximum']}]" if "maximum" in shape else f"{shape.get('exclusiveMaximum')})"
        interval = f"{low.replace('None', '-inf')}, {high.replace('None', 'inf')}"
        return "" if interval == "(-inf, inf)" else interval


def type_of(default: Any) -> Any:
    """Return the type of a setting that is declared by nothing but its default."""
    if isinstance(default, list) and len(set(map(type, default))) == 1:
        return list[type_of(default[0])]  # type: ignore[misc]
    return type(default) if isinstance(default, bool | int | float | str | dict) else Any


@cache
def _adapter_and_shape(field: FieldInfo) -> tuple[TypeAdapter[Any], dict[str, Any]]:
    """Return a field's validator, and the JSON schema of its values other than null."""
    annotated: Any = Annotated[(field.annotation, *field.metadata, None)]
    adapter = TypeAdapter(annotated, config=ConfigDict(allow_inf_nan=False))
    shape = adapter.json_schema()
    options = shape.get("anyOf", [shape])
    nullable = {"type": "null"} in options
    return adapter, {**shape, **options[0], "nullable": nullable}


def _choices(shape: Mapping[str, Any]) -> list[Any]:
    return [shape["const"]] if "const" in shape else shape.get("enum", [])


def _from_text(value: Any, shape: Mapping[str, Any]) -> Any:
    """Read a value as its schema asks, so that `007` stays text where text is wanted."""
    if value is None or (shape.get("nullable") and isinstance(value, str) and value in _NULLS):
        return None
    for choice in _choices(shape):
        if str(choice).lower() == str(value).lower():
            return choice
    match shape.get("type"):
        case "string":
            return str(value) if isinstance(value, os.PathLike | int) else value or None
        case "array":
            value = read_container(value)
            elements = value.split(",") if isinstance(value, str) else value
            elements = elements if isinstance(elements, list | tuple) else [elements]
            return [_from_text(element, shape.get("items", {})) for element in elements]
        case "integer" | "number" if isinstance(infer_types(value), bool):
            return str(value)  # pydantic would take True for 1.
    return infer_types(read_container(value))
