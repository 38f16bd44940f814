"""A task as a filter sees it: one vector of all that is uncertain, and the rates, readings and observations of that."""

import math
from collections.abc import Iterable, Sequence

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol, column
from auvdock.core.record import Array
from auvdock.core.sensor import Sensor
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.navigation.sensing import sensors_of
from auvdock.simulation import draws

_DRAWS = 512  # of each scenario, for the spread of its starts and parameters
_UNSTATED_SPREAD = 0.2  # of a parameter that is to be estimated, and that no scenario varies


class Model:
    """`z` has the plant's states, then the uncertain parameters, then the sensors' unknowns.

    What no reading and no observation depends on is left out, and what is certain is a number.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.sensors, plant = task, sensors_of(task), task.plant
        seeds = draws.TRAINING_SEEDS + np.arange(_DRAWS, dtype=np.uint64)
        drawn = np.stack([np.vstack(draws.starts(task, each, seeds)) for each in task.scenarios.values()])
        priors = _plant_priors(task, drawn)
        x, self.u, self.t = ca.SX.sym("x", len(plant.states)), ca.SX.sym("u", len(plant.inputs)), ca.SX.sym("t")
        param = column([_unless_certain(*prior) for prior in priors[len(plant.states) :]])
        everything = [*ca.vertsplit(x), *(param[at] for at in range(param.numel()))]

        self.readings: dict[str, Symbol] = {}
        self.visible: dict[str, Symbol] = {}
        self.constants: dict[str, Symbol] = {}  # of each sensor's own
        for name, sensor in self.sensors.items():
            own = _sensor_priors(name, sensor)
            unknowns = [_unless_certain(*prior) for prior in own]
            self.readings[name] = sensor.expected(x, param, column(unknowns))[0]
            self.visible[name] = sensor.expected(x, param, column([mean for _, mean, _ in own]))[1]
            self.constants[name] = column(unknowns[: len(sensor.constants)])
            priors, everything = priors + own, everything + unknowns
        rates, self.obs = plant.rates.function(x, self.u, param), task.observe.function(x, param, self.t)

        kept = _needed(everything, rates, [self.obs, *self.readings.values(), *self.visible.values()])
        self.z, self.states = column([everything[at] for at in kept]), [at for at in kept if at < x.numel()]
        self.names = _distinct(priors[at][0] for at in kept)
        self.mean, self.variance = (np.array([priors[at][which] for at in kept]) for which in (1, 2))
        self.rates, self.n_states = rates[self.states], len(self.states)
        self.n_plant = sum(at < len(drawn[0]) for at in kept)  # its states and parameters
        self.starts = drawn[:, kept[: self.n_plant]]  # by scenario, variable and draw
        known = [value if at in kept else priors[at][1] for at, value in enumerate(everything[: len(drawn[0])])]
        self.x, self.param = column(known[: x.numel()]), column(known[x.numel() :])

    def depends(self, expression: Symbol) -> list[int]:
        """The places in `z` of the variables that it varies with."""
        return sorted(set(ca.jacobian_sparsity(column(expression), self.z).get_col()))

    def observed(self, wanted: Iterable[str]) -> Symbol:
        return self.obs[[names(self.task.observations).index(name) for name in wanted]]

    def evaluate(self, expression: Symbol, z: Array, u: Array | float = 0, t: Array | float = 0) -> Array:
        """A matrix for each point of `z`, whose last axis is the variables."""
        function = ca.Function("f", [self.z, self.u, self.t], [ca.densify(ca.SX(expression).T)])
        points = z.shape[:-1]
        result = np.empty((*points, *ca.SX(expression).shape))
        given = [z, np.broadcast_to(u, (*points, self.u.numel())), np.broadcast_to(t, points)]
        given = [np.ascontiguousarray(array, float).reshape(-1) for array in given]
        if result.size:
            buffer, call = function.map(math.prod(points)).buffer()
            for position, array in enumerate(given):
                buffer.set_arg(position, array.data)
            buffer.set_res(0, result.reshape(-1).data)
            call()
        return result

    def slopes(self, expression: Symbol, z: Array, u: Array | float = 0, t: Array | float = 0) -> Array:
        """Its Jacobian at each point. Where there is none, as of a root at zero, nothing is learnt."""
        return np.nan_to_num(self.evaluate(ca.jacobian(expression, self.z), z, u, t), posinf=0, neginf=0)


Prior = tuple[str, float, float]  # name, mean and variance


def _plant_priors(task: Task, drawn: Array) -> list[Prior]:
    """Each is centred on its nominal value if scenarios surround that, and is as wide as in the widest of them."""
    plant, priors = task.plant, []
    nominal = [*task.start, *plant.nominal]
    for at, name in enumerate(names([*plant.states, *plant.parameters])):
        low, high = drawn[:, at].min(), drawn[:, at].max()
        mean = nominal[at] if low <= nominal[at] <= high else (low + high) / 2
        variance = ((drawn[:, at] - mean) ** 2).mean(axis=1).max()
        if at >= len(plant.states) and name in (task.estimated or ()) and not variance:
            if not mean:
                raise BadInput(f"{name} is to be estimated, but nothing says how large it is; offset it in a scenario")
            variance = (_UNSTATED_SPREAD * mean) ** 2
        priors.append((name, float(mean), float(variance)))
    return priors


def _sensor_priors(name: str, sensor: Sensor) -> list[Prior]:
    biases = [f"{reading}_bias" for reading in names(sensor.readings)]
    return [
        (unknown if unknown in biases else f"{name}_{unknown}", (low + high) / 2, (high - low) ** 2 / 12)
        for unknown, (low, high) in sensor.unknowns.items()
    ]


def _unless_certain(name: str, mean: float, variance: float) -> Symbol:
    return ca.SX.sym(name) if variance else ca.SX(mean)


def _needed(variables: Sequence[Symbol], rates: Symbol, results: Sequence[Symbol]) -> list[int]:
    """Those that the results depend on, at once or through the rates of states."""
    places = {value.element_hash(): at for at, value in enumerate(variables) if value.is_symbolic()}
    needed, pending = set[int](), list(results)
    while pending:
        found = {places.get(symbol.element_hash(), -1) for symbol in ca.symvar(ca.SX(pending.pop()))} - needed - {-1}
        needed |= found
        pending += [rates[at] for at in found if at < rates.numel()]
    return sorted(needed)


def _distinct(labels: Iterable[str]) -> list[str]:
    found: list[str] = []
    for label in labels:
        found.append(f"{label} {len(found)}" if label in found else label)
    return found
