"""From what a user typed to the rows of a comparison, each with all its settings."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from recbole_poi.errors import UserError, did_you_mean
from recbole_poi.experiment.plan import choose_model, gather_settings, label, plan_run
from recbole_poi.experiment.workspace import COMMON_SETTINGS
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.declared import declared_settings
from recbole_poi.settings import merged, read_yaml

logger = logging.getLogger(__name__)

_WRITTEN = re.compile(r"(?:(?P<name>[^=:]+)=)?(?P<model>[^=:]+)(?::(?P<file>.+))?")
_SPLIT = ("eval_args", "benchmark_filename", "user_inter_num_interval", "item_inter_num_interval")
_IDENTITY = ("model", "poi_embedding", "output")


@dataclass(frozen=True)
class Entry:
    """One row of a comparison.

    Attributes:
        name: What the results call it.
        settings: All that is given to the model.
        varied: For a row made by `vary`, the row it came from, the setting and its value.
    """

    name: str
    settings: dict[str, Any]
    varied: tuple[str, str, Any] | None = None

    def config(self, **overrides: Any) -> PlaceConfig:
        """Return the configuration of one of its runs."""
        return plan_run(self.settings | overrides)


@dataclass(frozen=True)
class _Asked:
    name: str | None
    model: str
    from_file: dict[str, Any] = field(default_factory=dict)
    inline: dict[str, Any] = field(default_factory=dict)


def plan_entries(
    models: Any,
    *,
    from_files: Mapping[str, Any],
    flags: Mapping[str, Any],
    tuned: str | None,
    vary: Mapping[str, Any] | None,
) -> list[Entry]:
    """Resolve and check every row, before any data is read.

    A model's settings are, from the weakest: the comparison's files, the model's own file, the
    comparison's flags, and those written beside the model's name in a mapping.
    """
    if tuned and not Path(tuned).expanduser().is_dir():
        raise UserError(f"tuned must be a folder, and {tuned} is not one.")
    listed = list(_read_models(models))
    asked = [_with_tuned(one, tuned) for one in listed]
    if tuned and asked == listed and not all(one.from_file for one in listed):
        raise UserError(f"{tuned} has no MODEL.yaml or MODEL/best.yaml for any of these models.")
    if not asked:
        raise UserError("compare needs models. Give --models=CARec,BPR or a --preset.")
    shared = merged(from_files, flags)
    common = _common_settings(asked, shared)
    entries, known = [], set[str]()
    for one in asked:
        entry, its_own = _entry(one, common, from_files, flags)
        entries.append(entry)
        known |= its_own
    for name in [*shared, *(vary or ())]:
        if name not in known:
            hint = did_you_mean(name, known) or " Remove it."
            raise UserError(f"None of these models has a setting {name!r}.{hint}")
    entries = [row for entry in entries for row in _variations(entry, vary or {})]
    _check_together(entries)
    _check_same_split(asked, entries[0].config().settings)
    return entries


def _read_models(models: Any) -> Iterator[_Asked]:
    if isinstance(models, Mapping):
        for name, own in models.items():
            inline = dict(own) if isinstance(own, Mapping) else {"model": own or name}
            (one,) = _read_models([inline.pop("model", name)])
            file = inline.pop("config_files", None)
            from_file = gather_settings({"config_files": file}) if file else one.from_file
            yield _Asked(str(name), one.model, from_file, inline)
        return
    words = models.strip("[]").split(",") if isinstance(models, str) else models or ()
    for word in filter(None, (str(word).strip() for word in words)):
        if not (parts := _WRITTEN.fullmatch(word)):
            raise UserError(f"Cannot read the model {word!r}. Write it as [NAME=]MODEL[:FILE].")
        file = parts["file"] and Path(parts["file"]).expanduser()
        yield _Asked(parts["name"], parts["model"], read_yaml(file) if file else {})


def _with_tuned(one: _Asked, tuned: str | None) -> _Asked:
    """`GRU+CAPE` starts from its own tuned settings if there are any, or else from GRU's."""
    if one.from_file or not tuned:
        return one
    names = label(plan_run({"model": one.model})), choose_model({"model": one.model})[0]
    files = [
        Path(tuned).expanduser() / f"{n}{end}" for n in names for end in (".yaml", "/best.yaml")
    ]
    found = next(filter(Path.is_file, files), None)
    if found is None:
        logger.warning("%s has no settings for %s, which keeps its defaults.", tuned, one.model)
        return one
    settings = read_yaml(found)
    plan_run(
        {
            "model": one.model if names[0] in (found.stem, found.parent.name) else names[1],
            **settings,
        }
    )  # No typos.
    # Tuned with an embedding, a recommender still lends its own settings to a row without it.
    embedding = choose_model({"model": one.model})[2].get("poi_embedding")
    known = _known(one.model, {**settings, "poi_embedding": embedding})
    return replace(one, from_file={k: v for k, v in settings.items() if k in known - {*_IDENTITY}})


