"""Named values in a JointState. Each is in the field that its unit belongs in, and the other fields hold NaN."""

import math
from collections.abc import Sequence

from rclpy.node import Node
from sensor_msgs.msg import JointState

from .running import BadSetting, setting

_FIELDS = ("position", "velocity", "effort")


def joint_names(node: Node, parameter: str, signals: Sequence[dict]) -> list[str]:
    joints = setting(node, parameter, [signal["name"] for signal in signals])
    places = [(joint, signal["field"]) for joint, signal in zip(joints, signals, strict=True)]
    for joint, field in places:
        if places.count((joint, field)) > 1:
            raise BadSetting(f"the parameter {parameter} puts two signals in the {field} of the joint {joint}")
    return joints


def joint_state(joints: Sequence[str], signals: Sequence[dict], values: Sequence[float]) -> JointState:
    """Signals may share a joint, as an angle and its rate do."""
    listed = list(dict.fromkeys(joints))
    fields = {field: [math.nan] * len(listed) for field in _FIELDS}
    for joint, signal, value in zip(joints, signals, values, strict=True):
        fields[signal["field"]][listed.index(joint)] = value
    return JointState(name=listed, **fields)


def joint_value(message: JointState, joint: str, signal: dict) -> float:
    value = dict(zip(message.name, getattr(message, signal["field"]), strict=False))
    return value.get(joint, math.nan)
