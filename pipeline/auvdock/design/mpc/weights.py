"""The weights of the cost and of the solver, and how far firmware may move them."""

from typing import Annotated, Any

from pydantic import Field, FiniteFloat

from auvdock.core.record import Record
from auvdock.core.scenario import NonNegative
from auvdock.core.tunable import Tunable

Share = Annotated[float, Field(ge=0, lt=1)]
_REACH = 10  # times its designed value, or its default if that is more
_SHARES = {"pace": (0.3, 0.99), "caution": (0, 0.9)}


def _tunable(default: float, meaning: str, **limits: Any) -> Any:
    return Field(default=default, description=meaning, **limits)


class Weights(Record):
    """Most multiply a residual of order one."""

    time: NonNegative = _tunable(37, "the cost of a plan that takes the whole horizon")
    # At the end of the plan, on errors in half-widths of the goal, or as shares of a limit on contact.
    along: NonNegative = _tunable(8.7, "on the final error along the approach")
    across: NonNegative = _tunable(2.5, "on the final error across the approach")
    drift: NonNegative = _tunable(2.7, "on the final drift across the approach, in the time of the shortest plan")
    closing: NonNegative = _tunable(4.2, "on the error in the final velocity into the goal")
    contact: NonNegative = _tunable(1, "on whatever else a limit on contact holds")
    hardness: NonNegative = _tunable(15, "on coming near a limit on contact, and beyond it")
    # On the way, as means over the horizon.
    offset: NonNegative = _tunable(1.8, "on the offset from the approach's axis")
    motion: NonNegative = _tunable(5.4, "on observations that are not in the goal, in half-ranges")
    effort: NonNegative = _tunable(0.67, "on commands, in half-ranges from the safe command")
    bounds: NonNegative = _tunable(40, "on coming near the task's bounds")
    limits: NonNegative = _tunable(600, "on coming near the project's soft limits, and beyond them")
    # What the plan aims for.
    pace: Share = _tunable(0.85, "the speed at contact, from the least allowed at 0 to the most at 1", gt=0)
    creep: NonNegative = _tunable(0.23, "the time at that speed before contact, as a share of the shortest plan")
    caution: Share = _tunable(0.15, "the share of the way left by which a plan of the whole horizon stops short")
    lead: NonNegative = _tunable(0.9, "the time for which drift is allowed for, as a share of the shortest plan")
    miss: NonNegative = _tunable(0.3, "how soon a plan that misses its aim ceases to count time")
    # Of the solver, and constants of the C. Damping shortens its steps.
    barrier: FiniteFloat = Field(default=0.1, gt=0)  # keeps commands off their limits
    state_damping: NonNegative = 3
    pull_damping: NonNegative = 0.4  # more, for the states that turn the way to the goal
    command_damping: NonNegative = 13
    duration_damping: NonNegative = 24


def tunable_weights(weights: Weights) -> dict[str, float | Tunable]:
    found: dict[str, float | Tunable] = {}
    for name, value in weights:
        field = Weights.model_fields[name]
        least = value / _REACH if name == "along" else 0  # without it, nothing draws a plan to the goal
        low, high = _SHARES.get(name, (least, _REACH * max(value, field.default)))
        found[name] = Tunable.between(value, low, high, "", field.description) if field.description else value
    return found
