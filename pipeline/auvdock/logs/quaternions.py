"""Attitude as ROS logs it: a quaternion x, y, z, w also gives a roll, a pitch and a yaw."""

import numpy as np

from auvdock.core.record import Array

ANGLES, COMPONENTS = ("roll", "pitch", "yaw"), "xyzw"


def euler_angles(x: Array, y: Array, z: Array, w: Array) -> dict[str, Array]:
    """For a turn about z, then y, then x. A quaternion of zeros, as from a sensor with no attitude, gives NaN."""
    length = np.sqrt(x * x + y * y + z * z + w * w)
    x, y, z, w = (part / np.where(length > 0, length, np.nan) for part in (x, y, z, w))
    return {
        "roll": np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        "pitch": np.arcsin(np.clip(2 * (w * y - z * x), -1, 1)),
        "yaw": np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
    }
