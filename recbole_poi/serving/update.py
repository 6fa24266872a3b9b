"""Bringing a trained run up to date with new check-ins and places, closures and deletions."""

from collections.abc import Mapping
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
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError, ModelError, RequestError, UnknownIdError
from recbole_poi.host.dataset import PlaceDataset
from recbole_poi.models.registry import configure
from recbole_poi.serving.places import PlaceLookup, listed_ids

UPDATED_NOTE = "The data has been updated since training. These metrics come from before."


def updated(
    run: TrainedRun, checkins: Any, places: Any, close: Any, forget: Any, options: Mapping[str, Any]
) -> TrainedRun:
    """Return a run with the changes made. The given one is left as it is."""
    if all(change is None for change in (checkins, places, close, forget)):
        raise RequestError("There is nothing to update. Give checkins, places, close or forget.")
    if checkins is None and places is None and forget is None:  # No model needs to know of that.
        catalogue = Catalogue(_closing(PlaceLookup(run.data), close))
        data = replace(run.data, training=replace(run.data.training, places=catalogue))
        return replace(run, data=data, result=replace(run.result, output=None))
    if not run.model.can_update:
        raise ModelError(
            f"{run.result.model} needs training to take new check-ins or places, or to forget a "
            "user. Train it again, or use Locus, CARec, EASE or ItemKNN, which can be updated."
        )

    from recbole_poi.serving.additions import with_additions  # The readers are slow to import.

    rows, catalogue = with_additions(run, checkins, places, options)
    grown = _all_for_training(rows, catalogue)
    lookup = PlaceLookup(grown)
    forgotten = listed_ids(forget, grown.training.user_ids)
    if unknown := set(map(str, forgotten)).difference(grown.training.user_ids[1:]):
        raise UnknownIdError(f"There is no user {min(unknown)!r} to forget. Leave that id out.")
    is_forgotten = rows[col.USER].isin(map(str, forgotten))
    data = _all_for_training(*_without(rows, is_forgotten, _closing(lookup, close), lookup))

    config = configure(run.dataset.config.settings | {"use_gpu": False})
    dataset = PlaceDataset(config, data.training)
    changes = _changes(run.data, data, list(map(str, forgotten)))
    with seeded(config.seed):
        model = config.model_class(config, dataset)
        model.take_over(run.model, dataset, changes)
    notes = list(dict.fromkeys([*run.result.notes, UPDATED_NOTE]))
    result = replace(run.result, notes=notes, refit=True, output=None, hashes={})
    return TrainedRun(result, model.eval(), dataset, data, _kept_words(run, data, changes))


def _all_for_training(rows: pd.DataFrame, catalogue: pd.DataFrame) -> SplitData:
    tables = Tables(rows.assign(**{col.SPLIT: "train"}), catalogue)
    return SplitData.from_tables(tables, keep_order=True)


def _closing(lookup: PlaceLookup, close: Any) -> pd.DataFrame:
    """Return the table of places, with the given ones marked as closed."""
    is_open = lookup.is_open.copy()
    is_open[[lookup.find(place) for place in listed_ids(close, lookup)]] = False
    return lookup.catalogue.table.assign(**{col.CLOSED: (~is_open[1:]).astype(float)})


def _without(
    rows: pd.DataFrame, is_forgotten: pd.Series, catalogue: pd.DataFrame, lookup: PlaceLookup
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Remove some users' rows, and the private places that only they had visited."""
    kept, ids = rows[~is_forgotten], catalogue[col.PLACE]
    if kept.empty:
        raise DataError("No check-in would be left.")
    were_theirs = ids.isin(rows.loc[is_forgotten, col.PLACE]) & ~ids.isin(kept[col.PLACE].unique())
    return kept, catalogue[~(were_theirs & lookup.is_private[1:])]


def _changes(before: SplitData, after: SplitData, forgotten: list[str]) -> Changes:
    old, new = before.training, after.training
    old_user = pd.Index(old.user_ids).get_indexer(new.user_ids).clip(min=0)
    old_place = pd.Index(old.places.ids).get_indexer(new.places.ids).clip(min=0)
    lost_visitors = old.visited[np.flatnonzero(np.isin(old.user_ids, forgotten))].sum(axis=0)
    descriptions = np.array(old.places.descriptions, dtype=object)[old_place]
    return Changes(
        old_user=old_user,
        old_place=old_place,
        has_new_rows=new.counts.sum(axis=1) > old.counts.sum(axis=1)[old_user],
        is_redescribed=descriptions != np.array(new.places.descriptions, dtype=object),
        lost_visitors=lost_visitors[old_place].astype(np.int64),
    )


def _kept_words(run: TrainedRun, data: SplitData, changes: Changes) -> pd.DataFrame | None:
    """Drop the reviewers' words of places where too few are left to hide a forgotten one."""
    words = run.review_words()
    if words is None:
        return None
    is_exposed = (changes.lost_visitors > 0) & (data.training.visited.sum(axis=0) < MIN_PEOPLE)
    return words[words[col.PLACE].isin(np.array(data.training.places.ids)[~is_exposed])]
