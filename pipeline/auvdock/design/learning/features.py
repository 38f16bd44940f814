"""What a network sees, and what its outputs mean. The same formulas run in training and in the C."""

import itertools
from collections.abc import Sequence

import casadi as ca
import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.formula import Formula, Symbol
from auvdock.core.problem import Problem
from auvdock.core.record import Array
from auvdock.core.signal import names, ranges
from auvdock.core.stages import Network, Stage
from auvdock.core.task import Task
from auvdock.design.learning.curriculum import Practice
from auvdock.networks.export import perceptron_model

_MEAN_MEMORY = 0.7  # the share of the running mean that a period keeps


def tuned_features(task: Task, trends: bool = True) -> Formula:
    """Each observation at the scale of its range and of the goal, and its trend; then the last command.

    The memory is a running mean of the observations. From the trends a network can filter noise, and tell how hard
    the vehicle accelerates, which reveals a current or a late command.
    """
    obs, last, memory = _symbols(task, (1 + len(task.observations)) * trends)
    low, high = ranges(task.observations)
    centre, fine = np.array([_focus(task, name) for name in names(task.observations)]).T
    features, following = [(obs - centre) * (2 / (high - low)), _squash((obs - centre) * (1 / fine))], []
    if trends:
        started, mean = memory[0], memory[1:]
        trend = started * (obs - mean)
        features.append(_squash(trend * (0.5 / fine)))
        following = [1, obs - _MEAN_MEMORY * trend]
    features.append(to_unit(last, *ranges(task.commands)))
    return Formula.trace({"obs": obs, "last": last, "memory": memory}, {"features": features, "next": following})


def features_for(problem: Problem) -> Formula:
    return tuned_features(problem.task, all(practice.trends for practice in problem.hints_of(Practice)))


def plain_features(task: Task, spans: Sequence[tuple[float, float]], with_last: bool) -> Formula:
    """The observations scaled from `spans` to -1 to 1, and perhaps the last command. There is no memory."""
    obs, last, memory = _symbols(task, 0)
    features = [to_unit(obs, *np.array(spans).T), *([to_unit(last, *ranges(task.commands))] if with_last else [])]
    return Formula.trace({"obs": obs, "last": last, "memory": memory}, {"features": features, "next": []})


def controller_of(
    task: Task,
    kind: str,
    features: Formula,
    layers: list[tuple[Array, Array]],
    decision: dict[str, Stage],
    origin: object,
) -> Controller:
    """The features, then the network, whose `outputs` the stages of `decision` turn into the command."""
    memory = ["started", *(f"mean {name}" for name in names(task.observations))] if features.outputs["next"] else []
    if not memory:
        features = features.but(outputs={"features": features.outputs["features"]})
    network = Network(source="features", target="outputs", size=len(layers[-1][1]), data=perceptron_model(layers))
    stages = {"features": features, "network": network, **decision}
    return Controller.for_task(task, kind, stages, memory=memory, origin=origin)


def to_unit(value: Symbol, low: Array | float, high: Array | float) -> Symbol:
    return (value - (low + high) / 2) * (2 / (high - low))


def from_unit(value: Symbol, low: Array, high: Array) -> Symbol:
    return (low + high) / 2 + (high - low) / 2 * value


def every_combination(levels: Sequence[Sequence[float]]) -> Array:
    """One row an action, with the first command varying fastest."""
    return np.array(list(itertools.product(*reversed(levels))), float)[:, ::-1].copy()


def _squash(value: Symbol) -> Symbol:
    """Like tanh, at a fraction of its cost on a microcontroller."""
    return value / (0.5 + 0.5 * ca.fabs(value))


def _focus(task: Task, name: str) -> tuple[float, float]:
    """The value that an observation should end at, and the distance from it within which detail matters."""
    signal = task.observations[names(task.observations).index(name)]
    half_range = (signal.high - signal.low) / 2
    if name in task.goal.spans:
        low, high = task.goal.spans[name]
        return (low + high) / 2, min(3 * (high - low) / 2, half_range / 4)
    limits = [limit for limit in task.soft if name in limit.observations]
    if windows := [(limit.least, limit.most) for limit in limits if limit.least is not None]:
        return sum(windows[0]) / 2, windows[0][1] - windows[0][0]
    fine = min(*(3 * limit.most for limit in limits), half_range / 4) if limits else half_range / 8
    return min(max(0.0, signal.low), signal.high), fine


def _symbols(task: Task, memory: int) -> tuple[Symbol, Symbol, Symbol]:
    sizes = {"obs": len(task.observations), "last": len(task.commands), "memory": memory}
    obs, last, kept = (ca.SX.sym(name, size) for name, size in sizes.items())
    return obs, last, kept
