"""The options of a request for recommendations."""

from typing import Any, Literal

from pydantic import Field

from recbole_poi.config.schema import Schema, Settings


class RequestOptions(Settings):
    """Those typed `Any` are read against a run's own users, places and clock."""

    user: Any = Field(None, description="A known user's id.")
    visited: Any = Field(None, description="Newer visits: PLACE,PLACE or PLACE@TIME,PLACE@TIME.")
    top: int = Field(10, ge=1, description="The most places to list.")
    near: Any = Field(None, description="LAT,LON or a PLACE, to measure distances from.")
    radius_km: float | None = Field(None, gt=0, description="Keep places this close to near.")
    category: Any = Field(None, description="Keep places with any of these categories.")
    at: Any = Field(None, description="The TIME of the visit. It needs --query_time=target.")
    new_only: bool = Field(False, description="Leave out visited places, as discover always does.")
    reasons: bool = Field(False, description="Give reasons for many users too.")


class RecommendOptions(RequestOptions):
    """The flags of `recbole-poi recommend`."""

    all_users: bool = Field(False, description="Recommend to every known user.")
    similar: Any = Field(None, description="List places like this PLACE instead.")
    format: Literal["table", "json", "csv"] = Field("table", description="csv with --all_users.")
    map: Any = Field(None, description="Also write a map to this FILE.html.")


REQUEST = Schema(RequestOptions)
