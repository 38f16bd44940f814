"""Many runs moving through the compiled period side by side."""

from functools import cached_property, partial

import numpy as np

from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.simulation.compiled import Call, CompiledPeriod
from auvdock.simulation.outcomes import FLYING
from auvdock.simulation.perturbation import Perturbed, distort
from auvdock.simulation.updates import Arrays


class Fleet:
    """`v` has the period's vectors, with one column for each of `runs`. `periods` is how many each has flown."""

    def __init__(self, compiled: CompiledPeriod, v: Arrays, runs: Array, seeds: Array, periods: Array) -> None:
        self._compiled, self.v, self.runs, self.seeds, self.periods = compiled, v, runs, seeds, periods
        self._sense = compiled.sense(v)

    @classmethod
    def launch(
        cls, compiled: CompiledPeriod, scenario: Scenario, seeds: Array, perturbed: Perturbed | None = None
    ) -> "Fleet":
        period, count = compiled.period, len(seeds)
        state, conditions = period.draw(scenario, seeds)
        v = {name: np.zeros((size, count)) for name, size in compiled.sizes.items()} | state | conditions
        if perturbed:
            perturbed.apply(v, seeds)
        v["verdict"][0] = FLYING
        v["t"] -= period.seconds  # so that one tick judges the start itself
        compiled.substep[-1](v)()
        return cls(compiled, v, np.arange(count), seeds, np.zeros(count, int))

    @property
    def flying(self) -> Array:
        return np.asarray(self.v["verdict"][0] == FLYING)

    def only(self, kept: Array) -> "Fleet":
        """A copy of the columns where `kept` is true."""
        v = {name: array.compress(kept, axis=1) for name, array in self.v.items()}
        return Fleet(self._compiled, v, self.runs[kept], self.seeds[kept], self.periods[kept])

    def store(self, other: "Fleet", columns: Array) -> None:
        """Takes the state of some of the columns of a fleet that was made from this one."""
        runs = other.runs[columns]
        self.periods[runs] = other.periods[columns]
        for name in (*self._compiled.period.state_names, "truth", "verdict", "travel"):
            self.v[name][:, runs] = other.v[name][:, columns]

    def read(self) -> Array:
        """This period's readings as the controller gets them, one row a run."""
        if len(self.v["noise"]):
            self._compiled.period.sensors.draw_noise(self.seeds, self.periods, self.v["noise"])
        self._sense()
        self.periods += 1
        if self.v["missing"].any():
            self.v["readings"][self.v["missing"] > 0] = np.nan
        with np.errstate(over="ignore"):
            return self.v["readings"].T.astype(np.float32, order="C")

    def advance(self, cmd: Array, columns: Array | slice = slice(None)) -> None:
        """One period, with new commands for the runs in `columns`."""
        self.v["cmd"].T[columns] = cmd
        for call in self._calls:
            call()

    @cached_property
    def _calls(self) -> list[Call]:
        compiled, v = self._compiled, self.v
        send = [compiled.send(v)]
        if "gain" in v:
            send.append(partial(distort, v, v["acting" if compiled.period.actuators.lagging else "u"]))
        return send + [bind(v) for bind in compiled.substep] * compiled.period.substeps
