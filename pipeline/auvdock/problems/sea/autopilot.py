"""A plain autopilot in which no design method has a say. It waits, escapes, and loiters after giving up."""

from dataclasses import dataclass
from typing import Self

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol, clip
from auvdock.core.plant import Named
from auvdock.core.record import Array
from auvdock.core.signal import names, ranges
from auvdock.core.task import Task

FULL_AHEAD, ESCAPE_PITCH, HARD_OVER = 2.0, 0.5, 1.0  # in half-ranges from hand-over, rad and rad
STEERING = {"lead": 0.8, "full_fin_at": 0.15}  # s and rad
_NUDGE, _NUDGED_FOR, _NEGLIGIBLE = 0.1, 1.0, 0.2  # of a half-range; s; of the greatest response


@dataclass(frozen=True)
class Autopilot:
    """Each array is the change of command from hand-over that does the most for one motion, whatever the actuators."""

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
            [fly(task.start, task.handover + sign * nudge, plant.nominal).full().ravel() for sign in (-1, 1)]
            for nudge in np.diag(_NUDGE * half)
        ]
        responses = dict(zip(names(plant.states), np.diff(ends, axis=1)[:, 0].T, strict=True))
        changes: list[Array] = []
        for state, motion in {"u": "speed", "theta": "pitch", "psi": "heading"}.items():
            response = responses[state]
            if changes:  # thrust may pitch or turn it too, but steering with that would cost the way that fins need
                response = response - changes[0] * (changes[0] @ response) / (changes[0] @ changes[0])
            if not (greatest := np.abs(response).max()) > 1e-9:
                raise BadInput(f"no command changes the vehicle's {motion}, and a mission needs that")
            changes.append(np.where(np.abs(response) < _NEGLIGIBLE * greatest, 0, response / greatest).round(2))
        return cls(task, *(change * half for change in changes))

    def command(self, obs: Named, ahead: Symbol, pitch: Symbol, turn: Symbol, k: Named = STEERING) -> Symbol:
        """Takes up this `pitch`, and turns by `turn` from the present heading."""
        up = clip((pitch + obs["theta_r"] - k["lead"] * obs["q"]) / k["full_fin_at"], -1, 1)
        starboard = clip((turn - k["lead"] * obs["r"]) / k["full_fin_at"], -1, 1)
        moved = ca.DM(self.ahead) * ahead + ca.DM(self.up) * up + ca.DM(self.starboard) * starboard
        return clip(self.task.handover + moved, *ranges(self.task.commands))

    def escape(self, obs: Named, side: Symbol) -> Symbol:
        return self.command(obs, *escape(side))


def escape(side: Symbol) -> list[Symbol]:
    """Full ahead, climbing, and turning to starboard for 1 or to port for -1: the shortest way off the axis."""
    return [FULL_AHEAD, ESCAPE_PITCH, HARD_OVER * side]
