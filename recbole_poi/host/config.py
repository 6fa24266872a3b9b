"""The configuration of one run, in the form that RecBole's models and trainers read."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from recbole.utils import EvaluatorType, InputType

from recbole_poi.data.cases import FULL, Protocol
from recbole_poi.errors import SettingsError, did_you_mean
from recbole_poi.host.compat.recbole_models import recbole_properties

# Our tables always use RecBole's default names. These settings only say what the files call them.
_FILE_FIELDS = ("USER_ID_FIELD", "ITEM_ID_FIELD", "RATING_FIELD", "TIME_FIELD")


class PlaceConfig:
    """Stands in for RecBole's Config, which reads `sys.argv` and evaluates text as code.

    `config.name` gives a setting, and fails on a misspelt name. `config["name"]` gives None for an
    unknown name, since RecBole's own code relies on that.

    Attributes:
        model_class: The model, as a subclass of `PlaceModel`.
        is_plugin: Whether the model is a user's own. Held-out rows are then put out of its reach.
        settings: The run's own settings, without what RecBole adds to them.
        defaults: What each of those would be if it were not given.
        protocol: The settings that decide the evaluation cases.
        unused: The settings of RecBole that were given, and that mean nothing to this run.
        keys_read: The settings that anything has looked up so far.
    """

    def __init__(
        self,
        model_class: Any,
        settings: dict[str, Any],
        defaults: Mapping[str, Any],
        *,
        is_plugin: bool,
        unused: Sequence[str] = (),
    ) -> None:
        self.model_class = model_class
        self.is_plugin = is_plugin
        self.settings = settings
        self.defaults = defaults
        self.protocol = _protocol(settings)
        self.unused = unused
        self.keys_read: set[str] = set()
        self._values = {
            **recbole_defaults(),
            "train_neg_sample_args": {"distribution": "none", "sample_num": "none"},
            **{key: value for key, value in settings.items() if key not in _FILE_FIELDS},
            "MODEL_TYPE": model_class.type,
            "MODEL_INPUT_TYPE": negatives_form(model_class, settings.get("loss_type")),
            "eval_args": {"mode": {"valid": "full", "test": "full"}},
            "eval_type": EvaluatorType.RANKING,
            "valid_metric": settings["valid_metric"].lower(),
            "device": _device(settings),
            "single_spec": True,
            "local_rank": 0,
        }

    @property
    def label(self) -> str:
        """The model's name as results show it, such as `GRU+CAPE`."""
        embedding = self["poi_embedding"]
        return f"{self['model']}+{Path(embedding).stem}" if embedding else self["model"]

    def __getitem__(self, key: str) -> Any:
        self.keys_read.add(key)
        return self._values.get(key)

    def __setitem__(self, key: str, value: Any) -> None:
        self._values[key] = value

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def __getattr__(self, key: str) -> Any:
        values = vars(self).get("_values", {})
        if key not in values:
            raise AttributeError(f"There is no setting {key!r}.{did_you_mean(key, values)}")
        return self[key]


def recbole_defaults() -> dict[str, Any]:
    """Return the values of RecBole's own overall and data settings."""
    return recbole_properties("overall") | recbole_properties("dataset/sample")


def negatives_form(model_class: Any, loss_type: str | None) -> InputType | None:
    """Return the form in which a model's loss takes sampled negatives, or None if it takes none."""
    if not model_class.samples_negatives or model_class.trains_on_users:
        return None
    if model_class.sequential and (loss_type or getattr(model_class, "loss_type", None)) == "CE":
        return None
    return getattr(model_class, "input_type", InputType.PAIRWISE)


def _protocol(settings: Mapping[str, Any]) -> Protocol:
    mode = (settings["eval_args"] or {}).get("mode") or FULL
    modes = mode if isinstance(mode, dict) else {"valid": mode, "test": mode}
    for part, own in modes.items():
        if part not in ("valid", "test") or not re.fullmatch(r"full|(uni|pop)[1-9]\d*", str(own)):
            raise SettingsError(f"The mode of eval_args is full, uni100 or pop100, not {mode}.")
        if own != FULL and (settings["area_km"] or settings["cold_places"]):
            raise SettingsError("area_km and cold_places choose the candidates. Use the mode full.")
    given = {key: settings[key] for key in Protocol.__annotations__ if key in settings}
    return Protocol(
        **given, ranking=modes.get("test", FULL), valid_ranking=modes.get("valid", FULL)
    )


def _device(settings: Mapping[str, Any]) -> torch.device:
    if not (settings["use_gpu"] and torch.cuda.is_available()):
        return torch.device("cpu")
    if settings["gpu_id"] >= torch.cuda.device_count():
        raise SettingsError(f"gpu_id must be below {torch.cuda.device_count()}, the GPUs visible.")
    return torch.device("cuda", settings["gpu_id"])
