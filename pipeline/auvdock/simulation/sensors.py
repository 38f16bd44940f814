"""From the truth to the readings: latency, then bias, noise and outliers, then sampling and freezes, then losses.

Where a task has its own sensors, what they deliver takes the place of the truth.
"""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol, column
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation import draws
from auvdock.simulation.faults import SETTINGS, FaultModel, samples_by, threshold
from auvdock.simulation.instruments import Instrument
from auvdock.simulation.updates import Arrays, Vectors, choose


class Sensors:
    """The sensors of any of `scenarios`. What none of them has takes no state, no noise and no arithmetic."""

    def __init__(self, task: Task, scenarios: Sequence[Scenario]) -> None:
        self._task, self._names = task, names(task.readings)
        self._instruments = [Instrument(task, name, sensor) for name, sensor in task.sensors.items()]
        self._noisy = any(any(each.noise.values()) for each in scenarios)
        self._biased, self._lossy = any(each.bias for each in scenarios), any(each.dropout for each in scenarios)
        self._longest_latency = max(int(self._latency(each).max()) for each in scenarios)
        faults = (FaultModel.of(task, name, fault) for each in scenarios for name, fault in each.faults.items())
        self._faults = tuple(dict.fromkeys(faults))
        self._sampled = any(each.rate for each in scenarios) or any(each.kind == "freeze" for each in self._faults)
        self._counting = bool(self._longest_latency or self._sampled or self._faults or self._instruments)
        self.structure = self._noisy, self._biased, self._lossy, self._longest_latency, self._faults, self._sampled

        white = draws.WHITE_NOISE + np.arange(1 + len(self._names))
        parts = [white[: self._lossy], white[1:] if self._noisy else [], *(f.noise_positions for f in self._faults)]
        parts += [instrument.noise_positions for instrument in self._instruments]
        self._noise_offsets = np.cumsum([0, *map(len, parts)]).tolist()
        self.noise_positions = np.array([position for part in parts for position in part], np.uint64)
        self.n_noise = len(self.noise_positions)
        self.noise_stride = max([len(white), *(len(instrument.noise_positions) for instrument in self._instruments)])

    def state(self, seeds: Array) -> Arrays:
        """Periods so far, the truths on their way, the latest samples, and the periods left of each fault."""
        n = len(self._names)
        sizes = {"count": self._counting, "line": n * self._longest_latency, "held": n * self._sampled}
        sizes |= {"left": len(self._faults), "met": len(self._faults) * any(fault.when for fault in self._faults)}
        own = {name: array for instrument in self._instruments for name, array in instrument.state(seeds).items()}
        return {name: np.zeros((int(size), len(seeds))) for name, size in sizes.items() if size} | own

    def conditions(self, scenario: Scenario, seeds: Array) -> Arrays:
        task, observed, found = self._task, self._names, {}
        pace = np.minimum([scenario.rate.get(name, np.inf) * task.period for name in observed], 1)  # samples a period
        if self._noisy:
            found["sigma"] = draws.same([scenario.noise.get(name, 0) for name in observed], seeds)
        if self._biased:
            spans = [scenario.bias.get(name, (0, 0)) for name in observed]
            found["bias"] = draws.uniform(seeds, draws.stream("biases of the sensors"), spans)
        if self._longest_latency:
            found["latency"] = draws.same(self._latency(scenario), seeds)
        if self._sampled:
            found["pace"] = draws.same(pace, seeds)
            found["gaps"] = draws.same([scenario.between.get(name) == "nan" for name in observed], seeds)
        if self._lossy:
            found["dropout"] = draws.same([threshold(scenario.dropout)], seeds)
        if self._faults:
            found["faults"] = np.vstack([fault.conditions(task, scenario, seeds, pace) for fault in self._faults])
        for instrument in self._instruments:
            found |= instrument.conditions(scenario, seeds)
        return found

    def draw_noise(self, seeds: Array, periods: Array | int, out: Array) -> Array:
        """Fills `out` with the standard normal noise of each run's reading in its period, counted from 0."""
        return draws.normal(seeds, self.noise_positions, periods * self.noise_stride, out)

    def sense(self, v: Vectors) -> Vectors:
        """Gives the `readings` of the `truth`, and 1 in `missing` for each that the controller gets as NaN."""
        lost, white, *noise = ca.vertsplit(v["noise"], self._noise_offsets)
        changed, readings, silent = self._measure(v, noise[len(self._faults) :])
        changed |= {"count": v["count"] + 1} if self._counting else {}
        following, struck = self._strike(v, noise, silent)
        changed |= following

        missing = struck["dropout"] + (lost < v["dropout"] if self._lossy else 0) + silent * (struck["zero"] == 0)
        if self._longest_latency:
            changed["line"], readings = self._delay(v)
        readings = readings + struck["outlier"] + v.get("bias", 0) + (v["sigma"] * white if self._noisy else 0)
        if self._sampled:
            due = samples_by(v["count"], v["pace"]) > samples_by(v["count"] - 1, v["pace"])
            fresh = ca.logic_or(v["count"] == 0, ca.logic_and(due, struck["freeze"] + silent == 0))
            changed["held"] = readings = ca.if_else(fresh, readings, v["held"])
            missing = missing + v["gaps"] * ca.logic_not(due + struck["zero"])
        return changed | {"readings": ca.if_else(struck["zero"], 0, readings), "missing": missing > 0}

    def _measure(self, v: Vectors, noise: list[Symbol]) -> tuple[Vectors, Symbol, Symbol]:
        """The next state of the task's own sensors, their readings, and 1 for each reading that is not new."""
        if not self._instruments:
            return {}, v["truth"], ca.SX.zeros(len(self._names))
        changed: Vectors = {}
        readings, silent = [], []
        for instrument, own_noise in zip(self._instruments, noise, strict=True):
            following, values, arrived = instrument.read(v, own_noise)
            changed |= following
            readings.append(values)
            silent += [1 - arrived] * values.numel()
        return changed, column(readings), column(silent)

    def _strike(self, v: Vectors, noise: list[Symbol], silent: Symbol) -> tuple[Vectors, Vectors]:
        """The faults' next state and, by kind and reading, how many are active or what the outliers add."""
        effects = {kind: ca.SX.zeros(len(self._names)) for kind in ("outlier", "freeze", "dropout", "zero")}
        following: Vectors = {name: ca.SX(v[name]) for name in ("left", "met") if name in v}
        for at, fault in enumerate(self._faults):
            conditions, triggered = v["faults"][SETTINGS * at : SETTINGS * (at + 1)], 0
            if fault.when:
                following["met"][at] = ca.logic_or(v["met"][at], fault.is_met(v["truth"]))
                triggered = following["met"][at] > v["met"][at]
            left, active, sizes = fault.step(v["left"][at], v["count"], conditions, noise[at], triggered, silent)
            effects[fault.kind][list(fault.channels)] += active * sizes if fault.kind == "outlier" else active
            following["left"][at] = left
        return following, effects

    def _delay(self, v: Vectors) -> tuple[Symbol, Symbol]:
        """The next line, and the truth as it was each sensor's latency ago. The first truth stands for all before."""
        earlier = ca.vertsplit(v["line"], len(self._names))
        line = [v["truth"], *(ca.if_else(v["count"] == 0, v["truth"], truth) for truth in earlier)]
        return ca.vertcat(*line[:-1]), choose(v["latency"], line)

    def _latency(self, scenario: Scenario) -> Array:
        return self._task.periods_in(np.array([scenario.latency.get(name, 0.0) for name in self._names]))
