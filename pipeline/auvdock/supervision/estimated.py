"""A task with sensors as its law meets it: the observations themselves, with the filter's errors as their noise."""

from functools import lru_cache

import casadi as ca
import numpy as np

from auvdock.core.controller import MONITOR, Controller
from auvdock.core.formula import Formula, wrapped
from auvdock.core.record import Array
from auvdock.core.rounding import each_significant
from auvdock.core.scenario import Scenario
from auvdock.core.signal import names
from auvdock.core.stages import Port, State
from auvdock.core.task import Task
from auvdock.navigation import navigation
from auvdock.navigation.plan import plan_of
from auvdock.simulation.draws import TRAINING_SEEDS
from auvdock.simulation.loop import Simulator
from auvdock.supervision.trials import RandomPilot
from auvdock.targets.reference import ReferencePilot

_RUNS = 64
_NEAREST = 0.25  # the share of the steps, nearest to the goal, whose errors count
_WILDEST = 0.02  # the share of those that is left out, as from a wild first fix


def without_sensors(task: Task) -> Task:
    return _without_sensors(task.model_dump_json())


@lru_cache(maxsize=8)
def _without_sensors(saved: str) -> Task:
    task = Task.model_validate_json(saved)
    simulator, scenarios = Simulator(task), {}
    for name, scenario in task.scenarios.items():
        errors = _errors(simulator, scenario.as_monitored()) if not scenario.exact_sensors else np.zeros(0)
        noise = {key: float(error) for key, error in zip(names(task.observations), errors, strict=False) if error}
        scenarios[name] = scenario.as_monitored().but(noise=noise, bias={}, exact_sensors=False, sensor_noise=1)
    return task.but(sensors={}, estimated=None, scenarios=scenarios)


def _errors(simulator: Simulator, scenario: Scenario) -> Array:
    """The root mean square for each observation, under random commands."""
    task, passenger = simulator.task, _Passenger(simulator.task)
    periods = plan_of(task).analysis.trials.valid.shape[1]
    seeds = range(TRAINING_SEEDS, TRAINING_SEEDS + _RUNS)
    history = simulator.fly(passenger, scenario, seeds, record=True, periods=periods).history
    assert history
    estimates = np.array(passenger.estimates)
    located = np.isfinite(estimates + history.truth).all(axis=2)
    if not located.any():  # its runs end before the first fix
        return np.zeros(len(task.observations))
    truth = history.truth[located]
    errors = estimates[located] - truth
    angles = [signal.angle for signal in task.observations]
    errors[:, angles] = wrapped(errors[:, angles])
    distances = np.square(task.goal.offsets(dict(zip(names(task.observations), truth.T, strict=True)))).sum(axis=0)
    squares = errors[distances <= np.quantile(distances, _NEAREST)] ** 2
    return each_significant(np.sqrt(np.minimum(squares, np.quantile(squares, 1 - _WILDEST, axis=0)).mean(axis=0)), 2)


class _Passenger:
    """Runs the filter while a random pilot flies. `estimates` has a row a run for each period, NaN until confirmed."""

    def __init__(self, task: Task) -> None:
        last, filtering = ca.SX.sym("last", len(task.commands)), navigation(task, names(task.observations))
        confirmed = State(entries=("confirmed",), next="confirmed", port=Port(name="confirmed"))
        stages = {
            MONITOR: filtering.but(state=filtering.state | {"was_confirmed": confirmed}),
            "idle": Formula.trace({"last": last}, {"cmd": last}),
        }
        interface = {"observations": task.readings, "commands": task.commands, "task": task}
        self._filter = ReferencePilot(Controller.parse({"name": "filter", "kind": "", "stages": stages} | interface))
        self._pilot, self.estimates = RandomPilot(task), list[Array]()

    def reset(self, cmd: Array) -> None:
        self._filter.reset(cmd)
        self._pilot.reset(cmd)

    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]:
        runs = np.arange(len(obs)) if runs is None else runs
        self._filter.step(obs, runs)
        self.estimates.append(np.where(self._filter.read("confirmed") > 0, self._filter.read("estimate"), np.nan))
        cmd, status = self._pilot.step(obs, runs)
        self._filter.last[runs] = cmd
        return cmd, status
