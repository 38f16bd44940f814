"""How the vehicle handles, found by flying its model. The mission's distances follow from this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol, clip, column
from auvdock.core.plant import Named
from auvdock.core.record import Array
from auvdock.core.scenario import Scenario
from auvdock.core.signal import by_name, names, ranges
from auvdock.core.task import Task
from auvdock.problems.sea.settings import Funnel
from auvdock.simulation.draws import TRAINING_SEEDS
from auvdock.simulation.period import Period

_NUDGE, _NUDGED_FOR, _NEGLIGIBLE = 0.1, 1.0, 0.2  # of a half-range; s; of the greatest response
_TRIAL_SECONDS, _TRIALS = 20.0, 24
_LEAD, _FULL_FIN_AT = 0.8, 0.15  # s and rad, of the autopilot
FULL_AHEAD, ESCAPE_PITCH, HARD_OVER = 2.0, 0.5, 1.0  # in half-ranges from hand-over, rad and rad


@dataclass(frozen=True)
class Levers:
    """The changes of command from hand-over that do the most for one motion each, whatever the actuators are."""

    task: Task
    ahead: Array
    up: Array
    starboard: Array

    @classmethod
    def of(cls, task: Task) -> Self:
        low, high = ranges(task.commands)
        half, plant = (high - low) / 2, task.plant
        fly = plant.stepper().function.fold(round(_NUDGED_FOR / plant.step))
        ends = [
            [fly(task.start, task.handover + sign * nudge, plant.nominal).full().ravel() for sign in (1, -1)]
            for nudge in np.diag(_NUDGE * half)
        ]
        responses = dict(zip(names(plant.states), np.diff(ends, axis=1)[:, 0].T, strict=True))
        levers = []
        for state, motion in {"u": "speed", "theta": "pitch", "psi": "heading"}.items():
            if not (greatest := np.abs(responses[state]).max()) > 1e-9:
                raise BadInput(f"no command changes the vehicle's {motion}, and a mission needs that")
            shares = -responses[state] / greatest
            levers.append(np.where(np.abs(shares) < _NEGLIGIBLE, 0, shares).round(2) * half)
        return cls(task, *levers)

    def autopilot(self, obs: Named, ahead: Symbol, pitch: Symbol, turn: Symbol) -> Symbol:
        """The command that takes up this `pitch`, and turns by `turn` from the heading. No design method has a say."""
        up = clip((pitch + obs["theta_r"] - _LEAD * obs["q"]) / _FULL_FIN_AT, -1, 1)
        starboard = clip((turn - _LEAD * obs["r"]) / _FULL_FIN_AT, -1, 1)
        moved = ca.DM(self.ahead) * ahead + ca.DM(self.up) * up + ca.DM(self.starboard) * starboard
        return clip(self.task.handover + moved, *ranges(self.task.commands))


@dataclass(frozen=True)
class Handling:
    """Distances are those of the least agile of some vehicles of the hardest scenario, in its strongest current."""

    levers: Levers
    cruise: float  # the speed at hand-over
    flat_out: dict[str, float]  # at full speed, the states that are not zero at trim
    turn_radius: float
    escape_distance: float  # from the order until the nose would clear the structure, at `cruise`

    @classmethod
    def of(cls, task: Task, dock: Funnel) -> Self:
        levers, hardest = Levers.of(task), task.scenario(task.hardest)
        still = Scenario(scale=hardest.scale, delay=hardest.delay, lag=hardest.lag)
        fly = _Trials(task, still).fly
        current = _strongest_current(task, hardest)
        trim = dict(zip(names(task.plant.states), task.start, strict=True))

        states, _ = fly(lambda obs: levers.autopilot(obs, FULL_AHEAD, 0, obs["psi_r"]))
        flat_out = {name: round(np.median(states[name][-1]), 2) for name, at_trim in trim.items() if at_trim}
        _, truths = fly(lambda obs: levers.autopilot(obs, FULL_AHEAD, 0, HARD_OVER))
        speed = np.hypot(truths["x_dot"], truths["y_dot"])[-1] + current
        turn_radius = (speed / np.abs(truths["r"][-1])).max()

        _, truths = fly(lambda obs: levers.autopilot(obs, FULL_AHEAD, ESCAPE_PITCH, HARD_OVER))
        clear = np.hypot(truths["y_r"], truths["z_r"]) > dock.structure_radius + dock.radius
        if not clear.any(axis=0).all() or not np.isfinite(turn_radius):
            raise BadInput(f"the vehicle cannot climb or turn clear of the structure within {_TRIAL_SECONDS:g} s")
        periods = clear.argmax(axis=0)
        flown = truths["x_r"][0] - truths["x_r"][periods, np.arange(_TRIALS)] + current * periods * task.period
        return cls(levers, trim["u"], flat_out, round(turn_radius, 1), round(flown.max(), 1))


class _Trials:
    """A few runs on the truth, from trim, with nothing to end them."""

    def __init__(self, task: Task, scenario: Scenario) -> None:
        self._task = task = task.but(sensors={}, scenarios={"trial": scenario}, required={})
        self._period = period = Period(task, [scenario])
        self._state, self._conditions = period.start(scenario, TRAINING_SEEDS + np.arange(_TRIALS))
        cmd = ca.SX.sym("cmd", len(task.commands))
        self._step = ca.Function("step", [period.state, period.conditions, cmd], [period.step(cmd).state])

    def fly(self, law: Callable[[Named], Symbol]) -> tuple[dict[str, Array], dict[str, Array]]:
        """The states and the observations by name, each indexed by period and run."""
        task, period = self._task, self._period
        truth = period.observe(period.symbols)["truth"]
        inputs = [period.state, period.conditions]
        decide = ca.Function("decide", inputs, [column(law(by_name(task.observations, truth))), truth])
        state, states, truths = self._state, [], []
        for _ in range(int(task.periods_in(_TRIAL_SECONDS))):
            cmd, seen = decide(state, self._conditions)
            states.append(np.array(state))
            truths.append(seen.full())
            state = self._step(state, self._conditions, cmd)
        signals = (task.plant.states, states), (task.observations, truths)
        flown, observed = (dict(zip(names(of), np.swapaxes(rows, 0, 1), strict=False)) for of, rows in signals)
        return flown, observed


def _strongest_current(task: Task, scenario: Scenario) -> float:
    states = names(task.plant.states)
    return sum(polar.length[1] for polar in scenario.polar.values() if polar.of[0] not in states)
