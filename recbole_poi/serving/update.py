"""Bringing a trained run up to date with new check-ins and places, closures and deletions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from recbole_poi.artifacts.run_folder import TrainedRun, seeded
from recbole_poi.data import columns as col
from recbole_poi.data.catalogue import Catalogue
from recbole_poi.data.changes import Changes
from recbole_poi.data.indexed import SplitData
from recbole_poi.data.privacy import MIN_PEOPLE
from recbole_poi.data.store import with_every_place
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError, ModelError, RequestError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.registry import configure
from recbole_poi.serving.places import PlaceLookup

UPDATED_NOTE = "The data has been updated since training. These metrics come from before."


def updated(
    run: TrainedRun,
    lookup: PlaceLookup,
    checkins: Any,
    places: Any,
    closed: list[int],
    forgotten: list[int],
) -> TrainedRun:
    """Return a run with the changes made. The given one is left as it is."""
    if checkins is None and places is None and not (closed or forgotten):
        raise RequestError("There is nothing to update. Give checkins, places, close or forget.")
    only_closes = checkins is None and places is None and not forgotten
    catalogue = run.data.training.places.table.copy()
    closed_ids = [lookup.catalogue.ids[place] for place in closed]
    if only_closes:  # No model needs to know of that.
        training = replace(run.data.training, places=Catalogue(_closing(catalogue, closed_ids)))
        return replace(
            run, data=replace(run.data, training=training), result=replace(run.result, output=None)
        )
    if not run.model.can_update:
        raise ModelError(
            f"{run.result.model} needs training to take new check-ins or places, or to forget a "
            "user. Train it again, or use Locus, CARec, EASE or ItemKNN, which can be updated."
        )

    rows, catalogue = _with_additions(run, catalogue, checkins, places)
    forgotten_ids = [run.data.training.user_ids[user] for user in forgotten]
    rows = rows[~rows[col.USER].isin(forgotten_ids)]
    if rows.empty:
        raise DataError("No check-in would be left.")
    lost_visitors = lookup.visitors[:, forgotten].sum(axis=1).astype(np.int64)
    their_homes = np.array(lookup.catalogue.ids)[lookup.is_private & (lost_visitors > 0)]
    is_gone = catalogue[col.PLACE].isin(their_homes) & ~catalogue[col.PLACE].isin(
        rows[col.PLACE].unique()
    )
    tables = Tables(rows.assign(**{col.SPLIT: "train"}), _closing(catalogue[~is_gone], closed_ids))
    data = SplitData.from_tables(tables, keep_order=True)

    config = configure(run.dataset.config.settings | {"use_gpu": False})
    dataset = PlaceDataset(config, data.training)
    changes = _changes(run.data, data, lost_visitors)
    with seeded(config.seed):
        model = config.model_class(config, dataset)
        model.take_over(run.model, dataset, changes)
    notes = list(dict.fromkeys([*run.result.notes, UPDATED_NOTE]))
    result = replace(run.result, notes=notes, refit=True, output=None, hashes={})
    return TrainedRun(result, model.eval(), dataset, data, _kept_words(run, data, changes))


def _closing(catalogue: pd.DataFrame, ids: list[str]) -> pd.DataFrame:
    is_closed = catalogue[col.PLACE].isin(ids) | (catalogue.get(col.CLOSED, 0) == 1)
    return catalogue.assign(**{col.CLOSED: is_closed.astype(float)})


def _with_additions(
    run: TrainedRun, catalogue: pd.DataFrame, checkins: Any, places: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the run's check-ins and places with the new ones. Only the run's columns are read."""
    from recbole_poi.convert.additions import read_new_checkins, read_new_places

    rows, manifest = run.data.checkins(), run.result.manifest
    rows = rows.astype({col.USER: "str", col.PLACE: "str"})
    if places is not None and (listed := read_new_places(places, manifest)) is not None:
        catalogue = _with_places(catalogue, listed.assign(**{col.CLOSED: 0.0}))
    has_zones = col.TIME in rows and rows[col.UTC_OFFSET].any()
    if (
        checkins is None
        or (new := read_new_checkins(checkins, manifest, catalogue if has_zones else None)) is None
    ):
        return rows, catalogue

    added = new.checkins.astype({col.USER: "str", col.PLACE: "str"})
    is_new = ~new.places[col.PLACE].isin(catalogue[col.PLACE])
    catalogue = _with_places(catalogue, new.places[is_new])
    if col.TIME in rows:
        if col.TIME not in added:
            raise DataError("The run's check-ins have times, so the new ones need a timestamp too.")
        if not has_zones:  # The run's times stand for local time.
            added[col.TIME] += 60 * added.pop(col.UTC_OFFSET).astype(np.int64)
            added[col.UTC_OFFSET] = 0
    keys = rows.columns.intersection([col.USER, col.PLACE, col.TIME]).tolist()
    is_repeat = pd.MultiIndex.from_frame(added[keys]).isin(pd.MultiIndex.from_frame(rows[keys]))
    joined = pd.concat(
        [rows, added.loc[~is_repeat, added.columns.intersection(rows.columns)]], ignore_index=True
    )
    if col.TRAJECTORY in joined:  # A run folder numbers them, so new ids cannot be matched.
        joined[col.TRAJECTORY] = joined[col.TRAJECTORY].astype("str")
    texts = joined.select_dtypes(["str", "object", "category"]).columns.difference([col.SPLIT])
    return joined.astype(dict.fromkeys(texts, "str")).fillna(dict.fromkeys(texts, "")), catalogue


