"""The plant as the controller predicts it, with its actuators' lags and the parameters that it estimates."""

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol, column
from auvdock.core.record import Array
from auvdock.core.signal import by_name
from auvdock.core.task import Task
from auvdock.design.mpc.survey import sampled, survey, worth_estimating
from auvdock.simulation.actuators import lagged, lags
from auvdock.simulation.reduced import observable_states

_STIFFEST = 2  # the product of a step and a rate of decay, beyond which the midpoint rule rings


class Model:
    """`rates(x, u, disturbance)` and `observe(x, disturbance)`. Every other parameter is folded in as a number.

    The state is that of the plant, less what no observation depends on; then each actuator that lags; and then a clock,
    if the observations depend on the time. An `estimate` is the state, the disturbances and, if scenarios differ in
    their delay, the lateness: 0 if commands act after the shortest delay, and 1 after that of the hardest scenario.
    """

    def __init__(self, task: Task, most_disturbances: int) -> None:
        self.task, plant, seen, moving = task, task.plant, survey(task), observable_states(task)
        estimated, rate_errors = worth_estimating(task, seen, moving, most_disturbances)
        self.disturbances = [plant.parameters[at].name for at in estimated]
        self.usual, self.spread = seen.usual[estimated], seen.spread[estimated]
        self.least, self.most = seen.low[estimated], seen.high[estimated]
        self.delay = task.scenario(task.hardest).delay
        self.shortest_delay = min(scenario.delay for scenario in task.scenarios.values())
        self.unsure_of_delay = self.shortest_delay < self.delay

        time_constants = lags(task, task.scenario(task.hardest))
        lagging = np.flatnonzero(time_constants).tolist()
        own, felt = ca.SX.sym("own", len(moving)), ca.SX.sym("felt", len(task.commands))
        u, disturbance, t = ca.SX.sym("u", felt.numel()), ca.SX.sym("disturbance", len(estimated)), ca.SX.sym("t")
        full, param = _placed(task.start, moving, own), _placed(seen.usual, estimated, disturbance)
        acting, settling = lagged(u, felt, time_constants)
        obs = task.observe.function(full, param, t)
        clocks = int(ca.depends_on(obs, t))
        x = column([own, *(felt[at] for at in lagging), *[t] * clocks])
        rates = plant.rates.function(full, acting, param)[moving]
        rates = column([rates, *(settling[at] for at in lagging), *[1] * clocks])
        self.rates = ca.Function("rates", [x, u, disturbance], [rates])
        self.observe = ca.Function("observe", [x, disturbance], [obs])

        self.states = [plant.states[at].name for at in moving]
        self.states += [f"{task.commands[at].name} felt" for at in lagging] + ["the time"] * clocks
        self.estimate = (*self.states, *self.disturbances, *["the lateness"] * self.unsure_of_delay)
        self.felt = dict(enumerate(lagging, start=len(moving)))  # from a state to the command that it follows
        self.is_clock = np.arange(x.numel()) >= x.numel() - clocks
        self.is_nonlinear = np.array(ca.which_depends(ca.vec(ca.jacobian(rates, x)), x, 1, False))
        self.rate_errors = np.pad(rate_errors, (0, x.numel() - len(moving)))
        self.start = np.concatenate([seen.first.mean(axis=1)[moving], np.array(task.handover)[lagging], [0] * clocks])
        self._x, self._u = np.pad(np.vstack([seen.x[moving], seen.u[lagging]]), ((0, clocks), (0, 0))), seen.u
        extent = np.ptp(self._x, axis=1) / 2
        self.scale = np.where(extent > 1e-9, extent, 1)  # how far each state moves
        self.symbols = x, u, disturbance

    def parts(self, estimate: Symbol) -> tuple[Symbol, Symbol, Symbol]:
        """The state, the disturbances and the lateness."""
        n, end = len(self.states), len(self.states) + len(self.disturbances)
        return estimate[:n], estimate[n:end, 0], estimate[end] if self.unsure_of_delay else 1

    def named(self, x: Symbol, disturbance: Symbol) -> dict[str, Symbol]:
        """The observations, and the states whose names those do not have."""
        states = dict(zip(self.states, ca.vertsplit(x), strict=True))
        return states | by_name(self.task.observations, self.observe(x, disturbance))

    def drift(self, x: Symbol, u: Symbol, disturbance: Symbol) -> Symbol:
        """The rates of the observations. `x` must be plain symbols."""
        return ca.jtimes(self.observe(x, disturbance), x, self.rates(x, u, disturbance))

    def sampled(self, matrix: Symbol) -> Array:
        """An expression of `symbols`, wherever the survey went: by sample, row and column."""
        return sampled(matrix, list(self.symbols), [self._x, self._u, self.usual])

    def curvatures(self) -> Array:
        """For each state, a bound by Gershgorin on how the rates of the goal's `offsets` typically curve in it."""
        (x, u, disturbance), task = self.symbols, self.task
        offsets = column(task.goal.offsets(self.named(x, disturbance)))
        rates = ca.vertsplit(ca.jtimes(offsets, x, self.rates(x, u, disturbance)))
        row_sums = ca.horzcat(*(ca.fabs(ca.hessian(rate, x)[0]) @ self.scale for rate in rates))
        return np.asarray(self.sampled(row_sums).mean(axis=0).max(axis=1) / self.scale)

    def reach(self, seconds: float) -> Array:
        """How large each state can be before its own drag makes it too stiff for steps of `seconds`."""
        x = self.symbols[0]
        own_slopes = ca.diag(ca.jacobian(self.rates(*self.symbols), x))
        bends = np.abs(self.sampled(ca.diag(ca.jacobian(own_slopes, x)))).mean(axis=(0, 2))
        with np.errstate(divide="ignore"):
            return np.asarray(np.abs(self._x).max(axis=1) + _STIFFEST / (seconds * bends))


def _placed(numbers: Array | tuple[float, ...], places: list[int], symbols: Symbol) -> Symbol:
    entries = dict(enumerate(numbers)) | {place: symbols[at] for at, place in enumerate(places)}
    return column(list(entries.values()))
