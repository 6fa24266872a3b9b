"""The `distance` signals: how near a candidate is to the places the user goes."""

import numpy as np

from recbole_poi.data.geo import positions_km
from recbole_poi.jit import jit
from recbole_poi.models.locus.asked import WEIGHTINGS, Asked

_SCALES_KM = (0.2, 0.7, 3.0, 12.0)
NAMES = (
    *(f"near {km:g} km {name}" for km in _SCALES_KM for name in WEIGHTINGS),
    *("km from last", "km from previous", "km from nearest"),
)
_N_NAMES = len(NAMES)
_NOWHERE_KM = 1e5
_ROUGH_ANCHORS = 24


def place_positions(coordinates: np.ndarray) -> np.ndarray:
    """Return `[3, places]` points. A place with no coordinates is far from every other."""
    nowhere = _NOWHERE_KM + 1e3 * np.arange(len(coordinates))[:, None]
    points = positions_km(coordinates)
    return np.ascontiguousarray(np.where(np.isnan(points), nowhere, points).T, dtype=np.float32)


@jit
def _squared_km(points: np.ndarray, position: np.ndarray, place: int, out: np.ndarray) -> None:
    x, y, z = position[0, place], position[1, place], position[2, place]
    for at in range(len(out)):
        out[at] = (points[0, at] - x) ** 2 + (points[1, at] - y) ** 2 + (points[2, at] - z) ** 2


@jit
def rough_nearness(asked: Asked, position: np.ndarray, scale_km: float) -> np.ndarray:
    """Return `[cases, places]`, one cheap kernel around the latest anchors, for the shortlist."""
    near = np.zeros((len(asked.user), position.shape[1]), dtype=np.float32)
    squared, width = np.empty_like(near[0]), np.float32(scale_km**2)
    for case in range(len(near)):
        for slot, anchor in enumerate(asked.anchors[case, :_ROUGH_ANCHORS]):
            if anchor == 0:
                break
            _squared_km(position, position, anchor, squared)
            weight = width * (asked.weights[case, slot, 0] + asked.weights[case, slot, 1])
            own = near[case]
            for place in range(len(own)):
                own[place] += weight / (width + squared[place])
    return near


@jit
def nearness(asked: Asked, candidates: np.ndarray, position: np.ndarray) -> np.ndarray:
    """Return `[cases, candidates, NAMES]`."""
    values = np.zeros((len(candidates), _N_NAMES, candidates.shape[1]), dtype=np.float32)
    squared, bell = np.empty_like(values[0, 0]), np.empty_like(values[0, 0])
    for case in range(len(candidates)):
        own, points = values[case], np.ascontiguousarray(position[:, candidates[case]])
        own[-3:] = _NOWHERE_KM
        for slot, anchor in enumerate(asked.anchors[case]):
            if anchor == 0:
                break
            _squared_km(points, position, anchor, squared)
            if slot < 2:
                own[-3 + slot] = np.minimum(squared, _NOWHERE_KM)
            for at in range(len(squared)):
                itself = np.float32(_NOWHERE_KM) * (candidates[case, at] == anchor)
                own[-1, at] = min(own[-1, at], squared[at] + itself)
            for scale, km in enumerate(_SCALES_KM):
                width = np.float32(km * km)
                for at in range(len(squared)):
                    bell[at] = (width / (width + squared[at])) ** 2
                for weighting, weight in enumerate(asked.weights[case, slot]):
                    total = own[4 * scale + weighting]
                    for at in range(len(squared)):
                        total[at] += weight * bell[at]
    return values.transpose(0, 2, 1)
