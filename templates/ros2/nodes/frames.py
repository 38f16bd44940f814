"""Between the body axes of ROS, which are forward, left and up (REP 103), and ours: forward, starboard and down."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from geometry_msgs.msg import Quaternion

Vector = Sequence[float]
UNKNOWN, ZERO = (math.nan,) * 3, (0.0,) * 3
_OTHER_AXES = {"ned", "frd", "fsd", "optical"}


class Body(NamedTuple):
    """The struct of the C that turns poses into observations. Its world is that of ROS, and its body axes are ours."""

    position: Vector = UNKNOWN
    orientation: Vector = (math.nan,) * 4
    velocity: Vector = UNKNOWN
    angular_velocity: Vector = UNKNOWN
    lever_arm: Vector = ZERO


class Unusable(Exception):
    """A message that would mislead the controller."""


def words_of(frame: str) -> set[str]:
    """Of its own name, without a namespace."""
    return set(re.findall("[a-z]+", frame.rpartition("/")[2].lower()))


def require_rep_103(frame: str) -> None:
    if words_of(frame) & _OTHER_AXES:
        raise Unusable(f"the frame {frame} does not have the axes of REP 103")


def xyz(message) -> Vector:
    return message.x, message.y, message.z


def flipped(vector: Vector) -> Vector:
    """Half a turn about x, which converts either way."""
    return vector[0], -vector[1], -vector[2]


def our_orientation(q: Quaternion) -> Vector:
    """As w, x, y, z: `q` times half a turn about x."""
    return -q.x, q.w, q.z, -q.y


def quaternion(roll: float, pitch: float, yaw: float) -> Quaternion:
    (cr, sr), (cp, sp), (cy, sy) = ((math.cos(angle / 2), math.sin(angle / 2)) for angle in (roll, pitch, yaw))
    w, x = cr * cp * cy + sr * sp * sy, sr * cp * cy - cr * sp * sy
    return Quaternion(w=w, x=x, y=cr * sp * cy + sr * cp * sy, z=cr * cp * sy - sr * sp * cy)


def turned(vector: Vector, axis: int, angle: float) -> Vector:
    result, (first, second) = list(vector), ((axis + 1) % 3, (axis + 2) % 3)
    result[first] = vector[first] * math.cos(angle) - vector[second] * math.sin(angle)
    result[second] = vector[first] * math.sin(angle) + vector[second] * math.cos(angle)
    return result
