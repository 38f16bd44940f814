"""Standard messages to readings. Each function gets the message, the names of its readings, and the surroundings."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from geometry_msgs.msg import PointStamped, PoseWithCovarianceStamped, TwistWithCovarianceStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu
from std_msgs.msg import Float64MultiArray

from .frames import UNKNOWN, Body, Unusable, Vector, flipped, our_orientation, require_rep_103, words_of, xyz

_ABSENT = -1  # as the first entry of an Imu's covariance


class Surroundings(NamedTuple):
    dock: Body
    world: str  # the frame in which the dock is given, or "" for any
    lever_arm: Vector  # of the odometry, in our axes
    observe: Callable[[Body, Body], dict[str, float]]

    def readings(self, vehicle: Body, names: Sequence[str], world: str = "") -> list[float]:
        if world and self.world and world != self.world:
            raise Unusable(f"it is in the frame {world}, and the dock in {self.world}")
        observed = self.observe(vehicle, self.dock)
        return [observed[name] for name in names]


def body(message: Odometry, lever_arm: Vector) -> Body:
    require_rep_103(message.header.frame_id)
    require_rep_103(message.child_frame_id)
    pose, twist = message.pose.pose, message.twist.twist
    velocities = flipped(xyz(twist.linear)), flipped(xyz(twist.angular))
    return Body(xyz(pose.position), our_orientation(pose.orientation), *velocities, lever_arm)


def odometry(message: Odometry, names: Sequence[str], around: Surroundings) -> Vector:
    return around.readings(body(message, around.lever_arm), names, message.header.frame_id)


def imu(message: Imu, names: Sequence[str], around: Surroundings) -> Vector:
    require_rep_103(message.header.frame_id)
    rates = UNKNOWN if message.angular_velocity_covariance[0] == _ABSENT else flipped(xyz(message.angular_velocity))
    vehicle = Body(angular_velocity=rates)
    if message.orientation_covariance[0] != _ABSENT:
        vehicle = vehicle._replace(orientation=our_orientation(message.orientation))
    return around.readings(vehicle, names)


def depth(message: PoseWithCovarianceStamped, names: Sequence[str], around: Surroundings) -> Vector:
    require_rep_103(message.header.frame_id)
    above_the_dock = *around.dock.position[:2], message.pose.pose.position.z
    return around.readings(Body(position=above_the_dock), names, message.header.frame_id)


def velocity(message: TwistWithCovarianceStamped, names: Sequence[str], around: Surroundings) -> Vector:
    require_rep_103(message.header.frame_id)
    return flipped(xyz(message.twist.twist.linear))


def sighting(message: PointStamped, names: Sequence[str], around: Surroundings) -> Vector:
    """The range, azimuth and elevation of the point."""
    if "optical" in words_of(message.header.frame_id):
        starboard, down, ahead = xyz(message.point)
    else:
        require_rep_103(message.header.frame_id)
        ahead, starboard, down = flipped(xyz(message.point))
    level = math.hypot(ahead, starboard)
    if level == down == 0:
        raise Unusable("its point is at the sensor itself")
    return math.hypot(level, down), math.atan2(starboard, ahead), math.atan2(-down, level)


def array(message: Float64MultiArray, names: Sequence[str], around: Surroundings) -> Vector:
    if len(message.data) != len(names):
        raise Unusable(f"it has {len(message.data)} values, and the controller needs {len(names)}")
    return message.data


DECODERS = {
    "odometry": (Odometry, odometry),
    "imu": (Imu, imu),
    "depth": (PoseWithCovarianceStamped, depth),
    "velocity": (TwistWithCovarianceStamped, velocity),
    "sighting": (PointStamped, sighting),
    "array": (Float64MultiArray, array),
}