def _known(model: str, given: Mapping[str, Any]) -> set[str]:
    _, model_class, spelt = choose_model({**given, "model": model})
    return set(declared_settings(model_class, spelt))


def _common_settings(asked: Sequence[_Asked], shared: Mapping[str, Any]) -> dict[str, Any]:
    """Take the data and the protocol from the comparison, or else from the models' own files."""
    common = {}
    for name in COMMON_SETTINGS:
        values = [one.from_file[name] for one in asked if name in one.from_file]
        if name in shared:
            common[name] = shared[name]
        elif any(value != values[0] for value in values):
            raise UserError(f"The models' files differ in {name}. Give --{name} for all of them.")
        elif values:
            common[name] = values[0]
    return common


def _entry(
    one: _Asked, common: Mapping[str, Any], from_files: Mapping[str, Any], flags: Mapping[str, Any]
) -> tuple[Entry, set[str]]:
    name, _, spelt = choose_model({"model": one.model})
    if choose_model({"model": name, **one.from_file})[0] != name:
        raise UserError(f"The file given for {name} is for {one.from_file['model']}.")
    own = {k: v for k, v in one.from_file.items() if k not in ("model", "output")}
    given = merged(from_files, own, flags, common, one.inline, spelt)
    known = _known(name, given)
    strict = own.keys() | one.inline.keys() | spelt.keys()
    settings = {key: value for key, value in given.items() if key in known or key in strict}
    return Entry(one.name or label(plan_run(settings)), settings), known


def _variations(entry: Entry, vary: Mapping[str, Any]) -> list[Entry]:
    rows, known = [], entry.config().settings
    for setting, values in vary.items():
        if setting in (*COMMON_SETTINGS, "model", "output"):
            raise UserError(f"{setting} cannot be varied: all the rows share it.")
        if not (isinstance(values, list) and values):
            raise UserError(f"vary needs a list of values for {setting}, such as [1, 2].")
        for value in values if setting in known else ():
            name = f"{entry.name} {setting}={value}"
            rows.append(
                Entry(name, entry.settings | {setting: value}, (entry.name, setting, value))
            )
    return rows or [entry]


def _check_together(entries: Sequence[Entry]) -> None:
    names = [entry.name for entry in entries]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise UserError(f"{twice} is listed twice. Give each a name, as in --models=a=BPR,b=BPR.")
    first, *others = (entry.config().settings for entry in entries)
    for entry, settings in zip(entries[1:], others, strict=True):
        for name in ("task", *COMMON_SETTINGS):
            if settings[name] != first[name]:
                raise UserError(
                    f"{name} is {first[name]} for {names[0]} but {settings[name]} for "
                    f"{entry.name}. The models must share it: give --{name} for all of them."
                )


def _check_same_split(asked: Sequence[_Asked], settings: Mapping[str, Any]) -> None:
    """Settings tuned on another split of this data were chosen on rows that are now test rows."""
    for one in asked:
        if one.from_file.get("dataset") != settings["dataset"]:
            continue
        then = plan_run({name: one.from_file[name] for name in _SPLIT if name in one.from_file})
        for name in _SPLIT:
            if then.settings[name] != settings[name]:
                raise UserError(
                    f"The settings of {one.model} were chosen on {settings['dataset']} with "
                    f"another {name}, so on rows that may now be test rows. Tune it on this split."
                )
