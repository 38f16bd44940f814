"""What a controller says through its ports during its runs, set against the truth.

Any controller is watched that names its ports so: `estimate` and `uncertainty`, one standard deviation, with signals
that are named after the task's observations; and `mode`, whose choices may include `wait` and `go_round`.
"""

import numpy as np

from auvdock.core.formula import wrapped
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.core.task import Task
from auvdock.targets.ports import Ported

ESTIMATE, UNCERTAINTY, MODE = "estimate", "uncertainty", "mode"
WAIT, GO_ROUND = "wait", "go_round"  # there is no estimate yet; a try has been abandoned
SIGMAS = 3


class Watch:
    def __init__(self, task: Task, pilot: Ported, count: int) -> None:
        ports = pilot.ports
        self.modes = list(ports[MODE].choices) if MODE in ports else []
        self.mode_steps, self.go_rounds = np.zeros(len(self.modes), int), np.zeros(count, int)
        self._was = np.full(count, -1)

        given = [names(ports[port].signals) if port in ports else [] for port in (ESTIMATE, UNCERTAINTY)]
        self.signals = [signal for signal in task.observations if all(signal.name in listed for listed in given)]
        self._places = [
            np.array([listed.index(name) for name in names(self.signals)], int)
            for listed in (*given, names(task.observations))
        ]
        self._angles = np.flatnonzero([signal.angle for signal in self.signals])
        self._of_the_goal = np.flatnonzero([signal.name in task.goal.spans for signal in self.signals])
        self.steps = 0  # with an estimate
        self.goal_within = 0  # steps in which all of the goal's observations are within SIGMAS at once
        self.within, self.squared_error = np.zeros(len(self.signals), int), np.zeros(len(self.signals))

    def note(self, pilot: Ported, runs: Array, truth: Array, columns: Array) -> None:
        """After a step. `truth` has one row an observation, and the runs in its `columns`."""
        if self.modes:
            mode = np.clip(pilot.read(MODE, runs), 0, len(self.modes) - 1)  # edited C may return anything
            self.mode_steps += np.bincount(mode, minlength=len(self.modes))
            if GO_ROUND in self.modes:
                self.go_rounds[runs[(mode == self.modes.index(GO_ROUND)) & (mode != self._was[runs])]] += 1
                self._was[runs] = mode
            if WAIT in self.modes:
                located = mode != self.modes.index(WAIT)
                runs, columns = runs[located], columns[located]
        if self.signals:
            said = pilot.read(ESTIMATE, runs), pilot.read(UNCERTAINTY, runs)
            self._count(*self.errors(*said, truth.take(columns, axis=1)))

    def errors(self, estimate: Array, uncertainty: Array, truth: Array) -> tuple[Array, Array]:
        """The errors and the stated uncertainties, one row for each of `signals`."""
        estimated, uncertain, observed = self._places
        error = truth[observed] - estimate.T[estimated]
        for row in self._angles:
            error[row] = wrapped(error[row])
        return error, uncertainty.T[uncertain]

    def _count(self, error: Array, sigma: Array) -> None:
        within = np.abs(error) <= SIGMAS * sigma
        self.steps += error.shape[1]
        self.within += within.sum(axis=1)
        self.goal_within += int(within[self._of_the_goal].all(axis=0).sum())
        self.squared_error += np.vecdot(error, error)
