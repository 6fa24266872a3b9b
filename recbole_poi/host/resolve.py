"""Which settings a model has, and their values for one run."""

from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, create_model

from recbole_poi.config.run_settings import (
    DISCOVER,
    NEXT,
    NegativeSettings,
    OptimizerSettings,
    RunSettings,
)
from recbole_poi.config.schema import Schema, Settings, type_of
from recbole_poi.config.yaml_files import merged, read_properties
from recbole_poi.embeddings.vectors import METHODS, RANDOM
from recbole_poi.errors import SettingsError, did_you_mean
from recbole_poi.host.compat.recbole_models import quirks_of, recbole_ancestors, recbole_properties
from recbole_poi.host.compat.recbole_settings import sort_settings
from recbole_poi.host.config import PlaceConfig, negatives_form
from recbole_poi.host.traits import PlaceModel

_read_properties = cache(read_properties)


_METHOD_NAMES = (RANDOM, *METHODS)


def _method_or_file(given: str) -> str:
    for name in _METHOD_NAMES:
        if name.lower() == given.lower():
            return name
    if not Path(given).suffix:
        hint = did_you_mean(given, _METHOD_NAMES).rstrip(".")
        raise ValueError(
            f"it is {', '.join(_METHOD_NAMES)} or a file, such as vectors.csv.{hint}".rstrip(".")
        )
    return given


class SequentialSettings(Settings):
    MAX_ITEM_LIST_LENGTH: int = Field(ge=1, description="How many latest check-ins a model reads.")
    poi_embedding: Annotated[str, AfterValidator(_method_or_file)] | None = Field(
        description=f"Vectors to start the places from: {', '.join(_METHOD_NAMES)}, or a file."
    )


class WindowSettings(Settings):
    sequence_batches: Literal["windows", "prefixes"] = Field(
        "windows", description="Learn from many positions of a window, or from one as RecBole does."
    )


class GraphSettings(Settings):
    kg_reverse_r: bool = Field(False, description="Add the reverse of each edge in the .kg file.")


class EmbeddingSettings(Settings):
    freeze_poi_embedding: bool = Field(description="Keep the vectors fixed while the model trains.")
    embedding_scale: float = Field(gt=0, description="The root mean square of the vectors.")


def make_config(
    name: str,
    model_class: type[PlaceModel],
    given: Mapping[str, Any],
    *,
    is_plugin: bool,
    from_files: Collection[str] = (),
) -> PlaceConfig:
    """Check a run's settings, and fill in the defaults. An unknown key is an error."""
    schema = model_schema(model_class, given)
    given, unused = sort_settings(name, given, schema, from_files)
    settings = schema.validate({**given, "model": name}, name)
    is_masked = settings.get("transform") == "mask_itemseq"
    if is_masked and settings["mask_ratio"] * settings["MAX_ITEM_LIST_LENGTH"] < 1:
        raise SettingsError("mask_ratio x MAX_ITEM_LIST_LENGTH must be at least 1. Raise either.")
    return PlaceConfig(model_class, settings, schema.defaults, is_plugin=is_plugin, unused=unused)


def reads_text(config: PlaceConfig) -> bool:
    """Return whether a run's model or its embedding needs the texts loaded."""
    method = METHODS.get(config["poi_embedding"])
    return config.model_class.reads_text or bool(method and method.reads_text)


def model_schema(model_class: Any, given: Mapping[str, Any]) -> Schema:
    """Return the settings that a model has under the given task, embedding and loss."""
    basic = _schema(model_class)

    def chosen(name: str) -> Any:
        if name in given and name in basic:
            return basic.parse(name, given[name])
        return basic.defaults.get(name)

    return _schema(
        model_class,
        task=chosen("task"),
        embedding=chosen("poi_embedding"),
        with_negatives=negatives_form(model_class, chosen("loss_type")) is not None,
        patience_given="stopping_step" in given,
    )


@cache
def _schema(
    model_class: Any,
    *,
    task: str = DISCOVER,
    embedding: str | None = None,
    with_negatives: bool = False,
    patience_given: bool = False,
) -> Schema:
    """Join the groups of settings that apply. A later group overrides an earlier one."""
    groups: list[tuple[type[BaseModel] | None, dict[str, Any]]] = [
        (RunSettings, _read_properties("overall") | _read_properties(f"task/{task}"))
    ]
    if not model_class.closed_form:
        patience = {"stopping_batches": 0} if patience_given else {}
        groups.append((OptimizerSettings, _read_properties("optimizer") | patience))
    if with_negatives:
        groups.append((NegativeSettings, _read_properties("negatives")))
    if model_class.sequential:
        groups.append((SequentialSettings, _read_properties("sequential") | {"task": NEXT}))
    if model_class.causal:
        groups.append((WindowSettings, {}))
    if model_class.reads_graph:
        groups.append((GraphSettings, {}))
    if embedding:
        groups.append((EmbeddingSettings, _read_properties("embedding/common")))
    if embedding in METHODS:
        groups.append((METHODS[embedding].settings_class, METHODS[embedding].default_settings))

    quirks = quirks_of(model_class)
    of_recbole = [recbole_properties(f"model/{name}") for name in recbole_ancestors(model_class)]
    recboles_defaults = merged(*reversed(of_recbole), quirks.defaults)
    groups.append((quirks.settings_class, recboles_defaults))
    for declared in map(vars, reversed(model_class.__mro__)):
        for_task = declared.get("task_settings", {}).get(task, {})
        groups.append(
            (declared.get("settings_class"), {**declared.get("default_settings", {}), **for_task})
        )

    classes = [settings for settings, _ in groups if settings and settings is not Settings]
    defaults: dict[str, Any] = {}
    for settings, values in groups:
        fields = settings.model_fields if settings else {}
        defaults |= {name: f.default for name, f in fields.items() if not f.is_required()} | values
    typed = {name for settings in classes for name in settings.model_fields}
    untyped: dict[str, Any] = {
        name: _recbole_field(name, value) if name in recboles_defaults else (type_of(value), ...)
        for name, value in defaults.items()
        if name not in typed
    }
    bases: Any = (*dict.fromkeys(reversed(classes)), Settings)
    return Schema(create_model("ModelSettings", __base__=bases, **untyped), defaults)


def _recbole_field(name: str, default: Any) -> tuple[Any, Any]:
    """Type a setting of RecBole's by its default. RecBole itself states no ranges."""
    if type(default) not in (int, float):
        return (list[Any] if isinstance(default, list) else type_of(default)), ...
    if name.endswith("_size") and isinstance(default, int):
        return int, Field(ge=1)
    number = int | float if isinstance(default, int) else float
    return number, Field(ge=0 if default > 0 else None)
