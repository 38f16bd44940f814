"""The controller's subscriptions, and the observations that they give in each period."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import JointState

from . import INTERFACE
from .decoding import DECODERS, Surroundings, body
from .frames import ZERO, Body, Unusable, Vector, flipped, our_orientation, quaternion
from .inbox import Inbox
from .joints import joint_names, joint_value
from .running import setting

# Best effort matches every publisher. A queue of one never makes a step wait behind old messages.
_LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
_SHARED = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)  # several drivers publish joint states


class Source(NamedTuple):
    inbox: Inbox
    readings: Sequence[str]
    decode: Callable


class Inputs:
    def __init__(self, node: Node, observe: Callable, command_joints: Sequence[str]) -> None:
        self._node, self._observe, self._sources, self._joints = node, observe, [], []
        self._dock, self._fixed_dock, self._dock_arm, self._lever_arm = None, Body(), ZERO, ZERO
        if INTERFACE["sees_dock"]:
            self._find_dock()
        for spec in INTERFACE["topics"]:
            kind, decode = DECODERS[spec["kind"]]
            self._sources.append(Source(self._subscribe(kind, spec), spec["readings"], decode))
            if spec["kind"] == "odometry":
                self._lever_arm = flipped(setting(node, "odometry.lever_arm", ZERO))

        sensed = INTERFACE["joints"]
        joints = joint_names(node, "observation_joints", sensed) if sensed else []
        for joint, spec in zip(joints, sensed, strict=True):
            inbox, read = self._follow(joint, spec)
            self._sources.append(Source(inbox, [spec["name"]], lambda message, *_, read=read: [read(message)]))
        self._actuators = [self._follow(*pair) for pair in zip(command_joints, INTERFACE["commands"], strict=True)]
        node.create_subscription(JointState, "joint_states", self._take_joints, _SHARED)

    def health(self, now: Time) -> list[tuple[Inbox, str]]:
        """Each inbox, with what is wrong with it."""
        around = self._surroundings(now)
        for source in self._sources:
            self._decoded(source, now, around)
        inboxes = [source.inbox for source in self._sources] + ([self._dock] if self._dock else [])
        return [(inbox, inbox.complaint(now)) for inbox in inboxes]

    def observations(self, now: Time) -> list[float]:
        """A controller with a monitor gets each message once, and NaN until the next. Any other gets it until stale."""
        around, values, ages = self._surroundings(now), {}, {}
        for source in self._sources:
            if (source.inbox.is_new or not INTERFACE["monitored"]) and (found := self._decoded(source, now, around)):
                values |= found
                ages |= dict.fromkeys(found, max(source.inbox.age(now), 0.0))
            source.inbox.is_new = False
        values |= {age: ages[reading] for age, reading in INTERFACE["ages"].items() if reading in ages}
        return [values.get(signal["name"], math.nan) for signal in INTERFACE["observations"]]

    def actuators(self, now: Time, otherwise: Vector) -> list[float]:
        pairs = zip(self._actuators, otherwise, strict=True)
        return [assumed if inbox.complaint(now) else read(inbox.message) for (inbox, read), assumed in pairs]

    def _decoded(self, source: Source, now: Time, around: Surroundings) -> dict[str, float]:
        source.inbox.objection = ""
        if source.inbox.complaint(now):
            return {}
        try:
            return dict(zip(source.readings, source.decode(source.inbox.message, source.readings, around), strict=True))
        except Unusable as error:
            source.inbox.objection = str(error)
            return {}

    def _surroundings(self, now: Time) -> Surroundings:
        dock, world = self._fixed_dock, ""
        if self._dock and not self._dock.complaint(now):
            try:
                dock, world = body(self._dock.message, self._dock_arm), self._dock.message.header.frame_id
            except Unusable as error:
                self._dock.objection = str(error)
        return Surroundings(dock, world, self._lever_arm, self._observe)

    def _find_dock(self) -> None:
        node = self._node
        self._dock_arm = flipped(setting(node, "dock.lever_arm", ZERO))
        if setting(node, "dock.fixed", False):
            orientation = our_orientation(quaternion(0.0, 0.0, setting(node, "dock.yaw", 0.0)))
            self._fixed_dock = Body(setting(node, "dock.position", ZERO), orientation, ZERO, ZERO, self._dock_arm)
        else:
            self._dock = self._subscribe(Odometry, INTERFACE["dock"])

    def _subscribe(self, kind: type, spec: dict) -> Inbox:
        node, topic = self._node, spec["topic"]
        inbox = Inbox(topic, setting(node, f"{topic}.timeout", spec["timeout"]), spec["required"])
        node.create_subscription(kind, topic, lambda message: inbox.put(message, node.get_clock().now()), _LATEST)
        return inbox

    def _follow(self, joint: str, spec: dict) -> tuple[Inbox, Callable]:
        timeout = setting(self._node, "joint_states.timeout", INTERFACE["joint_timeout"])
        inbox = Inbox(f"joint {joint}", timeout, spec.get("required", False))
        self._joints.append((inbox, partial(joint_value, joint=joint, signal=spec)))
        return self._joints[-1]

    def _take_joints(self, message: JointState) -> None:
        now = self._node.get_clock().now()
        for inbox, read in self._joints:
            if not math.isnan(read(message)):
                inbox.put(message, now)
