"""PID loops as a formula with memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import casadi as ca

from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula, Symbol, clip, column
from auvdock.core.signal import Signal, by_name, names
from auvdock.core.task import Task
from auvdock.design.allocation import Direct
from auvdock.design.pid.loops import PidLoops
from auvdock.design.pid.ranges import loop_gains
from auvdock.simulation.actuators import reach

FADE = 0.7  # what is left of the hand-over's offset after each period


@dataclass(frozen=True)
class Law:
    """Each loop keeps two numbers: its integral, and how far from the task's trim its actuator was at hand-over.

    That offset fades. Left in the integral, a passing deflection would bias a slow loop all the way to the dock.
    """

    inputs: dict[str, Symbol]  # obs, last, memory and parameters
    outputs: dict[str, Symbol]  # cmd and next
    terms: dict[str, Symbol]
    memory: tuple[str, ...]
    reset: Formula
    described: tuple[Signal, ...]  # the gains that its loops may have


def lower(task: Task, hint: PidLoops, gain_names: Sequence[str]) -> Law:
    """The gains are the vector `parameters`, in this order."""
    allocation, last = hint.allocation or Direct(task.commands), ca.SX.sym("last", len(task.commands))
    driven = allocation.efforts
    previous, trimmed = allocation.of(last), allocation.of(task.handover)
    count, parameters = len(driven), ca.SX.sym("parameters", len(gain_names))
    gains = dict(zip(gain_names, ca.vertsplit(parameters), strict=True))
    obs, memory = ca.SX.sym("obs", len(task.observations)), ca.SX.sym("memory", 2 * count)
    loops = hint.loops(by_name(task.observations, obs), gains)
    if len(loops) != count:
        raise BadInput(f"there are {len(loops)} PID loops, but each of {', '.join(names(driven))} needs one")

    commands, following, initial = [], [], []
    terms: dict[str, Symbol] = {}
    for at, (loop, actuator) in enumerate(zip(loops, driven, strict=True)):
        kp, ki, kd = (gains.get(f"{gain}_{loop.name}", 0.0) for gain in ("kp", "ki", "kd"))
        integral, offset = memory[2 * at], memory[2 * at + 1]
        proportional, derivative, growth = kp * loop.error, kd * loop.rate, ki * task.period * loop.error
        correction = proportional + integral + derivative
        command = loop.trim + offset + correction if loop.sign > 0 else loop.trim + offset - correction

        low, high = reach(actuator, previous[at], task.period)
        rising, falling = (growth > 0, growth < 0) if loop.sign > 0 else (growth < 0, growth > 0)
        winding_up = ca.logic_or(ca.logic_and(rising, command > high), ca.logic_and(falling, command < low))
        span = actuator.high - actuator.low
        grown = clip(integral + growth, -span, span)
        commands.append(command)
        following += [ca.if_else(winding_up, integral, grown), _faded(offset, span)]
        initial += [0, previous[at] - trimmed[at]]
        steps = {"error": loop.error, "rate": loop.rate, "trim": loop.trim, "proportional": proportional}
        steps |= {"derivative": derivative, "correction": correction, "command": command}
        steps |= {"growth": growth, "grown": grown, "winding_up": winding_up}
        terms |= {**loop.terms, **{f"{loop.name}_{step}": value for step, value in steps.items()}}

    return Law(
        inputs={"obs": obs, "last": last, "memory": memory, "parameters": parameters},
        outputs={"cmd": allocation.commands(column(commands)), "next": column(following)},
        terms=terms,
        memory=tuple(f"{loop.name} {kept}" for loop in loops for kept in ("integral", "hand-over")),
        reset=Formula.trace({"last": last}, {"memory": initial}),
        described=tuple(gain for pair in zip(loops, driven, strict=True) for gain in loop_gains(*pair)),
    )


def _faded(offset: Symbol, span: float) -> Symbol:
    """Ends at zero, not among the subnormal numbers, on which some processors are slow."""
    return ca.if_else(ca.fabs(offset) > 1e-9 * span, FADE * offset, 0)
