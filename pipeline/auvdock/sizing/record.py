"""What a bundle keeps of how its size was chosen."""

from collections.abc import Sequence
from typing import Self

from auvdock.assess.cost.figures import Cost, excesses
from auvdock.core.budget import Budget
from auvdock.core.controller import Controller
from auvdock.core.record import Record


class Trial(Record):
    """One size, measured. The figures are those of the first target, and the host's times are not kept."""

    size: str
    flash: int
    ram: int
    stack: int
    instructions: int | None  # at worst
    longest_step: float | None  # estimated
    broken: tuple[str, ...]  # on any target, each as "on TARGET it needs ..."

    @classmethod
    def of(cls, size: str, costs: Sequence[Cost], budget: Budget) -> Self:
        first = costs[0]
        return cls(
            size=size,
            flash=first.memory.flash,
            ram=first.memory.ram,
            stack=first.memory.stack,
            instructions=first.instructions.worst_case if first.instructions else None,
            longest_step=first.longest_step if first.estimate else None,
            broken=tuple(f"on {cost.target} it {excess}" for cost in costs for excess in excesses(cost, budget)),
        )

    @property
    def figures(self) -> str:
        memory = f"{self.flash:,} bytes of flash and {self.ram:,} of RAM"
        return memory + (f", and at worst {self.instructions:,} instructions" if self.instructions else "")


class Sizing(Record):
    target: str
    reason: str  # the size that was chosen and why, in a few sentences
    chosen: Trial  # as it was after training
    floor: Trial  # with no control law
    tried: tuple[Trial, ...]  # before training, the smallest first


def sizing_of(controller: Controller) -> Sizing | None:
    """None unless it was designed under a budget."""
    return Sizing.parse(controller.origin["sizing"]) if "sizing" in controller.origin else None
