"""A law between its monitor and the three other modes."""

import casadi as ca

from auvdock.core.controller import LAW, MONITOR, Controller
from auvdock.core.formula import Formula
from auvdock.core.stages import Block, Stage, Switch
from auvdock.core.station import KEEPING
from auvdock.supervision.channels import channels_of
from auvdock.supervision.ending import Mode
from auvdock.supervision.filtered import filtering_monitor
from auvdock.supervision.monitor import monitor


def supervised(controller: Controller) -> Controller:
    """The controller as it flies. One that has no task, or already has its monitor, is returned as it is."""
    if controller.task is None or controller.monitored:
        return controller
    task = controller.task
    last = ca.SX.sym("last", len(task.commands))
    laws: dict[Mode, Stage] = {
        Mode.LAW: law_of(controller),
        Mode.WAIT: Formula.trace({"last": last}, {"cmd": last}),
        Mode.HOLD: _on_unlimited(task.hold),
        Mode.STOP: _on_unlimited(task.stop),
    }
    keeper: dict[str, Stage] = {}
    if task.station:
        keeper, keeping = {"keeper": task.station.keeper}, ca.SX.sym(KEEPING, len(task.commands))
        laws[Mode.HOLD] = Formula.trace({KEEPING: keeping}, {"cmd": keeping})
    modes = Switch(mode="mode", cases={mode.name.lower(): laws[mode] for mode in Mode})
    watching = filtering_monitor(task) if task.sensors else monitor(task, channels_of(task))
    return controller.but(observations=task.readings, stages={MONITOR: watching, **keeper, "modes": modes})


def law_of(controller: Controller) -> Stage:
    """All the stages of a controller that has no monitor yet, as one."""
    stages = controller.stages
    return stages[LAW] if list(stages) == [LAW] else Block(stages=stages, results=("cmd",))


def _on_unlimited(law: Formula) -> Formula:
    """Stopping must work far outside the designed range, where `obs` would hide how the vehicle lies."""
    unlimited = ca.SX.sym("unlimited", law.inputs["obs"])
    return Formula.trace({"unlimited": unlimited}, {"cmd": law.function(unlimited)})
