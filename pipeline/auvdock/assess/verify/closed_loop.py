"""The C controller on the C plant, against the reference on the CasADi plant."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from auvdock.codegen.plant import plant_files
from auvdock.codegen.render import render
from auvdock.core.record import Array, Record
from auvdock.core.scenario import Scenario
from auvdock.core.task import Task
from auvdock.simulation import draws
from auvdock.simulation.compiled import Integrator
from auvdock.simulation.loop import Flights, Simulator
from auvdock.simulation.outcomes import outcome_names
from auvdock.simulation.period import Period
from auvdock.simulation.updates import Kernel
from auvdock.targets.probes import tolerance
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.toolchain import load

PLANT_TOLERANCE = 1e-9  # of one step, as a share of the largest value that the state has had


class Divergence(Record):
    """The earliest command in which the two loops differ by more than the tolerance, and how that run ended."""

    seed: int
    time: float
    command: str
    c: float | None  # absent if not finite
    reference: float
    c_outcome: str
    reference_outcome: str

    def __str__(self) -> str:
        c = "not finite" if self.c is None else f"{self.c:.5g}"
        ends = f"ends {self.c_outcome} against {self.reference_outcome}"
        return f"seed {self.seed} at {self.time:g} s: {self.command} {c} against {self.reference:.5g}; {ends}"


class ClosedLoop(Record):
    scenario: str
    runs: int
    c_outcomes: dict[str, int]
    reference_outcomes: dict[str, int]
    same_outcome: int  # runs
    diverged: int  # runs
    first_divergence: Divergence | None
    plant_error: float  # the largest between one step of the C plant and of CasADi's, as PLANT_TOLERANCE measures it
    simulator_error: float  # the same for the plant that trains and evaluates


class TwoLoops:
    """`on_c_plant` flies the emitted plant, and `judge` sets its flights beside the reference's."""

    def __init__(self, reference: ReferencePilot, task: Task) -> None:
        self._reference, self._task = reference, task
        self._c_plant, self._casadi_plant = _c_integrator(task), _casadi_integrator(task)
        self._simulated_plant = _simulated_integrator(task)
        self.on_c_plant, self._on_casadi = Simulator(task, self._c_plant), Simulator(task, self._casadi_plant)

    def judge(self, scenario: str, c: Flights, periods: int | None = None) -> ClosedLoop:
        task, labels = self._task, outcome_names(self._task)
        reference = self._on_casadi.fly(self._reference, scenario, c.seeds, record=True, periods=periods)
        assert c.history and reference.history
        shared = min(len(c.history.cmd), len(reference.history.cmd))
        given, expected = c.history.cmd[:shared], reference.history.cmd[:shared]
        both_flying = np.isfinite(c.history.status[:shared] + reference.history.status[:shared])[..., None]
        apart = ~(np.abs(given - expected) <= tolerance(self._reference.controller, expected)) & both_flying
        first = None
        if apart.any():
            period, run, command = at = tuple(np.argwhere(apart)[0])
            first = Divergence(
                seed=c.seeds[run],
                time=round(period * task.period, 9),
                command=task.commands[command].name,
                c=given[at] if np.isfinite(given[at]) else None,
                reference=expected[at],
                c_outcome=f"{labels[c.outcome[run]]} at {c.time[run]:g} s",
                reference_outcome=f"{labels[reference.outcome[run]]} at {reference.time[run]:g} s",
            )
        return ClosedLoop(
            scenario=scenario,
            runs=len(c.seeds),
            c_outcomes=Counter(labels[at] for at in sorted(c.outcome)),
            reference_outcomes=Counter(labels[at] for at in sorted(reference.outcome)),
            same_outcome=(c.outcome == reference.outcome).sum(),
            diverged=apart.any(axis=(0, 2)).sum(),
            first_divergence=first,
            plant_error=self._step_error(self._c_plant, scenario, reference),
            simulator_error=self._step_error(self._simulated_plant, scenario, reference),
        )

    def _step_error(self, integrator: Integrator, scenario: str, flights: Flights) -> float:
        """Of one step from each state that was flown through."""
        assert flights.history
        flying = np.isfinite(flights.history.status)
        _, param = draws.starts(self._task, self._task.scenario(scenario), flights.seeds)
        x, u = (np.ascontiguousarray(array[flying].T) for array in (flights.history.state, flights.history.cmd))
        param, given, casadi = np.ascontiguousarray(param[:, np.nonzero(flying)[1]]), x.copy(), x.copy()
        integrator(given, u, param)()
        self._casadi_plant(casadi, u, param)()
        sound = np.isfinite(casadi)
        size = np.abs(np.where(sound, casadi, 0)).max(axis=1, keepdims=True, initial=1e-6)
        return float(np.nan_to_num(np.abs(given - casadi) / size, nan=1, posinf=1)[sound].max(initial=0))


def _c_integrator(task: Task) -> Integrator:
    harness = render("host/plant_harness.c.j2", name=f"{task.name}_plant", parameters=len(task.plant.parameters))
    sources = {**plant_files(task), "auvdock-harness.c": harness}
    ffi, library = load(sources, "void harness_advance(int64_t, void *, const void *, const void *);")
    return lambda x, u, param: partial(library.harness_advance, x.shape[1], *map(ffi.from_buffer, (x, u, param)))


def _simulated_integrator(task: Task) -> Integrator:
    """The vectorised kernel that training and evaluation fly."""
    period = Period(task, [Scenario()])
    kernel = Kernel([period.integrate], period.symbols)
    return lambda x, u, param: kernel.bind({"x": x, "u": u, "param": param})


def _casadi_integrator(task: Task) -> Integrator:
    """CasADi's own evaluation of the model, which no template or compiler has touched."""
    step = task.plant.stepper().function

    def bind(x: Array, u: Array, param: Array) -> Callable[[], None]:
        inputs, following = [array.T.copy() for array in (x, u, param)], x.T.copy()
        buffer, call = step.map(max(1, x.shape[1])).buffer()
        for position, array in enumerate(inputs):
            buffer.set_arg(position, array.reshape(-1).data)
        buffer.set_res(0, following.reshape(-1).data)

        def advance(_alive: object = buffer) -> None:
            inputs[0][:], inputs[1][:] = x.T, u.T
            call()
            x[:] = following.T

        return advance

    return bind
