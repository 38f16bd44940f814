"""The simulator's readings to standard messages, in a world where the dock is level and at rest."""

import math
from collections.abc import Mapping

from geometry_msgs.msg import Point, PointStamped, PoseWithCovarianceStamped, TwistWithCovarianceStamped, Vector3
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu
from std_msgs.msg import Header

from .frames import Vector, flipped, quaternion, turned

WORLD, VEHICLE = "map", "base_link"
DOCK_POSITION, DOCK_YAW = (120.0, -45.0, -30.0), 2.5  # nothing lines up, so that a mistake in axes shows

Readings = Mapping[str, float]


def dock() -> Odometry:
    message = Odometry(header=Header(frame_id=WORLD), child_frame_id="dock")
    message.pose.pose.position = _filled(Point, DOCK_POSITION)
    message.pose.pose.orientation = quaternion(0.0, 0.0, DOCK_YAW)
    return message


def odometry(readings: Readings) -> Odometry:
    """A planar task has no readings out of its plane, and is flown at zero there."""
    offset = flipped(_some(readings, "x_r", "y_r", "z_r"))
    angles = [-angle for angle in flipped(_some(readings, "phi_r", "theta_r", "psi_r"))]
    velocity = flipped(_some(readings, "x_dot", "y_dot", "z_dot"))
    for axis in (2, 1, 0):
        velocity = turned(velocity, axis, -angles[axis])
    rates = flipped(_some(readings, "p", "q" if "q" in readings else "theta_dot", "r"))

    message = Odometry(header=Header(frame_id=WORLD), child_frame_id=VEHICLE)
    position = [docks - away for docks, away in zip(DOCK_POSITION, turned(offset, 2, DOCK_YAW), strict=True)]
    message.pose.pose.position = _filled(Point, position)
    message.pose.pose.orientation = quaternion(angles[0], angles[1], angles[2] + DOCK_YAW)
    message.twist.twist.linear, message.twist.twist.angular = _filled(Vector3, velocity), _filled(Vector3, rates)
    return message


def imu(readings: Readings) -> Imu:
    roll, pitch, yaw = flipped(_some(readings, "phi", "theta", "psi"))
    message = Imu(header=Header(frame_id=VEHICLE), orientation=quaternion(roll, pitch, yaw + DOCK_YAW))
    message.angular_velocity = _filled(Vector3, flipped(_some(readings, "p", "q", "r")))
    message.linear_acceleration_covariance[0] = -1.0
    return message


def depth(readings: Readings) -> PoseWithCovarianceStamped:
    message = PoseWithCovarianceStamped(header=Header(frame_id=WORLD))
    message.pose.pose.position.z = DOCK_POSITION[2] - readings["depth"]
    return message


def velocity(readings: Readings) -> TwistWithCovarianceStamped:
    message = TwistWithCovarianceStamped(header=Header(frame_id=VEHICLE))
    message.twist.twist.linear = _filled(Vector3, flipped(list(readings.values())))
    return message


def sighting(readings: Readings) -> PointStamped:
    distance, azimuth, elevation = readings.values()
    level = distance * math.cos(elevation)
    point = level * math.cos(azimuth), -level * math.sin(azimuth), distance * math.sin(elevation)
    return PointStamped(header=Header(frame_id=VEHICLE), point=_filled(Point, point))


def _some(readings: Readings, *names: str) -> Vector:
    return [readings.get(name, 0.0) for name in names]


def _filled(kind: type, vector: Vector):
    return kind(x=vector[0], y=vector[1], z=vector[2])


ENCODERS = {encode.__name__: encode for encode in (odometry, imu, depth, velocity, sighting)}
