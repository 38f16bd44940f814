"""The work that a vehicle's thrust does from hand-over to the dock, and the impulse of that thrust."""

from collections import Counter

import casadi as ca
import numpy as np

from auvdock.assess.campaign import BATCH, fly
from auvdock.assess.review.experiment import RUNS, Experiment
from auvdock.assess.statistics import Spread, histogram
from auvdock.bundle import Bundle, Folder
from auvdock.core.formula import Formula
from auvdock.core.plant import Plant
from auvdock.core.record import Array, Record
from auvdock.core.signal import by_name, names
from auvdock.problems.marine.body import mass_matrix
from auvdock.problems.marine.motion import VELOCITIES, or_zero, vector
from auvdock.problems.marine.propeller import propeller_forces
from auvdock.simulation.batched import Batched
from auvdock.simulation.compiled import COMPILING
from auvdock.simulation.updates import Arrays


class Energy(Record):
    """Over the runs that docked. Braking counts as work too, since no thruster recovers any."""

    runs: int
    work: Spread  # J: the integral of |thrust times the speed through the water along it|, summed over the thrusters
    power: Spread  # W: that over the run's time
    impulse: Spread  # N s: the integral of |thrust|, which also counts what it takes to stand still


def energy(bundle: Folder | Bundle, scenario: str | None = None, runs: int = RUNS) -> Energy | None:
    """None if no run docks, or if the plant has no propeller or thruster of the marine vehicle's."""
    experiment = Experiment.of(bundle, scenario, runs)
    with COMPILING:
        formula = _power_and_thrust(experiment.task.plant)
        if formula is None:
            return None
        rates = Batched(formula)
    found: dict[str, Counter[float]] = {"work": Counter(), "power": Counter(), "impulse": Counter()}
    for first in range(0, len(experiment.flown), BATCH):
        seeds = experiment.flown[first : first + BATCH]
        meter = _Meter(rates, len(seeds))
        flights = fly(experiment.program, experiment.task, experiment.scenario, seeds, meter=meter)
        counted = flights.docked & (flights.time > 0)
        work, impulse = meter.totals[:, counted]
        for name, values in zip(found, (work, work / flights.time[counted], impulse), strict=True):
            found[name].update(histogram(values))
    if not found["work"]:
        return None
    return Energy(runs=found["work"].total(), **{name: Spread.of(values) for name, values in found.items()})


class _Meter:
    """Integrates two rates, sampled at the end of each period, up to the moment at which each run ends."""

    def __init__(self, rates: Batched, runs: int) -> None:
        self._rates, self._time, self.totals = rates, np.zeros(runs), np.zeros((2, runs))

    def __call__(self, v: Arrays, runs: Array, columns: Array) -> None:
        now, (rates,) = v["verdict"][1, columns], self._rates(v["x"], v["u"], v["param"])
        self.totals[:, runs] += rates[:, columns] * (now - self._time[runs])
        self._time[runs] = now


def _power_and_thrust(plant: Plant) -> Formula | None:
    """A thruster's place is only in the equations, so its forces are the mass times what its gain accelerates."""
    x, u, param = plant.symbols()
    s, c = by_name(plant.states, x), by_name(plant.parameters, param)
    if not {"u", "w", "q"} <= s.keys() or not {"m", "X_udot"} <= c.keys():
        return None
    forces = [propeller_forces(or_zero(s), c) * ca.DM([1, 0, 0, 0, 0, 0])] if "n" in s and "T_nn" in c else []
    accelerations = vector(by_name(plant.states, plant.rates.function(x, u, param)), *VELOCITIES)
    for gain in (c[f"{name}_gain"] for name in names(plant.inputs) if f"{name}_gain" in c):
        forces.append(mass_matrix(c) @ ca.jacobian(accelerations, gain) * gain)
    if not forces:
        return None
    power = sum(ca.fabs(ca.dot(force, vector(s, *VELOCITIES))) for force in forces)
    thrust = sum(ca.norm_2(force[:3]) for force in forces)
    return Formula.trace({"x": x, "u": u, "param": param}, {"rates": [power, thrust]})
