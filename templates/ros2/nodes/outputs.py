"""What the controller publishes."""

from collections.abc import Collection, Sequence

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header, Int32, String

from . import INTERFACE
from .joints import joint_state
from .native import Controller

_QUEUE, _RECORDED = 10, 1000  # messages kept for a subscriber that falls behind
_LAST_WORD = Duration(seconds=1)


class Outputs:
    def __init__(self, node: Node, joints: Sequence[str]) -> None:
        self._joints = joints
        self._named = node.create_publisher(JointState, "joint_commands", _QUEUE)
        self._plain = node.create_publisher(Float64MultiArray, "commands", _QUEUE)
        self._status = node.create_publisher(Int32, "~/status", _QUEUE)
        self._steps = node.create_publisher(JointState, "~/steps", _RECORDED)
        self._values = {port: node.create_publisher(JointState, f"~/{port}", _QUEUE) for port in INTERFACE["values"]}
        self._choices = {port: node.create_publisher(String, f"~/{port}", _QUEUE) for port in INTERFACE["choices"]}

    @property
    def is_heard(self) -> bool:
        return self._named.get_subscription_count() + self._plain.get_subscription_count() > 0

    def command(self, now: Time, cmd: Sequence[float]) -> None:
        named = joint_state(self._joints, INTERFACE["commands"], cmd)
        named.header.stamp = now.to_msg()
        self._plain.publish(Float64MultiArray(data=cmd))
        self._named.publish(named)

    def record(self, now: Time, values: Sequence[float], status: int, events: Collection[str]) -> None:
        """One row of a log that `auvdock replay` reads. `values` are the observations, commands and hand-over."""
        flags = [float(event in events) for event in ("reset", *INTERFACE["orders"])]
        row = [*values, float(status), *flags]
        self._steps.publish(JointState(header=Header(stamp=now.to_msg()), name=INTERFACE["columns"], position=row))
        self._status.publish(Int32(data=status))

    def ports(self, now: Time, controller: Controller) -> None:
        for port, names in INTERFACE["values"].items():
            values = controller.values(port, len(names))
            self._values[port].publish(JointState(header=Header(stamp=now.to_msg()), name=names, position=values))
        for port, choices in INTERFACE["choices"].items():
            self._choices[port].publish(String(data=choices[controller.call(port)]))

    def wait_until_delivered(self) -> None:
        for publisher in (self._named, self._plain):
            publisher.wait_for_all_acked(_LAST_WORD)
