"""The space that is searched when none is given."""

from contextlib import suppress
from typing import Any

from recbole.utils import ModelType

from recbole_poi.config.run_settings import RunSettings
from recbole_poi.config.yaml_files import read_properties
from recbole_poi.embeddings.vectors import METHODS
from recbole_poi.errors import SettingsError
from recbole_poi.host.compat.recbole_models import recbole_ancestors
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.resolve import model_schema
from recbole_poi.models import OUR_MODELS
from recbole_poi.models.registry import find_model

_WIDTHS = ("embedding_size", "hidden_size", "latent_dimension", "mf_embedding_size")
_PENALTIES = ("reg_weight", "reg_weights", "weight_decay")
_MAX_WIDTH = 256
_MAX_RATE = 0.03


def default_space(config: PlaceConfig) -> dict[str, Any]:
    """Return a model's own space, or one derived from its settings, with that of its embedding."""
    model_class, embedding = config.model_class, config["poi_embedding"]
    space = model_class.search_space
    for ancestor in recbole_ancestors(model_class):
        if space is None and ancestor in OUR_MODELS:  # It extends a model that we have a copy of.
            space = find_model(ancestor)[1].search_space
    if space is None:
        space = _derived(config)
    if embedding in METHODS:
        return space | METHODS[embedding].search_space
    return space | read_properties("search/embedding/Random") if embedding else space


def _derived(config: PlaceConfig) -> dict[str, Any]:
    """Search around the defaults: a network's rate, width, dropout and penalty, or any weight."""
    own = {k: v for k, v in config.defaults.items() if k not in RunSettings.model_fields}
    is_solved = config.model_class.type == ModelType.TRADITIONAL
    lines = {
        name: (_solved_line if is_solved else _network_line)(name, v) for name, v in own.items()
    }
    schema, space = model_schema(config.model_class, config.settings), {}
    for name, line in lines.items():
        with suppress(SettingsError):  # The range would leave what the setting allows.
            if line:
                for value in next(iter(line.values())):
                    schema.parse(name, value)
                space[name] = line
    return space


def _solved_line(name: str, default: Any) -> dict[str, list[Any]] | None:
    if type(default) is float and default > 0 and name != "learning_rate":
        return {"loguniform": [default / 30, default * 30]}
    if type(default) is int and name.endswith(("rank", "_round")):
        return {"choice": [default // 3, default, 3 * default]}
    return None


def _network_line(name: str, default: Any) -> dict[str, list[Any]] | None:
    if type(default) not in (int, float):
        return None
    if name == "learning_rate":
        return {"loguniform": [default / 3, max(min(20 * default, _MAX_RATE), 3 * default)]}
    if "dropout" in name:
        return {"uniform": [0.0, 0.7]}
    if name in _WIDTHS and 2 * default <= _MAX_WIDTH:
        return {"choice": [default * times for times in (1, 2, 4) if default * times <= _MAX_WIDTH]}
    if name in _PENALTIES and default and type(default) is int:
        return {"choice": [default / 10, default, 10 * default]}
    if name in _PENALTIES:
        return (
            {"loguniform": [default / 30, default * 30]}
            if default
            else {"choice": [0, 1e-6, 1e-5, 1e-4]}
        )
    return None
