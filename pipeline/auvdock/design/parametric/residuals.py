"""The misses of a run under given curves, and their exact derivatives: forward differentiation of the period."""

from collections.abc import Sequence
from functools import partial

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol, column
from auvdock.core.record import Array
from auvdock.core.signal import by_name
from auvdock.core.task import Task
from auvdock.design.parametric.schedule import Schedule
from auvdock.simulation.period import Period
from auvdock.simulation.updates import Kernel, Update, Vectors, compose

_VARYING = ("cmd", "sent", "acting", "u", "x")  # with the curves. Each has a tangent, under its name after "d".


class Residuals:
    """The numbers whose squares sum to 2 J. The derivative along each parameter is one column of the simulator."""

    def __init__(self, task: Task, schedule: Schedule) -> None:
        scenario, size = task.scenario(schedule.scenario), len(schedule.guesses)
        period = Period(task, [scenario])
        v = period.symbols | {f"d{name}": ca.SX.sym(f"d{name}", period.sizes[name]) for name in _VARYING}
        state, conditions = period.draw(scenario, np.zeros(size))
        self._start = {name: np.zeros((symbol.numel(), size)) for name, symbol in v.items()} | state | conditions
        self._v = {name: array.copy() for name, array in self._start.items()}
        send, substep = (
            Kernel([partial(_with_tangents, updates)], v).bind(self._v)
            for updates in ([period.actuators.send], period.substep)
        )
        self._period = [send, *[substep] * period.substeps]

        p, dp = ca.SX.sym("p", size), ca.SX.sym("dp", size)
        named = dict(zip(schedule.guesses, ca.vertsplit(p), strict=True))
        times = task.period * np.arange(round(schedule.duration / task.period))
        curves = [column(schedule.curves(named, t)) for t in times]
        commands = ca.vertcat(*curves)
        self._commands = Formula.trace({"p": p, "dp": dp}, {"cmd": commands, "dcmd": ca.jtimes(commands, p, dp)})

        truth = by_name(task.observations, task.observe.function(v["x"], conditions["param"][:, 0], schedule.duration))
        efforts = [np.sqrt(task.period * np.array(schedule.effort)) * curve for curve in curves]
        values = column([*schedule.misses(named, by_name(task.plant.states, v["x"]), truth), *efforts])
        slopes = ca.jtimes(values, ca.vertcat(p, v["x"]), ca.vertcat(dp, v["dx"]))
        given = {"p": p, "dp": dp, "x": v["x"], "dx": v["dx"]}
        self._residuals = Formula.trace(given, {"values": values, "slopes": slopes})

    def __call__(self, parameters: Array) -> tuple[Array, Array]:
        """The residuals, and their Jacobian."""
        v, cases = self._v, {"p": np.tile(parameters, (len(parameters), 1)), "dp": np.eye(len(parameters))}
        for name, array in self._start.items():
            v[name][:] = array
        commands, tangents = (array.T.reshape(-1, *v["cmd"].shape) for array in self._commands.evaluate(cases).values())
        for v["cmd"][:], v["dcmd"][:] in zip(commands, tangents, strict=True):
            for call in self._period:
                call()
        found = self._residuals.evaluate(cases | {"x": v["x"].T, "dx": v["dx"].T})
        return found["values"][0], found["slopes"].T


def _with_tangents(updates: Sequence[Update], v: Vectors) -> Vectors:
    after = compose(updates, v)
    changed: dict[str, Symbol] = {name: after[name] for name in _VARYING if after[name] is not v[name]}
    causes, direction = (ca.vertcat(*(v[prefix + name] for name in _VARYING)) for prefix in ("", "d"))
    return changed | {f"d{name}": ca.jtimes(value, causes, direction) for name, value in changed.items()}
