"""The result of `cost`. Sizes are in bytes and times in seconds."""

from auvdock.core.budget import Budget
from auvdock.core.record import Record
from auvdock.core.rounding import significant


class Memory(Record):
    code: int
    constants: int
    flash: int  # code and constants
    stack: int  # the deepest of reset, step and self-test
    ram: int  # the stack, the controller's state, one observation and one command


class Times(Record):
    """Of one step, measured on the host."""

    median: float
    p99: float
    worst: float
    reference: float  # the median of the Python reference


class Instructions(Record):
    """Executed in one step, counted on an emulated processor."""

    mean: float
    worst_seen: int
    worst_case: int  # the longest path through the compiled code


class Estimate(Record):
    """No emulator here keeps time, so these follow from the instructions by `method`."""

    clock: float  # Hz
    wait_states: int = 0  # cycles for each line that is read from flash
    mean_cycles: float
    worst_cycles: int
    mean_time: float
    worst_time: float
    method: str


class Part(Record):
    """A layer, a stage, or the guards around them."""

    name: str
    mean: float  # instructions
    worst_case: int  # instructions on the longest path
    worst_cycles: int  # estimated
    constants: int


class Cost(Record):
    """The host has `times`. An emulated target has `instructions`, `estimate` and `parts`."""

    controller: str
    target: str
    inputs: str  # what the controller was given
    memory: Memory
    times: Times | None = None
    instructions: Instructions | None = None
    estimate: Estimate | None = None
    parts: tuple[Part, ...] = ()
    longest_step: float  # what a deadline is held against: the worst time on the host, else the estimated worst case
    share_of_period: float | None  # of the longest step; None without a task
    notes: tuple[str, ...] = ()
    broken: list[str] = []  # one line for each limit of the budget that is exceeded


def duration(seconds: float) -> str:
    """Three figures, in the unit that suits them."""
    seconds = significant(seconds, 3)
    scale, unit = next(
        (pair for pair in ((1.0, "s"), (1e-3, "ms"), (1e-6, "us")) if seconds >= pair[0]),
        (1e-9, "ns"),
    )
    return f"{seconds / scale:g} {unit}"


def excesses(cost: Cost, budget: Budget) -> list[str]:
    """For each limit that is broken, a sentence with no subject."""
    sizes = {
        "flash": (cost.memory.flash, budget.flash),
        "RAM": (cost.memory.ram, budget.ram),
        "stack": (cost.memory.stack, budget.stack),
    }
    broken = [
        f"needs {used:,} bytes of {what}, and the budget is {most:,}"
        for what, (used, most) in sizes.items()
        if most is not None and used > most
    ]
    if budget.instructions and cost.instructions and (worst := cost.instructions.worst_case) > budget.instructions:
        broken.append(f"takes up to {worst:,} instructions a step, and the budget is {budget.instructions:,}")
    if budget.deadline is not None and cost.longest_step > budget.deadline:
        basis = "measured"
        if estimate := cost.estimate:
            basis = f"estimated at {estimate.clock / 1e6:g} MHz with {estimate.wait_states} wait states"
        longest, deadline = duration(cost.longest_step), duration(budget.deadline)
        broken.append(f"takes up to {longest} a step ({basis}), and the deadline is {deadline}")
    return broken
