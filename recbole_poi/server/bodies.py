"""The JSON objects that the server takes."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr

MAX_TOP = 100
MAX_VISITS = 2000
_MAX_LISTED = 10_000

Text = Annotated[StrictStr, Field(max_length=500)]
Id = Text | StrictInt
Time = Text | float
Ids = Annotated[list[Id], Field(max_length=_MAX_LISTED)] | Id


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class DatedVisit(_Body):
    item_id: Id
    timestamp: Time | None = None
    rating: float | None = None


Visits = Annotated[list[Id | tuple[Id, Time]] | list[DatedVisit], Field(max_length=MAX_VISITS)]


class Filters(_Body):
    top: StrictInt = Field(10, ge=1, le=MAX_TOP, description="The most places to list.")
    near: tuple[float, float] | Id | None = Field(None, description="[LAT, LON], or a place.")
    radius_km: float | None = Field(None, gt=0, description="Keep places this close to near.")
    category: list[Text] | Text | None = Field(None, description="Keep places with any of these.")
    exclude: Ids | None = Field(None, description="Leave out these places.")
    candidates: Ids | None = Field(None, description="Rank only these places.")
    where: dict[Text, Any] | None = Field(None, description='Such as {"price": [1, 2]}.')
    words: Text | None = Field(None, description='What to look for, such as "quiet cafe".')
    per_name: StrictInt | None = Field(
        None, ge=1, le=MAX_TOP, description="The most places with one name."
    )
    skip_unknown: bool = Field(False, description="Make unknown users and places notes.")


class RecommendBody(Filters):
    user: Id | None = Field(None, description="A known user's id.")
    visited: Visits | Id | None = Field(
        None, description="Places, [place, time] pairs, or objects with item_id, timestamp, rating."
    )
    at: Time | None = Field(None, description="The time of the visit, as in 2024-05-01T19:30.")
    new_only: bool = Field(False, description="Leave out visited places.")


class SimilarBody(Filters):
    place: Id = Field(description="The place to compare with, by id or name.")
    per_name: StrictInt | None = Field(
        1, ge=1, le=MAX_TOP, description="The most places with one name."
    )
