"""The node that stands in for the vehicle. It holds the start until the first command, and then flies one run.

With use_sim_time it publishes /clock and waits for each command, so the run does not depend on the computer's load.
"""

import json
import math
import time

from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from . import FOLDER, INTERFACE, native
from .instruments import Instruments
from .joints import joint_names, joint_value
from .running import BadSetting, setting

_PERIOD = INTERFACE["period"]
_EPOCH = 1000  # seconds of simulated time at the start, so that a late reading's stamp is not negative
_REPEAT = 0.2  # seconds of wall time between repeats of the start, for nodes that join later
_PATIENCE = 10.0  # seconds of wall time that simulated time waits for a command
_LEAD = 0.25  # of a period: on the wall clock, readings go out this long before the controller's next step


class SimulatorNode(Node):
    def __init__(self) -> None:
        super().__init__("simulator")
        runs = json.loads((FOLDER / "runs.json").read_text())
        scenario, seed = setting(self, "scenario", "") or next(iter(runs)), setting(self, "seed", 0)
        if scenario not in runs:
            raise BadSetting(f"unknown scenario {scenario!r}; choose from: {', '.join(runs)}")
        if seed not in range(len(runs[scenario])):
            raise BadSetting(f"the seed must be from 0 to {len(runs[scenario]) - 1}, not {seed}")
        self._speed, self._keeps_time = setting(self, "speed", 1.0), self.get_parameter("use_sim_time").value
        if self._speed <= 0 or (self._speed != 1 and not self._keeps_time):
            raise BadSetting("the speed must be above 0, and only with use_sim_time can it be other than 1")
        self._plant, self._cmd = native.Plant(runs[scenario][seed], seed), INTERFACE["handover"]
        self._joints = joint_names(self, "command_joints", INTERFACE["commands"])
        self._periods, self._started, self._answered, self._published_at = 0, False, False, 0.0

        self.create_subscription(JointState, "joint_commands", self._take_command, 10)
        self._instruments = Instruments(self)
        self._clock_topic = self.create_publisher(ClockMessage, "/clock", 10) if self._keeps_time else None
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._outcome = self.create_publisher(String, "~/outcome", latched)
        repeat = _REPEAT if self._keeps_time else _PERIOD
        self._timer = self.create_timer(repeat, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def finish(self) -> None:
        """It has nothing to make safe."""

    def _now(self) -> Time:
        if not self._keeps_time:
            return self.get_clock().now()
        return Time(seconds=_EPOCH, clock_type=ClockType.ROS_TIME) + Duration(
            nanoseconds=self._periods * int(_PERIOD * 1e9)
        )

    def _take_command(self, message: JointState) -> None:
        given = [joint_value(message, *pair) for pair in zip(self._joints, INTERFACE["commands"], strict=True)]
        self._cmd = [new if math.isfinite(new) else old for new, old in zip(given, self._cmd, strict=True)]
        self._started = self._answered = True
        if self._keeps_time:
            self._wait(self._published_at + _PERIOD / self._speed - time.monotonic())
        else:
            self._wait((1 - _LEAD) * _PERIOD)

    def _tick(self) -> None:
        if self._started:
            ended = self._plant.outcome
            self._plant.fly_a_period(self._cmd)
            self._periods += 1
            if self._plant.outcome and not ended:
                self.get_logger().info(f"{self._plant.outcome}, after {self._plant.lasted:.2f} s")
                self._outcome.publish(String(data=self._plant.outcome))
            # With no answer, the controller is off. Time must go on, or it could never take over again.
            self._wait(_PATIENCE if self._keeps_time and self._answered else _PERIOD + _LEAD * _PERIOD * self._answered)
        now, self._answered, self._published_at = self._now(), False, time.monotonic()
        self._instruments.publish(self._plant.readings, now, self._periods * _PERIOD)
        if self._clock_topic:
            self._clock_topic.publish(ClockMessage(clock=now.to_msg()))  # last, so that a step finds its readings

    def _wait(self, seconds: float) -> None:
        self._timer.timer_period_ns = max(int(seconds * 1e9), 1)
        self._timer.reset()
