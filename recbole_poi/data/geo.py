"""Distances on the globe."""

import numpy as np

EARTH_RADIUS_KM = 6371.0088


def distance_km(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return great-circle distances between `[..., 2]` arrays of latitude and longitude in degrees.

    The arrays broadcast. A missing coordinate gives NaN.
    """
    first, second = np.radians(first), np.radians(second)
    half_sines = np.sin((second - first) / 2) ** 2
    share = half_sines[..., 0] + np.cos(first[..., 0]) * np.cos(second[..., 0]) * half_sines[..., 1]
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(share, 1)))


def positions_km(coordinates: np.ndarray) -> np.ndarray:
    """Return `[..., 3]` points in space, for code that needs distances to be Euclidean.

    The straight line between two of them is within 0.1% of the great circle up to 900 km.
    """
    latitude, longitude = np.moveaxis(np.radians(coordinates), -1, 0)
    ring = np.cos(latitude)
    axes = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
    return EARTH_RADIUS_KM * np.stack(axes, axis=-1)


def points_around(centres: np.ndarray, radius_km: float, rng: np.random.Generator) -> np.ndarray:
    """Return a latitude and longitude drawn evenly from within a distance of each centre."""
    latitude, longitude = np.radians(centres).T
    widest = min(radius_km / EARTH_RADIUS_KM, np.pi)
    angle = 2 * np.arcsin(np.sqrt(rng.random(len(centres))) * np.sin(widest / 2))
    bearing = rng.uniform(0, 2 * np.pi, len(centres))
    height = np.sin(latitude) * np.cos(angle) + np.cos(latitude) * np.sin(angle) * np.cos(bearing)
    east = np.sin(bearing) * np.sin(angle) * np.cos(latitude)
    turn = np.arctan2(east, np.cos(angle) - np.sin(latitude) * height)
    return np.degrees(np.column_stack([np.arcsin(height.clip(-1, 1)), longitude + turn]))
