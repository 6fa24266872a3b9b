"""A data set in memory."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from recbole_poi.convert.options import OPTIONS, resolve_options
from recbole_poi.convert.pipeline import convert_frames
from recbole_poi.convert.summary import Summary
from recbole_poi.data import columns as col
from recbole_poi.data.store import read_dataset, write_dataset
from recbole_poi.data.synthetic import DEMO, synthetic_city
from recbole_poi.data.tables import Tables
from recbole_poi.errors import DataError, SettingsError

_FOR_FILES_ONLY = {"data_path", "encoding", "header", "only", "quotes"}


@dataclass(frozen=True, repr=False)
class Dataset:
    """Check-ins and places. It goes wherever a data set's name does.

    Attributes:
        name: What results call it.
        summary: How `from_frames` read it: its size, the rows dropped, and notes.

    Example:
        >>> import pandas as pd
        >>> visits = pd.DataFrame({"user": ["ann", "ann", "bob"], "place": ["inn", "zoo", "inn"]})
        >>> Dataset.from_frames(visits)
        <Dataset frames: 3 check-ins, 2 users, 2 places>
    """

    tables: Tables
    name: str
    summary: Summary | None = None

    @classmethod
    def from_frames(
        cls,
        checkins: pd.DataFrame,
        places: pd.DataFrame | None = None,
        *,
        name: str = "frames",
        **options: Any,
    ) -> Self:
        """Make a data set from DataFrames, with the columns and the checks of `convert table`.

        Args:
            checkins: A row per visit. Only a user and a place are required.
            places: A row per place.
            name: What results call the data set.
            **options: Those of `convert table`, such as `timezone`, `columns` and `split`.
        """
        chosen = resolve_options("table", {**options, "dataset": name})
        if unused := chosen.model_fields_set & _FOR_FILES_ONLY:
            raise SettingsError(
                f"from_frames reads and writes no file, so leave out {min(unused)}."
            )
        tables, summary = convert_frames(checkins, places, chosen)
        return cls(tables, name, summary)

    @classmethod
    def load(cls, name: str, data_path: str | Path = "dataset") -> Self:
        """Read a stored data set, with its text. `demo` is the built-in synthetic city."""
        folder = Path(data_path).expanduser() / name
        if name == DEMO and not folder.exists():
            return cls(replace(synthetic_city(), manifest={"synthetic": True}), name)
        return cls(read_dataset(folder, with_text=True), name)

    @property
    def checkins(self) -> pd.DataFrame:
        """A row per check-in, under our column names. Times are UTC seconds."""
        return self.tables.checkins.copy(deep=False)

    @property
    def places(self) -> pd.DataFrame:
        """A row per place."""
        return self.tables.places.copy(deep=False)

    def save(self, name: str | None = None, data_path: str | Path = "dataset") -> Path:
        """Store the data set, in place of an earlier one of that name, and return its folder."""
        if self.tables.graph is not None:
            raise DataError("save would lose this data set's .kg and .link files. Copy its folder.")
        folder = Path(data_path).expanduser() / OPTIONS.parse("dataset", name or self.name)
        write_dataset(folder, self.tables, self.tables.manifest)
        return folder

    def __repr__(self) -> str:
        checkins = self.checkins
        sizes = f"{len(checkins):,} check-ins, {checkins[col.USER].nunique():,} users"
        return f"<Dataset {self.name}: {sizes}, {len(self.places):,} places>"
