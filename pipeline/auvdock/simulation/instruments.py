"""A task's own sensors: each measures the plant when it is due, errs, and delivers late or not at all."""

import math

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol, column, wrapped
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.sensor import Sensor
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.simulation import draws
from auvdock.simulation.faults import between, samples_by, threshold
from auvdock.simulation.updates import Arrays, Vectors


class Instrument:
    """One sensor in simulation. Its `line` has a slot for each coming period: a flag, and then what arrives in it."""

    def __init__(self, task: Task, name: str, sensor: Sensor) -> None:
        self._name, self._sensor, self._period = name, sensor, task.period
        self._soonest, self._latest = (int(periods) for periods in task.periods_in(np.array(sensor.latency)))
        self._slot = 1 + len(sensor.signals(name))
        wild = [*sensor.outliers.adds, *sensor.outliers.replaces] if sensor.outliers.chance else []
        needs = {"lost": sensor.lost, "wild": wild, "latency": self._soonest < self._latest}
        needs |= dict.fromkeys(("falls silent", "silence"), sensor.silences)
        self._chances = [*(word for word, needed in needs.items() if needed), *(f"wild {name}" for name in wild)]
        first = draws.stream(f"noise of the sensor {name}")
        self.noise_positions = list(range(first, first + len(sensor.readings) + len(self._chances)))

    def state(self, seeds: Array) -> Arrays:
        sizes = {"line": self._slot * self._latest, "silent": bool(self._sensor.silences)}
        return {self._own(part): np.zeros((int(size), len(seeds))) for part, size in sizes.items() if size}

    def conditions(self, scenario: Scenario, seeds: Array) -> Arrays:
        """Whether it errs, the factor on its noise, whether it is there at all, and its unknowns."""
        sensor = self._sensor.without_errors() if scenario.exact_sensors else self._sensor
        drawn = draws.uniform(seeds, draws.stream(f"the sensor {self._name}"), [(0, 1), *sensor.unknowns.values()])
        errs = draws.same([0, 0] if scenario.exact_sensors else [1, scenario.sensor_noise], seeds)
        return {self._own("conditions"): np.vstack([errs, drawn[0] >= sensor.absent, drawn[1:]])}

    def read(self, v: Vectors, noise: Symbol) -> tuple[Vectors, Symbol, Symbol]:
        """Its next state, the readings that arrive in this period, and whether any do."""
        sensor, conditions, count = self._sensor, v[self._own("conditions")], len(self._sensor.readings)
        errs, noisy, there, unknowns = conditions[0], conditions[1], conditions[2], conditions[3:]
        chances = dict(zip(self._chances, ca.vertsplit(noise[count:, 0]), strict=False))

        def happens(word: str, chance: float) -> Symbol:
            return ca.logic_and(errs, chances[word] < threshold(chance)) if word in chances else 0

        expected, visible = sensor.expected(v["x"], v["param"], unknowns)
        readings = expected + noisy * ca.sqrt(sensor.variances(expected)) * noise[:count]
        readings = ca.if_else(happens("wild", sensor.outliers.chance), self._wild(readings, chances), readings)
        readings = [
            wrapped(readings[at]) if signal.angle else readings[at] for at, signal in enumerate(sensor.readings)
        ]

        changed, measured = {}, there * (visible != 0) * self._due(v["count"]) * (1 - happens("lost", sensor.lost))
        if silences := sensor.silences:
            left, starts = v[self._own("silent")], happens("falls silent", min(self._period / silences.every, 1))
            left = ca.if_else(ca.logic_and(left <= 0, starts), between(chances["silence"], *silences.lasts), left)
            changed[self._own("silent")], measured = left - self._period, measured * (left <= 0)

        late = self._soonest
        if "latency" in chances:
            late = ca.fmin(ca.floor(between(chances["latency"], self._soonest, self._latest + 1)), self._latest)
        arriving, *line = self._posted(
            v, column([1, *readings, *[late * self._period] * sensor.stamped]), measured, late
        )
        return changed | ({self._own("line"): column(line)} if line else {}), arriving[1:], arriving[0]

    def _due(self, count: Symbol) -> Symbol:
        pace = min((self._sensor.rate or math.inf) * self._period, 1)
        return 1 if pace == 1 else samples_by(count, pace) > samples_by(count - 1, pace)

    def _wild(self, readings: Symbol, chances: Vectors) -> Symbol:
        outliers, wild = self._sensor.outliers, ca.SX(readings)
        for at, name in enumerate(names(self._sensor.readings)):
            if (draw := chances.get(f"wild {name}")) is not None:
                replaced = outliers.replaces.get(name)
                wild[at] = between(draw, *replaced) if replaced else wild[at] + between(draw, *outliers.adds[name])
        return wild

    def _posted(self, v: Vectors, message: Symbol, measured: Symbol, late: Symbol) -> list[Symbol]:
        """The slots from this period on, with the message in the one that is `late` periods away."""
        slots = ca.vertsplit(v[self._own("line")], self._slot) if self._latest else []
        slots.append(ca.SX.zeros(self._slot))
        return [ca.if_else(measured * (late == at), message, slot) for at, slot in enumerate(slots)]

    def _own(self, part: str) -> str:
        return f"{self._name}_sensor_{part}"
