"""The leg that a law is designed for: from where the vehicle joins the axis, on a good estimate, into the mouth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import casadi as ca

from auvdock.core.formula import Symbol
from auvdock.core.goal import Limit
from auvdock.core.problem import Problem
from auvdock.core.scenario import Scenario, either_way
from auvdock.core.signal import Signal, names
from auvdock.core.task import Task
from auvdock.design.learning.curriculum import Practice
from auvdock.design.learning.model import Step
from auvdock.design.learning.objectives import Costs
from auvdock.design.pid.loops import PidLoops
from auvdock.problems.sea.loops import over_the_ground
from auvdock.problems.sea.pattern import Pattern, braking_curve
from auvdock.problems.sea.task import mouth, observer
from auvdock.problems.sea.trials import without_the_start

# The law is asked for more than the dock is, which leaves room for the filter's error and the compass's.
_OF_THE_MOUTH, _OF_THE_ANGLE, _OF_THE_SPEEDS = 0.45, 0.88, (0.5, 0.98)
_NOISE = {"m": 0.03, "rad": 0.005, "m/s": 0.02, "rad/s": 0.005}
_OFF_AXIS = 0.15  # A learner that left its turns late would be waved off, and would not home.
_BEYOND = 1.35  # of the virtual dock's distance: runs that start there have settled by then, as in homing
_BELOW_THE_CURVE = 0.045  # of the final speed, since the governor keeps something in hand


@dataclass(frozen=True)
class _ApproachCosts(Costs):
    """A learner keeps to the governor's speeds itself, or it would steer for a speed that it is not given."""

    curve: tuple[float, float, float] = (math.inf, 0, 0)  # the final speed, the distance from which, and the braking
    speeding: float = 40  # a second, times the square of the excess over the final speed

    def running(self, task: Task, step: Step) -> Symbol:
        final, slow_from, braking = self.curve
        excess = step.after["x_dot"] - braking_curve(final, step.after["x_r"] - slow_from, braking)
        return (
            super().running(task, step)
            + self.speeding * step.duration * ca.fmax(excess / final + _BELOW_THE_CURVE, 0) ** 2
        )


def leg(task: Task, docking: Problem, pattern: Pattern) -> Problem:
    """`docking` is the same vehicle's `auv3d`, whose observations and PID loops these are."""
    dock, observations = pattern.dock, leg_observations(docking.task, pattern)
    slowest, fastest = (
        dock.entry_speed[0] + share * (dock.entry_speed[1] - dock.entry_speed[0]) for share in _OF_THE_SPEEDS
    )
    joining, late = _scenarios(task, pattern, observations)
    approach = Task.define(
        task.name,
        task.plant,
        period=task.period,
        timeout=10.0 * math.ceil(0.12 * pattern.virtual_distance / fastest),
        observations=observations,
        observe=observer(task.plant, dock, names(observations)),
        goal=mouth(dock.radius, _OF_THE_MOUTH),
        bounds=("x_r", "y_r", "z_r", "theta_r", "psi_r"),
        soft=[
            Limit(name="speed", observations=("x_dot",), least=slowest, most=fastest),
            Limit(name="angle", observations=("theta_r", "psi_r"), most=_OF_THE_ANGLE * dock.entry_angle),
        ],
        scenarios={"late": late, task.hardest: joining},
        **{field: getattr(task, field) for field in ("start", "handover", "safe", "stresses")},
    )
    changes = docking.hints_of(Practice)[0].changes
    loops = [over_the_ground(hint, pattern) for hint in docking.hints_of(PidLoops)]
    curve = pattern.final_speed, pattern.slow_from, pattern.handling.braking
    costs = _ApproachCosts(off_axis=_OFF_AXIS, curve=curve)
    practice = Practice(Scenario(start=late.start), changes, trends=False)
    return Problem(approach, docking.kinds, (practice, costs, *loops))


def leg_observations(docking: Task, pattern: Pattern) -> list[Signal]:
    reach = {"y_r": 2 * pattern.widest_start, "z_r": 2 * pattern.height}
    known = {signal.name: signal for signal in docking.observations}
    known |= {name: known[name].but(low=-most, high=most) for name, most in reach.items()}
    known["x_r"] = known["x_r"].but(high=_BEYOND * pattern.virtual_distance + 2)
    known["y_dot"] = known["y_dot"].but(low=known["x_dot"].low, high=known["x_dot"].high)
    return list(known.values())


def _scenarios(task: Task, pattern: Pattern, observations: Sequence[Signal]) -> tuple[Scenario, Scenario]:
    """From the join at any speed; and from the last metres, as if a new fix had just moved the dock."""
    handling, states = pattern.handling, names(task.plant.states)
    cruising, nose = dict(zip(states, task.start, strict=True)), pattern.dock.nose

    def speeds(slowest: float, fastest: float) -> dict[str, tuple[float, float]]:
        """From 0 at cruise to 1 at full speed."""
        gains = {name: handling.flat_out[name] - cruising[name] for name in handling.flat_out}
        ends = {name: [cruising[name] + share * gains[name] for share in (slowest, fastest)] for name in gains}
        return {name: (min(span), max(span)) for name, span in ends.items()}

    turning = handling.flat_out["u"] / handling.turn_radius
    start = {
        "x": (-_BEYOND * pattern.virtual_distance - nose, -pattern.join_distance - nose),
        "y": either_way(0.7 * pattern.widest_start),
        "z": (-1.4 * pattern.height, 0.4 * pattern.height),
        "theta": either_way(0.35),
        "psi": either_way(pattern.steepest_start),
        "r": either_way(turning),
    }
    joining = without_the_start(task).but(
        start=start | speeds(0, 1),
        noise={signal.name: 1.0 if signal.name == "n" else _NOISE[signal.unit] for signal in observations},
    )
    near = {"x": (-1.7 * handling.escape_distance, -1.1 * handling.escape_distance), "theta": either_way(0.05)}
    near |= {"psi": either_way(0.1), **dict.fromkeys("yz", either_way(pattern.dock.radius))}
    return joining, joining.but(start=near | speeds(-0.2, 0.05))
