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
