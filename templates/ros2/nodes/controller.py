"""The node that runs the controller's C once a period, from the moment that it is enabled and has its readings."""

import math
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from . import INTERFACE, native
from .diagnostics import diagnosis
from .inputs import Inputs
from .joints import joint_names
from .outputs import Outputs
from .running import BadSetting, setting
from .tuning import offer_tuning

_WATCH_PERIOD, _WATCHES_A_REPORT = 0.1, 10  # seconds of wall time, so that they go on while simulated time stands
_LATE = 1.5  # periods between two steps


class ControllerNode(Node):
    def __init__(self) -> None:
        super().__init__("controller")
        self._c = native.Controller()
        self._period = INTERFACE["period"] or setting(self, "period", 0.0)
        if not 0 < self._period < math.inf:
            raise BadSetting("set the parameter period to the seconds between two steps that the network was made for")
        self._notes = set() if self._c.passes_selftest() else {"the C fails its self-test"}
        if setting(self, "require_selftest", INTERFACE["require_selftest"]) and self._notes:
            raise BadSetting("this build of the C fails its self-test; after an edit, set require_selftest to false")
        joints = joint_names(self, "command_joints", INTERFACE["commands"])
        self._inputs, self._outputs = Inputs(self, self._c.observe, joints), Outputs(self, joints)
        self._assumed = setting(self, "handover", INTERFACE["handover"])
        self._enabled, self._flying = setting(self, "enabled", False), False
        self._status, self._events, self._handover, self._last_step = 0, set(), [], None
        offer_tuning(self, self._c.tune)

        # On the wall clock, a timer would stand still for as long as that clock was set back.
        steady, is_simulated = Clock(clock_type=ClockType.STEADY_TIME), self.get_parameter("use_sim_time").value
        self._timer = self.create_timer(self._period, self._step, clock=self.get_clock() if is_simulated else steady)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._watches, self._reported = 0, ""
        self.create_timer(_WATCH_PERIOD, self._watch, clock=steady)
        self.create_service(SetBool, "~/enable", self._enable)
        for order in INTERFACE["orders"]:
            self.create_service(Trigger, f"~/{order}", partial(self._order, order))

    def finish(self) -> None:
        if self._flying:
            self._stop()
            self._outputs.wait_until_delivered()

    def _enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._enabled = request.data
        if self._flying and not self._enabled:
            self._stop()
        self._watch()
        response.success, response.message = True, self._reported
        return response

    def _order(self, order: str, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._flying:
            self._c.call(order)
            self._events.add(order)
        response.success, response.message = self._flying, "" if self._flying else "the controller is not flying"
        return response

    def _watch(self) -> None:
        now = self.get_clock().now()
        health = self._inputs.health(now)
        ready = self._outputs.is_heard and not any(inbox.required and complaint for inbox, complaint in health)
        if self._enabled and ready and not self._flying:
            self._take_over()
        waiting = "waiting for readings" if self._outputs.is_heard else "waiting for a subscriber to the commands"
        state = "flying" if self._flying else waiting if self._enabled else "disabled"
        entry = diagnosis(self.get_fully_qualified_name(), state, self._status, health, sorted(self._notes))
        if entry.message != self._reported:
            self.get_logger().info(entry.message)
        if entry.message != self._reported or self._watches % _WATCHES_A_REPORT == 0:
            self._diagnostics.publish(DiagnosticArray(header=Header(stamp=now.to_msg()), status=[entry]))
        self._watches, self._reported = self._watches + 1, entry.message

    def _take_over(self) -> None:
        self._handover = native.singles(self._inputs.actuators(self.get_clock().now(), self._assumed))
        self._c.reset(self._handover)
        self._flying, self._events, self._last_step = True, {"reset"}, None
        self._notes.discard("a step came late")
        self._timer.reset()
        self._step()

    def _step(self) -> None:
        if not self._flying:
            return
        now = self.get_clock().now()
        obs = native.singles(self._inputs.observations(now))
        cmd, self._status = self._c.step(obs)
        self._outputs.command(now, cmd)
        self._outputs.record(now, [*obs, *cmd, *self._handover], self._status, self._events)
        self._outputs.ports(now, self._c)
        if self._last_step is not None and (now - self._last_step).nanoseconds > _LATE * self._period * 1e9:
            self._notes.add("a step came late")
        self._events, self._last_step = set(), now

    def _stop(self) -> None:
        self._flying, self._status = False, 0
        self._outputs.command(self.get_clock().now(), INTERFACE["safe"])
