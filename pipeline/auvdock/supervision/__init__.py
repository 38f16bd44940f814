"""What stands between a vehicle's sensors and any control law. All of it follows from the task.

The monitor turns readings into the law's inputs, and the supervisor chooses between the law and three other modes.
"""

import casadi as ca

from auvdock.core.controller import MONITOR, Controller
from auvdock.core.formula import Formula
from auvdock.core.stages import Stage, Switch
from auvdock.supervision.channels import channels_of
from auvdock.supervision.mission import law_of
from auvdock.supervision.monitor import monitor
from auvdock.supervision.supervisor import Mode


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
    modes = Switch(mode="mode", cases={mode.name.lower(): laws[mode] for mode in Mode})
    return controller.but(stages={MONITOR: monitor(task, channels_of(task)), "modes": modes})


def _on_unlimited(law: Formula) -> Formula:
    """Stopping must work far outside the designed range, where `obs` would hide how the vehicle lies."""
    unlimited = ca.SX.sym("unlimited", law.inputs["obs"])
    return Formula.trace({"unlimited": unlimited}, {"cmd": law.function(unlimited)})
