"""What a step of a bundle's C costs: timed on the host, counted on an emulated processor, and held to a budget."""

from auvdock.assess.cost.figures import Cost, excesses
from auvdock.bundle import Bundle, Folder, load
from auvdock.core.budget import Budget
from auvdock.core.errors import BadInput
from auvdock.targets.emulated import missing_tools

__all__ = ["Cost", "cost"]


def cost(bundle: Folder | Bundle, target: str = "host", budget: Budget | None = None) -> Cost:
    """Compile the C that is in the bundle and measure it on `target`. `.broken` lists the limits that it exceeds."""
    if missing := missing_tools(target):
        raise BadInput(missing)
    bundle, budget = load(bundle), budget or Budget()
    if target == "host":
        if budget.instructions:
            raise BadInput("instructions are counted on an emulated processor, and the host is timed; choose a target")
        from auvdock.assess.cost.timed import time_on_host

        measured = time_on_host(bundle)
    else:
        from auvdock.assess.cost.counted import count_on_target  # its libraries are slow to import

        measured = count_on_target(bundle, target, budget)
    return measured.but(broken=[f"{measured.controller} on {target} {at}" for at in excesses(measured, budget)])
