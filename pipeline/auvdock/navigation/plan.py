"""Which variables a filter estimates, and how. All of it follows from the task, so there is nothing to tune."""

from functools import cached_property, lru_cache

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.rounding import each_significant
from auvdock.core.signal import Signal
from auvdock.core.task import Task
from auvdock.navigation.analysis import Analysis
from auvdock.navigation.model import Model
from auvdock.navigation.roles import Roles
from auvdock.navigation.selection import drifting_parameters, read_directly, unobservable

_FEW = 12  # variables, which may all be in the covariance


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
        self.considered = unobservable(analysis)
        self.ignored = [at for at in range(model.n_states, model.n_plant) if not analysis.is_estimated(at)]

        estimated = [at for at in range(len(model.names)) if at not in (*self.considered, *self.ignored)]
        self.readers: dict[
            str, list[int]
        ] = {}  # the sensors that read the direct states, with the state of each reading
        for name in self.roles.basic if len(estimated) > _FEW else ():
            if (states := read_directly(analysis, name, self.considered)) and not {*states} & {*self.direct}:
                self.readers[name] = states
        if len(self.direct) == model.n_states:
            self.readers = {}

        added, prior = list[int](), analysis.prior
        if task.estimated is None:
            added, prior = drifting_parameters(analysis, self.ignored, self.direct)
        self.prior = each_significant(prior, 2)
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


def plan_of(task: Task) -> Plan:
    return _planned(task.model_dump_json())


@lru_cache(maxsize=8)
def _planned(task: str) -> Plan:
    return Plan(Task.model_validate_json(task))
