"""Whether a simulator's positions follow from its velocities, as the task reckons them.

If not, the speeds on which its docks are judged are wrong: by a current, a unit, a sign or the length of a step.
"""

import casadi as ca
import numpy as np

from auvdock.core.record import Array
from auvdock.core.symbols import read_by
from auvdock.core.task import Task
from auvdock.simulation.outside.reports import Layout

_WITHIN = 0.1  # of the distance that it travels along a state
_MOST_SAMPLES = 3000  # from the start of a run, at the plant's step or the simulator's


class Kinematics:
    """Checks the goal's states whose rates need no command and no coefficient."""

    def __init__(self, task: Task, layout: Layout) -> None:
        self._plant, self._layout = task.plant, layout
        x, u, param = task.plant.symbols()
        rates = task.plant.rates.function(x, u, param)
        dynamics = ca.vertcat(u, *(param[at] for at in np.flatnonzero(task.plant.nominal).tolist()))
        self._checked = [
            at
            for at in task.goal_states
            if not ca.depends_on(rates[at], dynamics) and {at, *read_by(rates[at], x)} <= set(layout.states.tolist())
        ]
        self._rates = ca.Function("rates", [x, param], [rates[self._checked, 0]])

    def mismatch(self, samples: Array, dt: float, start: Array, parameters: Array) -> str | None:
        """In one run, in words. `samples` has a row a step of `dt`."""
        layout = self._layout
        if not self._checked or len(samples) < 2 or not np.isfinite(samples).all():
            return None
        samples = samples.copy()
        samples[:, layout.angles] = np.unwrap(samples[:, layout.angles], axis=0)
        stride = max(1, int(self._plant.step / dt))
        samples, dt = samples[::stride][:_MOST_SAMPLES].T, dt * stride
        x, param = (np.repeat(vector[:, None], samples.shape[1], axis=1) for vector in (start, parameters))
        x[layout.states], param[layout.parameters] = (
            samples[: len(layout.states)],
            samples[len(samples) - len(layout.parameters) :],
        )
        for at, rate in zip(self._checked, self._rates(x, param).full(), strict=True):
            moved, implied = x[at, -1] - x[at, 0], np.trapezoid(rate, dx=dt)
            slack = _WITHIN * np.abs(np.diff(x[at])).sum() + dt * np.abs(rate).max() + 1e-3
            if abs(moved - implied) > slack:
                state, seconds = self._plant.states[at], dt * (len(rate) - 1)
                return (
                    f"the simulator's {state.name} changed by {moved:.3g} {state.unit} in {seconds:.3g} s, "
                    f"but its other states imply {implied:.3g}"
                )
        return None
