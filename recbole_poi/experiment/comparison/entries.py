"""From what a user typed to the rows of a comparison, each with all its settings."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from recbole_poi.config.yaml_files import merged, read_files, read_yaml
from recbole_poi.errors import SettingsError, did_you_mean
from recbole_poi.experiment.plan import plan_run, without_unused
from recbole_poi.experiment.resuming import COMMON_SETTINGS
from recbole_poi.host.config import PlaceConfig
from recbole_poi.host.resolve import model_schema
from recbole_poi.models.registry import choose_model, name_of

logger = logging.getLogger(__name__)

_WRITTEN = re.compile(r"(?:(?P<name>[^=:]+)=)?(?P<model>[^=:]+)(?::(?P<file>.+))?")
_SPLIT = (
    "eval_args",
    "benchmark_filename",
    "user_inter_num_interval",
    "item_inter_num_interval",
    "val_interval",
    "rm_dup_inter",
    "load_col",
    "USER_ID_FIELD",
    "ITEM_ID_FIELD",
    "TIME_FIELD",
)
_IDENTITY = ("model", "poi_embedding", "output")


@dataclass(frozen=True)
class Entry:
    """One row of a comparison.

    Attributes:
        name: What the results call it.
        settings: All that is given to the model.
        varied: For a row made by `vary`, the row it came from, the setting and its value.
        was_tuned: Whether `tuned` gave its settings, or they name a data set as a sweep's do.
    """

    name: str
    settings: dict[str, Any]
    varied: tuple[str, str, Any] | None = None
    was_tuned: bool = False

    def config(self, **overrides: Any) -> PlaceConfig:
        """Return the configuration of one of its runs."""
        return plan_run(self.settings | overrides)


@dataclass(frozen=True)
class _Listed:
    name: str | None
    model: str
    from_file: dict[str, Any] = field(default_factory=dict)
    inline: dict[str, Any] = field(default_factory=dict)

    @property
    def own(self) -> dict[str, Any]:
        return self.from_file | self.inline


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
        raise SettingsError(f"tuned must be a folder, and {tuned} is not one.")
    listed = list(_read_models(models))
    rows = [_with_tuned(row, tuned) for row in listed]
    if tuned and rows == listed and not all(row.from_file for row in listed):
        raise SettingsError(
            f"{tuned} has no MODEL.yaml or MODEL/best.yaml for any of these models."
        )
    if not rows:
        raise SettingsError("compare needs models. Give --models=CARec,BPR or a --preset.")
    shared = merged(from_files, flags)
    common = _common_settings(rows, shared)
    entries, known = [], set[str]()
    for row, as_listed in zip(rows, listed, strict=True):
        entry, its_own = _entry(row, common, from_files, flags)
        entries.append(replace(entry, was_tuned=row != as_listed or "dataset" in row.own))
        known |= its_own
    strange = {name: value for name, value in shared.items() if name not in known}
    of_first = {name: v for name, v in entries[0].settings.items() if name in ("model", "task")}
    strange = without_unused(of_first | strange, from_files.keys() - flags.keys())
    for name in [*strange, *(vary or ())]:
        if name not in known:
            hint = did_you_mean(name, known) or " Remove it."
            raise SettingsError(f"None of these models has a setting {name!r}.{hint}")
    entries = [row for entry in entries for row in _variations(entry, vary or {})]
    _check_together(entries)
    _check_same_split(rows, entries[0].config().settings)
    return entries


def _read_models(models: Any) -> Iterator[_Listed]:
    if isinstance(models, Mapping):
        for name, own in models.items():
            inline = dict(own) if isinstance(own, Mapping) else {"model": own or name}
            (row,) = _read_models([inline.pop("model", name)])
            file = inline.pop("config_files", None)
            from_file = read_files(file) if file else row.from_file
            yield _Listed(str(name), row.model, from_file, inline)
        return
    if isinstance(models, str | type):
        models = name_of(models).strip("[]").split(",")
    for word in filter(None, (name_of(model).strip() for model in models or ())):
        if not (parts := _WRITTEN.fullmatch(word)):
            raise SettingsError(f"Cannot read the model {word!r}. Write it as [NAME=]MODEL[:FILE].")
        file = parts["file"] and Path(parts["file"]).expanduser()
        yield _Listed(parts["name"], parts["model"], read_yaml(file) if file else {})


def _with_tuned(row: _Listed, tuned: str | None) -> _Listed:
    """Give a row its tuned settings. If `GRU+CAPE` has none of its own, it gets those of GRU."""
    if row.from_file or not tuned:
        return row
    names = plan_run({"model": row.model}).label, choose_model({"model": row.model})[0]
    files = [
        Path(tuned).expanduser() / f"{n}{end}" for n in names for end in (".yaml", "/best.yaml")
    ]
    found = next(filter(Path.is_file, files), None)
    if found is None:
        logger.warning("%s has no settings for %s, which keeps its defaults.", tuned, row.model)
        return row
    settings = read_yaml(found)
    tuned_model = row.model if names[0] in (found.stem, found.parent.name) else names[1]
    plan_run({"model": tuned_model, **settings})  # This refuses a misspelt setting.
    # Tuned with an embedding, a recommender still lends its own settings to a row without it.
    embedding = choose_model({"model": row.model})[2].get("poi_embedding")
    known = _known(row.model, {**settings, "poi_embedding": embedding})
    return replace(row, from_file={k: v for k, v in settings.items() if k in known - {*_IDENTITY}})


def _known(model: str, given: Mapping[str, Any]) -> set[str]:
    _, model_class, spelt = choose_model({**given, "model": model})
    return set(model_schema(model_class, spelt).fields)


def _common_settings(rows: Sequence[_Listed], shared: Mapping[str, Any]) -> dict[str, Any]:
    """Take the data and the protocol from the comparison, or else from the models' own files."""
    common = {}
    for name in COMMON_SETTINGS:
        values = [row.from_file[name] for row in rows if name in row.from_file]
        if name in shared:
            common[name] = shared[name]
        elif any(value != values[0] for value in values):
            raise SettingsError(
                f"The models' files differ in {name}. Give --{name} for all of them."
            )
        elif values:
            common[name] = values[0]
    return common


