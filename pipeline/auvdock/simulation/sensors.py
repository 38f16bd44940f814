"""From the truth to the readings: latency, then bias, noise and outliers, then sampling and freezes, then losses."""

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
from auvdock.simulation.updates import Arrays, Vectors, choose


class Sensors:
    """The sensors of any of `scenarios`. What none of them has takes no state, no noise and no arithmetic."""

    def __init__(self, task: Task, scenarios: Sequence[Scenario]) -> None:
        self._task, self._names = task, names(task.observations)
        self._noisy = any(any(each.noise.values()) for each in scenarios)
        self._biased, self._lossy = any(each.bias for each in scenarios), any(each.dropout for each in scenarios)
        self._longest_latency = max(int(self._latency(each).max()) for each in scenarios)
        faults = (FaultModel.of(task, name, fault) for each in scenarios for name, fault in each.faults.items())
        self._faults = tuple(dict.fromkeys(faults))
        self._sampled = any(each.rate for each in scenarios) or any(each.kind == "freeze" for each in self._faults)
        self._counting = bool(self._longest_latency or self._sampled or self._faults)
        self.structure = self._noisy, self._biased, self._lossy, self._longest_latency, self._faults, self._sampled

        white = draws.WHITE_NOISE + np.arange(1 + len(self._names))
        parts = [white[: self._lossy], white[1:] if self._noisy else [], *(f.noise_positions for f in self._faults)]
        self._noise_offsets = np.cumsum([0, *map(len, parts)]).tolist()
        self._noise_positions = np.array([position for part in parts for position in part], np.uint64)
        self.n_noise = len(self._noise_positions)

    def state(self, seeds: Array) -> Arrays:
        """Periods so far, the truths on their way, the latest samples, and the periods left of each fault."""
        n = len(self._names)
        sizes = {"count": self._counting, "line": n * self._longest_latency, "held": n * self._sampled}
        sizes |= {"left": len(self._faults)}
        return {name: np.zeros((int(size), len(seeds))) for name, size in sizes.items() if size}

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
        return found

    def draw_noise(self, seeds: Array, periods: Array | int, out: Array) -> Array:
        """Fills `out` with the standard normal noise of each run's reading in its period, counted from 0."""
        return draws.normal(seeds, self._noise_positions, periods * (1 + len(self._names)), out)

    def sense(self, v: Vectors) -> Vectors:
        """Gives the `readings` of the `truth`, and 1 in `missing` for each that the controller gets as NaN."""
        lost, white, *fault_noise = ca.vertsplit(v["noise"], self._noise_offsets)
        nothing = ca.SX.zeros(len(self._names))
        struck = dict.fromkeys(("outlier", "freeze", "dropout", "zero"), nothing)
        changed = {"count": v["count"] + 1} if self._counting else {}
        if self._faults:
            changed["left"], struck = self._strike(v, fault_noise, struck)

        readings, missing = v["truth"], struck["dropout"] + (lost < v["dropout"] if self._lossy else 0)
        if self._longest_latency:
            changed["line"], readings = self._delay(v)
        readings = readings + struck["outlier"] + v.get("bias", 0) + (v["sigma"] * white if self._noisy else 0)
        if self._sampled:
            due = samples_by(v["count"], v["pace"]) > samples_by(v["count"] - 1, v["pace"])
            fresh = ca.logic_or(v["count"] == 0, ca.logic_and(due, struck["freeze"] == 0))
            changed["held"] = readings = ca.if_else(fresh, readings, v["held"])
            missing = missing + v["gaps"] * ca.logic_not(due + struck["zero"])
        return changed | {"readings": ca.if_else(struck["zero"], 0, readings), "missing": missing > 0}

    def _strike(self, v: Vectors, noise: list[Symbol], effects: Vectors) -> tuple[Symbol, Vectors]:
        """The faults' next state and, by kind and reading, how many are active or what the outliers add."""
        effects, following = {kind: ca.SX(effect) for kind, effect in effects.items()}, []
        for at, (fault, conditions) in enumerate(zip(self._faults, ca.vertsplit(v["faults"], SETTINGS), strict=True)):
            left, active, sizes = fault.step(v["left"][at], v["count"], conditions, noise[at])
            effects[fault.kind][list(fault.channels)] += active * sizes if fault.kind == "outlier" else active
            following.append(left)
        return column(following), effects

    def _delay(self, v: Vectors) -> tuple[Symbol, Symbol]:
        """The next line, and the truth as it was each sensor's latency ago. The first truth stands for all before."""
        earlier = ca.vertsplit(v["line"], len(self._names))
        line = [v["truth"], *(ca.if_else(v["count"] == 0, v["truth"], truth) for truth in earlier)]
        return ca.vertcat(*line[:-1]), choose(v["latency"], line)

    def _latency(self, scenario: Scenario) -> Array:
        return self._task.periods_in(np.array([scenario.latency.get(name, 0.0) for name in self._names]))
