import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

import typer

from auvdock.cli.heartbeat import heartbeat
from auvdock.cli.options import AsJson, BundleFolder, RunOn
from auvdock.cli.output import print_table
from auvdock.core.errors import BadInput, CheckFailed

if TYPE_CHECKING:
    from auvdock.assess.cost import Cost

_BYTES = {"": 1, "B": 1, "K": 1 << 10, "KB": 1 << 10, "KiB": 1 << 10, "M": 1 << 20, "MB": 1 << 20, "MiB": 1 << 20}
_SECONDS = {"": 1, "s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_HERTZ = {"": 1, "Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9}


@heartbeat("measuring")
def command(
    bundle: BundleFolder,
    target: RunOn = "host",
    flash: Annotated[str | None, typer.Option(metavar="SIZE", help="Budget, in bytes or as 48KB.")] = None,
    ram: Annotated[str | None, typer.Option(metavar="SIZE", help="Budget, the stack included.")] = None,
    stack: Annotated[str | None, typer.Option(metavar="SIZE", help="Budget.")] = None,
    deadline: Annotated[
        str | None, typer.Option(metavar="TIME", help="Budget for the longest step, in seconds or as 500us.")
    ] = None,
    instructions: Annotated[
        int | None, typer.Option(metavar="N", help="Budget for the longest step on an emulated processor.")
    ] = None,
    clock: Annotated[
        str | None, typer.Option(metavar="RATE", help="The emulated processor's clock, in Hz or as 168MHz.")
    ] = None,
    wait_states: Annotated[
        int | None, typer.Option(metavar="N", help="Of a Cortex-M's flash. By default, an STM32F4's at that clock.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure the time and memory that a bundle's C takes. Exits 1 if a budget is broken."""
    from auvdock.assess.cost import cost
    from auvdock.core.budget import Budget

    if clock and target == "host":
        raise BadInput("--clock is for an emulated processor, and the host is timed; add --target")
    if wait_states is not None and target in ("host", "aarch64"):
        raise BadInput(f"--wait-states is for the flash of a Cortex-M, and {target} runs from RAM; change --target")
    sizes = {"flash": flash, "ram": ram, "stack": stack}
    limits: dict[str, float] = {
        name: int(_amount(name, text, _BYTES)) for name, text in sizes.items() if text is not None
    }
    for name, text, units in (("deadline", deadline, _SECONDS), ("clock", clock, _HERTZ)):
        if text is not None:
            limits[name] = _amount(name, text, units)
    result = cost(bundle, target, Budget.parse(limits | {"instructions": instructions, "wait_states": wait_states}))
    if as_json:
        print(result.model_dump_json(indent=1))
    else:
        _show(result)
    if result.broken:
        raise CheckFailed("; ".join(result.broken))


def _amount(option: str, text: str, units: Mapping[str, float]) -> float:
    factors = {unit.casefold(): factor for unit, factor in units.items()}
    match = re.fullmatch(r"\s*((?:\d{1,18}\.?\d*|\.\d+)(?:e[-+]?\d\d?)?)\s*(\w*)\s*", text.casefold())
    if not match or match[2] not in factors:
        raise BadInput(
            f"--{option} needs a number, alone or with one of {', '.join(filter(None, units))}: not {text!r}"
        )
    return float(match[1]) * factors[match[2]]


def _show(result: "Cost") -> None:
    from auvdock.assess.cost.figures import duration

    print(f"{result.controller} on {result.target}: {result.inputs}\n")
    if times := result.times:
        row = [*map(duration, (times.median, times.p99, times.worst, times.reference))]
        print_table(["time a step", "median", "99th percentile", "worst", "Python reference"], [["measured", *row]])
    if (count := result.instructions) and (estimate := result.estimate):
        at_clock = f"time at {estimate.clock / 1e6:g} MHz (estimate)"
        rows = [
            ["instructions", f"{count.mean:,.0f}", f"{count.worst_seen:,}", f"{count.worst_case:,}"],
            ["cycles (estimate)", f"{estimate.mean_cycles:,.0f}", "", f"{estimate.worst_cycles:,}"],
            [at_clock, duration(estimate.mean_time), "", duration(estimate.worst_time)],
        ]
        print_table(["a step", "mean", "worst seen", "worst case"], rows)
        print()
        print_table(
            ["part", "mean instructions", "worst case", "its cycles (estimate)", "constant bytes"],
            (
                [p.name, f"{p.mean:,.0f}", f"{p.worst_case:,}", f"{p.worst_cycles:,}", f"{p.constants:,}"]
                for p in result.parts
            ),
        )
    print()
    memory = result.memory
    sizes = (memory.code, memory.constants, memory.flash, memory.stack, memory.ram)
    print_table(["memory", "code", "constants", "flash", "stack", "RAM"], [["bytes", *(f"{size:,}" for size in sizes)]])
    print()
    if result.share_of_period is not None:
        estimated = "an estimated " if result.estimate else ""
        print(f"The longest step takes {estimated}{_percent(result.share_of_period)} of the period.")
    if result.estimate:
        print(f"The estimates assume {result.estimate.method}.")
    for note in result.notes:
        print(f"Note: {note}.")


def _percent(share: float) -> str:
    from auvdock.core.rounding import significant  # it loads NumPy, which --help does without

    return f"{significant(100 * share, 2):,.8f}".rstrip("0").rstrip(".") + "%"
