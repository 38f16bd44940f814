"""One control period, defined once: send the command, move the plant in substeps, and sense.

The `truth` is what `Task.observe` gives, and runs are judged on it. The `readings` are what the sensors make of it, and
the controller gets them as `obs`. What its law gets is the controller's own affair.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol, column
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.task import Task
from auvdock.simulation import draws
from auvdock.simulation.actuators import Actuators
from auvdock.simulation.sensors import Sensors
from auvdock.simulation.updates import Arrays, Update, Vectors, compose


@dataclass(frozen=True)
class Transition:
    """The end of a period, in terms of `Period.state`, `Period.conditions`, `Period.noise` and the command."""

    state: Symbol
    x: Symbol
    t: Symbol
    cmd: Symbol  # as it was sent, within its limits
    truths: list[Symbol]  # at the start, and after each substep
    readings: Symbol  # finite, even where missing
    missing: Symbol  # 1 for each reading that the controller gets as NaN


class Period:
    """`state` is all that changes during a run, `conditions` all that does not, and `noise` is standard normal.

    Only the structure of `scenarios` is in the expressions, so runs of them all share one kernel. A cheaper period has
    fewer `substeps` than the task, and integrates only the `moving` states.
    """

    def __init__(
        self,
        task: Task,
        scenarios: Sequence[Scenario],
        substeps: int | None = None,
        moving: Collection[int] | None = None,
    ) -> None:
        self.task, self.substeps, self._moving = task, substeps or task.substeps, moving
        self.seconds = task.period / substeps if substeps else task.plant.step  # of a substep
        self.actuators, self.sensors = Actuators(task, scenarios, self.seconds), Sensors(task, scenarios)
        state, conditions = self.draw(scenarios[0], np.arange(0))
        sizes = dict.fromkeys(("cmd", "acting", "u"), len(task.commands)) | {"noise": self.sensors.n_noise}
        sizes |= {"truth": len(task.observations)} | dict.fromkeys(("readings", "missing"), len(task.readings))
        self.sizes = sizes | {name: len(array) for name, array in (state | conditions).items()}
        self.symbols = {name: ca.SX.sym(name, size) for name, size in self.sizes.items()}
        self.state_names = list(state)
        self.state, self.conditions = (column([self.symbols[name] for name in part]) for part in (state, conditions))
        self.noise, self.last = self.symbols["noise"], self.symbols["sent"][: len(task.commands)]

    def draw(self, scenario: Scenario, seeds: Array) -> tuple[Arrays, Arrays]:
        """The state before the first reading, and the conditions, by name."""
        x, param = draws.starts(self.task, scenario, seeds)
        state = {"x": x, "t": draws.same([0], seeds)} | self.actuators.state(seeds) | self.sensors.state(seeds)
        conditions = self.actuators.conditions(scenario, seeds) | self.sensors.conditions(scenario, seeds)
        return state, {"param": param} | conditions

    def start(self, scenario: Scenario, seeds: Array) -> tuple[Array, Array]:
        """The values of `state` that `first` takes, and of `conditions`. One column a run."""
        state, conditions = self.draw(scenario, seeds)
        return np.vstack(list(state.values())), np.vstack(list(conditions.values()))

    def first(self) -> Transition:
        """The reading at hand-over, which takes the noise of period 0."""
        v = compose([self.observe, self.sensors.sense], self.symbols)
        return self._transition(v, [v["truth"]])

    def step(self, cmd: Symbol) -> Transition:
        """A whole period, and the reading at its end."""
        v = compose([self.observe, self.actuators.send], self.symbols | {"cmd": cmd})
        truths = [v["truth"]]
        for _ in range(self.substeps):
            v = compose(self.substep, v)
            truths.append(v["truth"])
        return self._transition(compose([self.sensors.sense], v), truths)

    @property
    def substep(self) -> list[Update]:
        """The plant gets the actuators as they are halfway through."""
        settle = [self.actuators.settle] if self.actuators.lagging else []
        return [*settle, self.integrate, *settle, self.tick]

    def integrate(self, v: Vectors) -> Vectors:
        x, moved = v["x"], self.task.plant.rk4(v["x"], v["u"], v["param"], self.seconds)
        if self._moving is None:
            return {"x": moved}
        return {"x": column([moved[at] if at in self._moving else x[at] for at in range(x.numel())])}

    def tick(self, v: Vectors) -> Vectors:
        later = {"t": v["t"] + self.seconds}
        return later | self.observe(v | later)

    def observe(self, v: Vectors) -> Vectors:
        return {"truth": self.task.observe.function(v["x"], v["param"], v["t"])}

    def _transition(self, v: Vectors, truths: list[Symbol]) -> Transition:
        state = column([v[name] for name in self.state_names])
        return Transition(state, v["x"], v["t"], v["sent"][: self.last.numel()], truths, v["readings"], v["missing"])
