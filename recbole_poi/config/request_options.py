"""The options of a request for recommendations."""

from typing import Any, Literal

from pydantic import Field

from recbole_poi.config.schema import Schema, Settings


class RequestOptions(Settings):
    """Those typed `Any` are read against a run's own users, places and clock."""

    user: Any = Field(None, description="A known user's id.")
    visited: Any = Field(None, description="Newer visits: PLACE,PLACE or PLACE@TIME,PLACE@TIME.")
    top: int = Field(10, ge=1, description="The most places to list.")
    near: Any = Field(None, description="LAT,LON or a PLACE, to rank the places around.")
    radius_km: float | None = Field(None, gt=0, description="Keep places this close to near.")
    category: Any = Field(None, description="Keep places with any of these categories.")
    exclude: Any = Field(None, description="Leave out these places.")
    candidates: Any = Field(None, description="Rank only these places.")
    where: Any = Field(None, description="Conditions on own columns, as in {price: [1, 2]}.")
    words: Any = Field(None, description="What to look for, such as 'quiet cafe'.")
    per_name: int | None = Field(None, ge=1, description="The most places with one name.")
    skip_unknown: bool = Field(False, description="Make unknown users and places notes.")
    at: Any = Field(None, description="The TIME of the visit. It needs --query_time=target.")
    new_only: bool = Field(False, description="Leave out visited places, as discover always does.")
    reasons: bool = Field(False, description="Give reasons for many users too.")


class RecommendOptions(RequestOptions):
    """The flags of `recbole-poi recommend`."""

    all_users: bool = Field(False, description="Recommend to every known user.")
    similar: Any = Field(None, description="List places like this PLACE instead.")
    format: Literal["table", "json", "csv"] = Field("table", description="csv with --all_users.")
    output: str | None = Field(None, description="With --all_users: a .csv or .parquet file.")
    address: str | None = Field(None, description="With --all_users: a Ray cluster to run on.")
    map: Any = Field(None, description="Also write a map to this FILE.html.")


class UpdateOptions(Settings):
    """The flags of `recbole-poi update`."""

    checkins: str | None = Field(None, description="A table of new check-ins.")
    places: str | None = Field(None, description="A table of new or changed places.")
    close: Any = Field(None, description="Places that are no longer to be recommended.")
    forget: Any = Field(None, description="Users to remove.")
    output: str | None = Field(None, description="A new folder, or DIR itself to replace it.")


class ServeOptions(Settings):
    """The flags of `recbole-poi serve`."""

    host: str = Field("127.0.0.1", description="The address to listen on. Others need a token.")
    port: int = Field(8000, ge=1, le=65535, description="Its port.")
    token: str | None = Field(None, description="What callers must send. Or set RECBOLE_POI_TOKEN.")
    workers: int = Field(1, ge=1, description="Processes, each with the model and one core.")


REQUEST = Schema(RequestOptions)
