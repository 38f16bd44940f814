"""The shortest time in which any controller could dock: the yardstick. Direct collocation, solved by IPOPT.

The optimiser knows the run's parameters and start, and may change a command at any moment.
"""

import logging
from pathlib import Path

import casadi as ca
import numpy as np

from auvdock.core.cache import cache_entry
from auvdock.core.errors import CheckFailed
from auvdock.core.files import write_together
from auvdock.core.record import Array, Record
from auvdock.core.signal import by_name, ranges
from auvdock.core.task import Task
from auvdock.simulation import actuators, draws
from auvdock.simulation.reduced import observable_states

INTERVALS = 80
FIRST_GUESSES = (0.3, 0.1, 0.8)  # shares of the time-out, tried until one converges
_QUIET = {"print_time": False, "show_eval_warnings": False, "ipopt.print_level": 0, "ipopt.sb": "yes"}
log = logging.getLogger(__name__)


class MinimumTime(Record):
    """A local optimum. `cmd[k]` is held from `times[k]` to `times[k + 1]`, and `obs[k]` is seen at `times[k]`."""

    time: float
    times: tuple[float, ...]
    obs: tuple[tuple[float, ...], ...]
    cmd: tuple[tuple[float, ...], ...]


def minimum_time(task: Task, scenario: str = "paper", soft: bool = True, seed: int = 0) -> MinimumTime:
    """The fastest dock for the run with this seed: a soft one, or else at any speed. Kept on disk once solved."""
    code = Path(__file__).read_bytes() + Path(actuators.__file__).read_bytes()
    question = f"{task.model_dump_json()} {scenario} {soft} {seed}".encode() + code
    path = cache_entry("minimum-time", question) / "solution.json"
    if not path.exists():
        log.info("solving for the minimum time on %s", scenario)
        write_together(path.parent, {path.name: _solve(task, scenario, soft, seed).model_dump_json()})
    return MinimumTime.model_validate_json(path.read_bytes())


def _solve(task: Task, scenario: str, soft: bool, seed: int) -> MinimumTime:
    rates, observe, start = _model(task, scenario, seed)
    low, high = ranges(task.commands)
    size = np.maximum(np.abs(start), 1)  # of each state, so that the unknowns are of order one

    # Two Radau points an interval, at a third and at its end: third order, and stable however stiff the plant.
    opti = ca.Opti()
    duration, throttle = opti.variable(), opti.variable(len(low), INTERVALS)
    scaled_inner, scaled_ends = opti.variable(len(start), INTERVALS), opti.variable(len(start), INTERVALS)
    inner, ends = ca.diag(size) @ scaled_inner, ca.diag(size) @ scaled_ends
    cmd = ca.diag(high - low) @ throttle + ca.repmat(low, 1, INTERVALS)
    states, h = ca.horzcat(start, ends), duration / INTERVALS
    early, late = (rates.map(INTERVALS)(points, cmd) for points in (inner, ends))
    opti.subject_to(ca.diag(1 / size) @ (states[:, :-1] + h * (5 * early - late) / 12 - inner) == 0)
    opti.subject_to(ca.diag(1 / size) @ (states[:, :-1] + h * (3 * early + late) / 4 - ends) == 0)
    opti.subject_to(opti.bounded(0, ca.vec(throttle), 1))
    opti.subject_to(opti.bounded(0, duration, task.timeout))

    times = h * ca.DM(range(INTERVALS + 1)).T
    obs = observe.map(INTERVALS + 1)(states, times)
    for signal, row in zip(task.observations, ca.vertsplit(obs), strict=True):
        if signal.name in task.bounds:
            opti.subject_to(opti.bounded(signal.low, row[1:], signal.high))
    for command, handover, row in zip(task.commands, task.handover, ca.vertsplit(cmd), strict=True):
        if np.isfinite(command.slew):  # a sampled controller's first change is immediate
            opti.subject_to(opti.bounded(-command.slew * task.period, row[0] - handover, command.slew * task.period))
            opti.subject_to(opti.bounded(-command.slew * h, ca.diff(row, 1, 1), command.slew * h))
    contact = by_name(task.observations, obs[:, -1])
    offsets = ca.vertcat(*task.goal.offsets(contact))
    opti.subject_to(ca.sumsqr(offsets) <= 1 if task.goal.shape == "ball" else opti.bounded(-1, offsets, 1))
    for limit in task.soft if soft else ():
        opti.subject_to(limit.squared_share(contact) <= 1)

    # A command that hardly matters, such as a fin once lined up, would leave the solver adrift without this.
    opti.minimize(duration * (1 + 1e-5 * ca.sumsqr(ca.diff(throttle, 1, 1))))
    opti.solver("ipopt", _QUIET | {"detect_simple_bounds": True, "ipopt.max_iter": 300, "ipopt.tol": 1e-6})
    for share in FIRST_GUESSES:
        path = np.linspace(start, _arrival(task, observe, start, share * task.timeout), INTERVALS + 1)[1:] / size
        opti.set_initial([duration == share * task.timeout, scaled_inner == path.T, scaled_ends == path.T])
        opti.set_initial(throttle, np.tile((task.handover - low) / (high - low), (INTERVALS, 1)).T)
        try:
            solution = opti.solve()
        except RuntimeError:
            continue
        found = {"times": times.T, "obs": obs.T, "cmd": cmd.T}
        found = {name: np.reshape(solution.value(value), value.shape) for name, value in found.items()}
        return MinimumTime(
            time=found["times"][-1, 0],
            times=found["times"][:, 0].tolist(),
            obs=found["obs"].tolist(),
            cmd=found["cmd"].tolist(),
        )
    raise CheckFailed(f"IPOPT found no {'soft ' * soft}dock on {scenario} within {task.timeout:g} s")


def _model(task: Task, scenario: str, seed: int) -> tuple[ca.Function, ca.Function, Array]:
    """The rates, the observation and the start. Lagging actuators become states, and states that no one sees go."""
    start, param = (drawn[:, 0] for drawn in draws.starts(task, task.scenario(scenario), np.array([seed])))
    time_constants = actuators.lags(task, task.scenario(scenario))
    (x, u, _), cmd, t = task.plant.symbols(), ca.SX.sym("cmd", len(task.commands)), ca.SX.sym("t")
    felt, settling = actuators.lagged(cmd, u, time_constants)
    state, rates = ca.vertcat(x, u), ca.vertcat(task.plant.rates.function(x, felt, param), settling)
    kept = [*observable_states(task), *(len(start) + np.flatnonzero(time_constants)).tolist()]
    return (
        ca.Function("rates", [state[kept], cmd], [rates[kept]], {"cse": True}),
        ca.Function("observe", [state[kept], t], [task.observe.function(x, param, t)]),
        np.concatenate([start, task.handover])[kept],
    )


def _arrival(task: Task, observe: ca.Function, start: Array, time: float) -> Array:
    """A state near the start that is at the centre of the goal: the end of a straight first guess."""
    x = ca.SX.sym("x", len(start))
    offsets = ca.vertcat(*task.goal.offsets(by_name(task.observations, observe(x, time))))
    nearest = ca.nlpsol("nearest", "ipopt", {"x": x, "f": ca.sumsqr(offsets) + 1e-6 * ca.sumsqr(x - start)}, _QUIET)
    return np.array(nearest(x0=start)["x"]).ravel()