def _entry(
    row: _Listed, common: Mapping[str, Any], from_files: Mapping[str, Any], flags: Mapping[str, Any]
) -> tuple[Entry, set[str]]:
    name, _, spelt = choose_model({"model": row.model})
    if choose_model({"model": name, **row.from_file})[0] != name:
        raise SettingsError(f"The file given for {name} is for {row.from_file['model']}.")
    own = {k: v for k, v in row.from_file.items() if k not in ("model", "output")}
    if own:
        own = without_unused(merged(own, spelt), own.keys())
    given = merged(from_files, own, flags, common, row.inline, spelt)
    known = _known(name, given)
    strict = own.keys() | row.inline.keys() | spelt.keys()
    settings = {key: value for key, value in given.items() if key in known or key in strict}
    return Entry(row.name or plan_run(settings).label, settings), known


def _variations(entry: Entry, vary: Mapping[str, Any]) -> list[Entry]:
    rows, known = [], entry.config().settings
    for setting, values in vary.items():
        if setting in (*COMMON_SETTINGS, "model", "output"):
            raise SettingsError(f"{setting} cannot be varied: all the rows share it.")
        if not (isinstance(values, list) and values):
            raise SettingsError(f"vary needs a list of values for {setting}, such as [1, 2].")
        if setting not in known:
            continue
        for value in values:
            name = f"{entry.name} {setting}={value}"
            settings, varied = entry.settings | {setting: value}, (entry.name, setting, value)
            rows.append(replace(entry, name=name, settings=settings, varied=varied))
    return rows or [entry]


def _check_together(entries: Sequence[Entry]) -> None:
    names = [entry.name for entry in entries]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SettingsError(
            f"{twice} is listed twice. Give each a name, as in --models=a=BPR,b=BPR."
        )
    first, *others = (entry.config().settings for entry in entries)
    for entry, settings in zip(entries[1:], others, strict=True):
        for name in ("task", *COMMON_SETTINGS):
            if settings[name] != first[name]:
                raise SettingsError(
                    f"{name} is {first[name]} for {names[0]} but {settings[name]} for "
                    f"{entry.name}. The models must share it: give --{name} for all of them."
                )


def _check_same_split(rows: Sequence[_Listed], settings: Mapping[str, Any]) -> None:
    """Refuse settings that were tuned on another split, whose rows may now be test rows."""
    for row in rows:
        if Path(row.own.get("dataset", "")).name != Path(settings["dataset"]).name:
            continue
        then = plan_run({name: row.own[name] for name in _SPLIT if name in row.own}).settings
        for name in _SPLIT:
            if _split_setting(then, name) != _split_setting(settings, name):
                raise SettingsError(
                    f"The settings of {row.model} were chosen on {settings['dataset']} with "
                    f"another {name}, so on rows that may now be test rows. Tune it on this split."
                )


def _split_setting(settings: Mapping[str, Any], name: str) -> Any:
    """Return a setting without the `mode` of `eval_args`, which moves no row."""
    if name != "eval_args":
        return settings[name]
    return {key: value for key, value in (settings[name] or {}).items() if key != "mode"}
