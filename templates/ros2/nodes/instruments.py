"""The simulator's publishers: the topics that the controller reads, each of which can be silenced."""

import math
from collections.abc import Mapping

from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import JointState

from . import INTERFACE
from .decoding import DECODERS
from .encoding import ENCODERS, dock
from .joints import joint_names, joint_state
from .running import setting

_AGE_OF = {reading: age for age, reading in INTERFACE["ages"].items()}


class Instruments:
    def __init__(self, node: Node) -> None:
        kinds = {spec["topic"]: DECODERS[spec["kind"]][0] for spec in INTERFACE["topics"]}
        kinds |= {"dock": Odometry} if INTERFACE["sees_dock"] else {}
        if sensed := INTERFACE["joints"]:
            kinds["joint_states"] = JointState
            self._joints = joint_names(node, "observation_joints", sensed)
        self._publishers = {topic: node.create_publisher(kind, topic, 10) for topic, kind in kinds.items()}
        self._silent_after = {topic: setting(node, f"{topic}.silent_after", math.inf) for topic in kinds}

    def publish(self, readings: Mapping[str, float], now: Time, flown: float) -> None:
        """A topic with nothing new says nothing. Each message has the stamp of its measurement."""
        for topic, message, age in self._messages(readings):
            if flown < self._silent_after[topic]:
                message.header.stamp = (now - Duration(nanoseconds=round(age * 1e9))).to_msg()
                self._publishers[topic].publish(message)

    def _messages(self, readings: Mapping[str, float]) -> list[tuple]:
        def age(spec: dict, name: str) -> float:
            return readings[_AGE_OF[name]] if name in _AGE_OF else spec["latency"]

        messages = [("dock", dock(), 0.0)] if INTERFACE["sees_dock"] else []
        for spec in INTERFACE["topics"]:
            own = {name: readings[name] for name in spec["readings"]}
            if any(map(math.isfinite, own.values())):
                messages.append((spec["topic"], ENCODERS[spec["kind"]](own), age(spec, spec["readings"][0])))
        joints_by_age = {}
        for at, spec in enumerate(INTERFACE["joints"]):
            if math.isfinite(value := readings[spec["name"]]):
                joints_by_age.setdefault(age(spec, spec["name"]), []).append((self._joints[at], spec, value))
        for seconds, joints in joints_by_age.items():
            messages.append(("joint_states", joint_state(*zip(*joints, strict=True)), seconds))
        return messages