def _with_places(catalogue: pd.DataFrame, listed: pd.DataFrame) -> pd.DataFrame:
    """Add the new places, and overwrite what is said of the known ones."""
    table = with_every_place(catalogue, listed[col.PLACE]).set_index(col.PLACE)
    for name, values in listed.set_index(col.PLACE).items():
        if name in (col.PRIVATE, col.CLOSED) and name not in table:
            table[name] = np.nan
        if name not in table:
            continue
        given = values[
            values.notna()
            & (values.map(len) > 0 if name in (col.CATEGORIES, col.TAGS) else values != "")
        ]
        if len(given) and (given.dtype.kind == "f") != (table[name].dtype.kind == "f"):
            if table[name].dtype.kind == "f":
                raise DataError(
                    f"The places' {name} holds numbers, so it cannot be {given.iloc[0]!r}."
                )
            given = given.astype("str").str.removesuffix(".0")
        table[name] = (
            given.reindex(table.index)
            .where(table.index.isin(given.index), table[name])
            .astype(table[name].dtype)
        )
    return table.reset_index()


def _changes(before: SplitData, after: SplitData, lost_visitors: np.ndarray) -> Changes:
    old, new = before.training, after.training
    old_user = pd.Index(old.user_ids).get_indexer(new.user_ids).clip(min=0)
    old_place = pd.Index(old.places.ids).get_indexer(new.places.ids).clip(min=0)
    descriptions = np.array(old.places.descriptions, dtype=object)[old_place]
    return Changes(
        old_user=old_user,
        old_place=old_place,
        has_new_rows=new.counts.sum(axis=1) > old.counts.sum(axis=1)[old_user],
        is_redescribed=descriptions != np.array(new.places.descriptions, dtype=object),
        lost_visitors=lost_visitors[old_place],
    )


def _kept_words(run: TrainedRun, data: SplitData, changes: Changes) -> pd.DataFrame | None:
    """Drop the reviewers' words of places where too few are left to hide a forgotten one."""
    words = run.review_words()
    if words is None:
        return None
    is_exposed = (changes.lost_visitors > 0) & (data.training.visited.sum(axis=0) < MIN_PEOPLE)
    return words[words[col.PLACE].isin(np.array(data.training.places.ids)[~is_exposed])]
