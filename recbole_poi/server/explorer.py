"""What the explorer's page asks of the server."""

from typing import Any

from recbole_poi.data.visits import DAY
from recbole_poi.serving.clock import clock_text
from recbole_poi.serving.map_page import map_shapes
from recbole_poi.serving.service import Service

_USERS_SUGGESTED = 20


def about(service: Service) -> dict[str, Any]:
    """Say what the page's controls can do with this run."""
    result, clock = service.run.result, service.users.clock
    is_dated = service.users.visits.time is not None
    return {
        "title": f"{result.model} on {result.dataset}",
        "users": service.users.ids[1 : 1 + _USERS_SUGGESTED],
        "day": clock_text(clock.end + clock.end_offset + DAY)[:10] if is_dated else None,
        "reads_time": result.protocol["query_time"] == "target",
        "has_map": service.places.catalogue.has_coordinates,
    }


def explore(service: Service, options: dict[str, Any]) -> dict[str, Any]:
    """Return an answer with the shapes of its map."""
    answer, visited, area = service.for_one(**options)
    return {
        "places": service.writer.records(answer),
        "notes": answer.notes,
        "shapes": map_shapes(
            answer.places.tolist(), service.places, visited, area, name_others=True
        ),
    }
