"""Which variables a filter estimates, and how. All of it follows from the task, so there is nothing to tune."""

import math
from functools import cached_property, lru_cache

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol, column
from auvdock.core.record import Array
from auvdock.core.signal import Signal
from auvdock.core.task import Task
from auvdock.navigation.analysis import Analysis
from auvdock.navigation.model import Model
from auvdock.navigation.roles import Roles

_FEW = 12  # variables, which may all be in the covariance
_WELL_READ, _FINELY_READ = 0.1, 0.005  # noise, as a share of a state's prior standard deviation, or of its range
_UNOBSERVABLE = 0.5  # the share of its variance that an unknown keeps in the most telling trial
_MOST_ADDED, _LITTLE_DRIFT = 3, 0.05  # parameters beside those asked for, and the share of the variance left to noise


class Plan:
    """Variables are known by their places in `Model.z`. Each is one of these:

    - `coupled`: in the covariance.
    - `direct`: a state that is read so well and so often that a variance of its own will do.
    - `considered`: an unknown that readings hardly reveal. The filter tracks how much its errors depend on it.
    - `ignored`: a parameter that stays nominal, and whose effect counts as noise.
    """

    def __init__(self, task: Task) -> None:
        self.task, self.model = task, Model(task)
        self.analysis = analysis = Analysis(self.model)
        self.roles, self.habits, model = Roles.of(analysis), analysis.habits, self.model
        self.considered = _unobservable(analysis)
        self.ignored = [at for at in range(model.n_states, model.n_plant) if not analysis.is_estimated(at)]

        estimated = [at for at in range(len(model.names)) if at not in (*self.considered, *self.ignored)]
        self.readers: dict[
            str, list[int]
        ] = {}  # the sensors that read the direct states, with the state of each reading
        for name in self.roles.basic if len(estimated) > _FEW else ():
            if (states := self._read_directly(name)) and not {*states} & {*self.direct}:
                self.readers[name] = states
        if len(self.direct) == model.n_states:
            self.readers = {}

        self.prior = analysis.prior.copy()
        added = self._add_parameters() if task.estimated is None else []
        self.prior = rounded(self.prior)
        self.ignored = [at for at in self.ignored if at not in added]
        self.coupled = sorted({*estimated, *added} - {*self.direct})
        self.kept = self.coupled + self.direct  # the order of the filter's mean
        self.moving = [at for at in self.coupled if at < model.n_states]
        fused = [name for name in model.sensors if name not in self.readers]
        self.fused = sorted(fused, key=lambda name: name in self.roles.fixing)  # a fix is gated on all else

    @property
    def direct(self) -> list[int]:
        return [at for states in self.readers.values() for at in states]

    @property
    def direct_signals(self) -> list[Signal]:
        return [signal for name in self.readers for signal in self.model.sensors[name].readings]

    @property
    def direct_noise(self) -> list[float]:
        noise = {key: value for name in self.readers for key, value in self.model.sensors[name].noise.items()}
        return [noise[signal.name] for signal in self.direct_signals]

    @property
    def order(self) -> list[str]:
        """In which the sensors correct the filter."""
        return [*self.readers, *self.fused]

    @property
    def groups(self) -> dict[int, list[str]]:
        """The fused sensors, by their number of readings."""
        counts = {name: len(self.model.sensors[name].readings) for name in self.fused}
        return {count: [name for name in counts if counts[name] == count] for count in sorted({*counts.values()})}

    @cached_property
    def sensitive(self) -> list[int]:
        """The places in the mean whose errors may depend on a considered unknown."""
        readings = [each for name in self.readers for each in ca.vertsplit(self.model.readings[name])]
        biased = [bool({*self.model.depends(reading)} & {*self.considered}) for reading in readings]
        return [at for at, may in enumerate([True] * len(self.coupled) + biased) if may]

    @property
    def shifted(self) -> list[int]:
        """The places in the mean that a first fix may set."""
        return [at for at, state in enumerate(self.moving) if state in self.roles.position and self.locators]

    @property
    def locators(self) -> list[str]:
        return [name for name in self.roles.fixing if self.model.sensors[name].locate]

    def tells_the_goal(self, name: str) -> bool:
        """Whether a sensor sees a coupled state on which the goal depends."""
        goal = self.model.depends(self.model.observed(self.task.goal.spans))
        return any(at in goal and at in self.moving for at in self.model.depends(self.model.readings[name]))

    def labels(self, variables: list[int]) -> tuple[str, ...]:
        return tuple(self.model.names[at] for at in variables)

    def at(self, mean: Symbol, *expressions: Symbol, u: Symbol = 0, t: Symbol = 0) -> list[Symbol]:
        """The model's expressions at this mean, with all that is not kept at its nominal value."""
        model, z = self.model, ca.SX(self.model.mean)
        z[self.kept] = mean
        given = [z, ca.SX.zeros(model.u.numel()) + u, ca.SX(t)]
        return list(ca.substitute([ca.SX(each) for each in expressions], [model.z, model.u, model.t], given))

    def _read_directly(self, name: str) -> list[int]:
        """The state that each of its readings is, if all are states that it gives promptly and well."""
        model, sensor, habits = self.model, self.model.sensors[name], self.habits[name]
        if habits.interval > 1 or habits.latest or sensor.lost or sensor.relative_noise:
            return []
        states = []
        for signal, reading in zip(sensor.readings, ca.vertsplit(model.readings[name]), strict=True):
            state, *others = [at for at in model.depends(reading) if at not in self.considered] or [model.n_states]
            if (
                others
                or state >= model.n_states
                or state in states
                or not ca.jacobian(reading, model.z[state]).is_one()
            ):
                return []
            little = max(_WELL_READ * math.sqrt(self.analysis.prior[state]), _FINELY_READ * (signal.high - signal.low))
            if sensor.noise[signal.name] > little:
                return []
            states.append(state)
        return states

    def _add_parameters(self) -> list[int]:
        """The few that explain most of the drift of dead reckoning. Each also stands for those that act alike."""
        drift, added = self._drift(), list[int]()
        whole = left = drift
        while len(added) < _MOST_ADDED and (left**2).sum() > max(_LITTLE_DRIFT * (whole**2).sum(), 1):
            alike = ((left.T @ left) ** 2).sum(axis=0) / ((left**2).sum(axis=0) + 1e-9 * (left**2).sum())
            added.append(int(np.argmax(alike)))
            shares = np.linalg.lstsq(whole[:, added], whole)[0]
            left = whole - whole[:, added] @ shares
        if added:
            factors = (left**2).sum(axis=0) / ((whole**2).sum(axis=0) + 1e-300)
            factors[(whole**2).sum(axis=0) < _LITTLE_DRIFT * (whole**2).sum()] = 1
            factors[added] = (shares**2).sum(axis=1)
            self.prior[self.ignored] *= factors
        return [self.ignored[at] for at in added]

    def _drift(self) -> Array:
        """How far each ignored parameter takes dead reckoning, in half-widths of the goal. One column a parameter."""
        model, trials, goal = self.model, self.analysis.trials, self.task.goal
        moving = [at for at in range(model.n_states) if at not in self.direct]
        offsets = column(goal.offsets(dict(zip(goal.spans, ca.vertsplit(model.observed(goal.spans)), strict=True))))
        seen, transitions = model.slopes(offsets, trials.after, t=trials.t)[..., moving], trials.transitions(moving)
        error, rows = np.zeros((len(seen), len(moving), len(self.ignored))), []
        for period, runs in enumerate(trials.valid.T):
            step = transitions[runs, period]
            error[runs] = step[..., moving] @ error[runs] + step[..., self.ignored] * np.sqrt(self.prior[self.ignored])
            rows += list(seen[runs, period] @ error[runs])
        return np.asarray(np.vstack(rows) / math.sqrt(len(rows)))


def _unobservable(analysis: Analysis) -> list[int]:
    """The unknowns that readings hardly reveal. Estimated, they would soak up the model's errors for hours.

    Of two that only readings' difference reveals, one is enough: the other is then estimated relative to it.
    """
    model, found = analysis.model, list[int]()
    covariances, unknowns = analysis.covariances(model.sensors, anywhere=True), range(model.n_plant, len(model.names))
    for _ in unknowns:
        left = analysis.shares_left(covariances).min(axis=0)
        if left[worst := max(unknowns, key=left.__getitem__)] <= _UNOBSERVABLE:
            break
        found.append(worst)
        cross = covariances[:, :, [worst]]
        covariances = covariances - cross * cross.mT / cross[:, [worst]]
    return sorted(found)


def plan_of(task: Task) -> Plan:
    return _planned(task.model_dump_json())


@lru_cache(maxsize=8)
def _planned(task: str) -> Plan:
    return Plan(Task.model_validate_json(task))


def rounded(values: Array) -> Array:
    """To two figures, so that the C does not depend on how this machine rounds."""
    return np.array([float(f"{value:.2g}") for value in np.ravel(values)]).reshape(np.shape(values))
