"""Single steps, each from a memory that the C itself had.

A filter carries its rounding for a whole mission, and one reading that falls on the other side of a gate parts two
runs for good. So the reference starts every step from the C's memory, and must also arrive at the C's next memory.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.record import Array
from auvdock.core.signal import names
from auvdock.targets.ports import Ported


@dataclass(frozen=True)
class StepAnswers:
    """One row a step."""

    cmd: Array
    status: Array
    kept: Array  # the memory afterwards, and then what each port gives

    def same_bits(self, other: Self) -> Array:
        """Any NaN is as good as another, since processors differ in the one that they make."""
        ours, theirs = (np.hstack([at.cmd, at.kept]).astype(np.float32) for at in (self, other))
        same = (ours.view("u4") == theirs.view("u4")) | (np.isnan(ours) & np.isnan(theirs))
        return np.asarray(same.all(axis=1) & (self.status == other.status))


@dataclass(frozen=True)
class Steps:
    """One row a step."""

    name: str
    memory: Array  # the words of the C's struct
    orders: Array  # whether each of the controller's orders is given first
    obs: Array
    sound: bool = True  # if not, the memory holds a NaN, and only the command and the status are compared

    def __len__(self) -> int:
        return len(self.obs)

    def part(self, rows: Array | slice) -> Self:
        return replace(self, memory=self.memory[rows], orders=self.orders[rows], obs=self.obs[rows])

    @classmethod
    def joined(cls, name: str, parts: list[Self]) -> Self:
        memory, orders, obs = map(np.vstack, zip(*((at.memory, at.orders, at.obs) for at in parts), strict=True))
        return cls(name, memory, orders, obs)

    def compared(self, answers: StepAnswers) -> Array:
        return np.hstack([answers.cmd, answers.kept] if self.sound else [answers.cmd]).astype(float)

    def answers_of(self, pilot: Ported) -> StepAnswers:
        pilot.resume(self.memory)
        for order, given in zip(pilot.orders, self.orders.T, strict=True):
            pilot.order(order, np.flatnonzero(given))
        cmd, status = pilot.step(self.obs)
        return StepAnswers(cmd, status, np.column_stack([pilot.memory(), *map(pilot.read, pilot.readable)]))


def memory_labels(controller: Controller) -> list[str]:
    """What each word of the C's struct is."""
    labels = [f"last {name}" for name in names(controller.commands)]
    for path, state in controller.state.items():
        labels += [f"{'.'.join(path[-2:])}[{signal.name}]" for signal in state.signals]
    return labels + [f"the parameter {name}" for name in controller.tunables]


def kept_labels(controller: Controller) -> list[str]:
    """What each column of `StepAnswers.kept` is."""
    labels = memory_labels(controller)
    for name, port in controller.ports.items():
        labels += [f"the {name} of {signal.name}" for signal in port.signals] + [f"the {name}"] * bool(port.choices)
    return labels


def choice_words(controller: Controller) -> list[int]:
    """The words of the C's struct that its choices are read from."""
    states = list(controller.state.values())
    firsts = np.cumsum([len(controller.commands), *(state.size for state in states)]).tolist()
    return [first for first, state in zip(firsts, states, strict=False) if state.port and state.port.choices]
