"""A data set turned into indices and split, ready for any model."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from recbole_poi.data import columns as col
from recbole_poi.data.cache import ArrayCache
from recbole_poi.data.catalogue import PADDING_ID, Catalogue
from recbole_poi.data.ordering import follows_visits, shuffle_keys
from recbole_poi.data.split import SplitRule, assign_parts, cold_places
from recbole_poi.data.tables import Tables, own_columns
from recbole_poi.data.timer import StageTimer
from recbole_poi.data.training import TrainingData
from recbole_poi.data.visits import Visits
from recbole_poi.errors import DataError


@dataclass(frozen=True)
class SplitData:
    """Every check-in, the part it belongs to, and the view of it that models are fitted on.

    Attributes:
        visits: Every check-in.
        part: The part of each.
        training: The training rows.
        rating: The rating of each check-in, NaN where missing; None if the data has none.
        tables: What it was made from.
        columns: The user's own columns, with a row for each check-in.
    """

    visits: Visits
    part: np.ndarray
    training: TrainingData
    rating: np.ndarray | None = None
    tables: Tables | None = None
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def from_tables(
        cls,
        tables: Tables,
        rule: SplitRule | None = None,
        *,
        keep_order: bool = False,
        cold_share: float | None = None,
    ) -> Self:
        """Index and split. With no rule, use the split column, or else the default rule.

        Indices follow the sorted ids, so they do not depend on which rows are held out. Rows that
        time leaves tied are shuffled, unless the tables show that their order is that of the
        visits, or `keep_order` says so. A `cold_share` of the places lose their training rows.
        """
        checkins = tables.checkins
        places = Catalogue(tables.places.sort_values(col.PLACE, ignore_index=True))
        user_ids = sorted(checkins[col.USER].unique())
        user = _positions(checkins[col.USER], user_ids) + 1
        place = _positions(checkins[col.PLACE], places.ids[1:]) + 1
        time = local_time = own_part = None
        if col.TIME in checkins:
            time = local_time = checkins[col.TIME].to_numpy(np.int64)
            if col.UTC_OFFSET in checkins:
                local_time = time + 60 * checkins[col.UTC_OFFSET].to_numpy(np.int64)
        if col.SPLIT in checkins:
            own_part = _positions(checkins[col.SPLIT], list(col.PARTS)).astype(np.int8)
        if rule is None and own_part is not None:
            part = own_part
        else:
            part = assign_parts(user, place, time, rule or SplitRule())

        if cold_share:
            is_lost = (part == col.TRAIN) & cold_places(len(places), cold_share)[place]
            left = checkins.assign(**{col.SPLIT: np.array(col.PARTS)[part]})[~is_lost]
            return replace(cls.from_tables(replace(tables, checkins=left)), tables=tables)

        keep_order = keep_order or follows_visits(user, place, time, own_part)
        # The last key counts most. At equal times a training row comes before a held-out one.
        keys = [None if keep_order else shuffle_keys(user, place), part, time, user]
        order = np.lexsort([key for key in keys if key is not None])
        visits = Visits(user, place, time, local_time).take(order)
        if col.TRAJECTORY in checkins:
            visits = replace(
                visits, trajectory=_run_numbers(checkins[col.TRAJECTORY].iloc[order], visits)
            )
        part = part[order]
        own = checkins[own_columns(checkins)].iloc[order].reset_index(drop=True)
        rows = order[part == col.TRAIN]
        if not len(rows):
            raise DataError(
                "The data's split has no training rows, so no model can be fitted. To split these "
                "rows anew, pass --eval_args='{split: {RS: [7, 1, 2]}}'."
            )

        def numbers(column: str, rows: np.ndarray) -> np.ndarray | None:
            return checkins[column].to_numpy(np.float64)[rows] if column in checkins else None

        split_follows_file = bool((np.diff(order)[np.diff(visits.user) == 0] > 0).all())
        training = TrainingData(
            visits.take(part == col.TRAIN),
            places,
            [PADDING_ID, *user_ids],
            rating=numbers(col.RATING, rows),
            sentiment=numbers(col.SENTIMENT, rows),
            text=_texts(checkins[col.TEXT], rows) if col.TEXT in checkins else None,
            in_order=time is not None or (keep_order and split_follows_file),
            columns=own[part == col.TRAIN].reset_index(drop=True),
            graph=tables.graph,
            cache=tables.cache,
        )
        return cls(visits, part, training, numbers(col.RATING, order), tables, own)

    @property
    def manifest(self) -> dict[str, Any]:
        """The manifest that the data set had when these rows were read."""
        return self.tables.manifest if self.tables else {}

    def with_nothing_held_out(self) -> Self:
        """Return the same rows, all of them for training."""
        assert self.tables is not None
        whole = self.from_tables(self.tables, SplitRule(valid=0, test=0))
        training = replace(
            whole.training,
            text=None if self.training.text is None else whole.training.text,
            timer=self.training.timer,
            cache=self.training.cache,
        )
        return replace(whole, training=training)

    def for_run(self, *, with_text: bool, cache: ArrayCache | None = None) -> Self:
        """Return the same data with a new timer, and with text only if the run reads any."""
        training = replace(
            self.training,
            text=self.training.text if with_text else None,
            timer=StageTimer(),
            cache=cache or self.training.cache,
        )
        return replace(self, training=training)

    def fingerprint(self) -> str:
        """Return a short hash of the rows, their split and all that models read of them."""
        digest = hashlib.sha256(self.training.digest.encode())
        visits = self.visits
        for column in (
            visits.user,
            visits.place,
            visits.time,
            visits.local_time,
            visits.trajectory,
            self.part,
            self.rating,
        ):
            digest.update(b"-" if column is None else column.tobytes())
        return digest.hexdigest()[:16]

    def save(self, folder: Path, *, with_graph: bool = False) -> None:
        """Write the check-ins and places into a run folder. Texts are left blank."""
        training = self.training
        self.checkins().to_parquet(folder / "checkins.parquet", index=False)
        training.places.table.to_parquet(folder / "places.parquet", index=False)
        if with_graph and training.graph is not None:
            training.graph.to_parquet(folder / "graph.parquet", index=False)

    def checkins(self) -> pd.DataFrame:
        """Return every check-in under its own ids, in order, with its split and no text."""
        visits, training = self.visits, self.training
        checkins = pd.DataFrame(
            {
                col.USER: pd.Categorical.from_codes(visits.user - 1, training.user_ids[1:]),
                col.PLACE: pd.Categorical.from_codes(visits.place - 1, training.places.ids[1:]),
                col.SPLIT: pd.Categorical.from_codes(self.part, col.PARTS),
            }
        )
        if visits.time is not None:
            checkins[col.TIME] = visits.time
            checkins[col.UTC_OFFSET] = (visits.local_time - visits.time) // 60
        if visits.trajectory is not None:
            checkins[col.TRAJECTORY] = visits.trajectory
        checkins = checkins.assign(**self.columns)
        if self.rating is not None:
            checkins[col.RATING] = self.rating
        if training.sentiment is not None:
            checkins.loc[self.part == col.TRAIN, col.SENTIMENT] = training.sentiment
        if training.text is not None:  # So that a model is rebuilt with the same parts.
            checkins[col.TEXT] = ""
        return checkins

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
        tables = (pd.read_parquet(folder / f"{name}.parquet") for name in ("checkins", "places"))
        file = folder / "graph.parquet"
        graph = pd.read_parquet(file) if file.exists() else None
        return cls.from_tables(replace(Tables(*tables), graph=graph), keep_order=True)


def _positions(values: pd.Series, known: list[str]) -> np.ndarray:
    codes, distinct = pd.factorize(values)
    return pd.Index(known).get_indexer(distinct.astype("str"))[codes].astype(np.int64)


def _run_numbers(trajectories: pd.Series, visits: Visits) -> np.ndarray:
    """Number each user's runs of rows with one trajectory id. A row with none is a run alone."""
    starts = (
        np.r_[True, np.diff(pd.factorize(trajectories)[0]) != 0] | (trajectories == "").to_numpy()
    )
    numbers = np.cumsum(starts)
    return numbers - numbers[visits.first_row]


def _texts(column: pd.Series, rows: np.ndarray) -> pa.LargeStringArray:
    table = pa.table({col.TEXT: pa.array(column, pa.large_string())})
    return table[col.TEXT].take(rows).combine_chunks()
