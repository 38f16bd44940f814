"""Cost on an emulated processor: instructions counted in flight, and bounded from the linked image."""

import logging
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

import numpy as np

from auvdock.assess.cost.cycles import TIMINGS
from auvdock.assess.cost.figures import Cost, Estimate, Instructions, Memory, Part
from auvdock.assess.cost.flow import Flow, deepest_stack, flows_of
from auvdock.assess.cost.inputs import handover, ordinary_runs, rare_runs
from auvdock.assess.cost.paths import Paths
from auvdock.bundle import Bundle
from auvdock.core.controller import Controller
from auvdock.core.record import Array
from auvdock.targets.emulated import EmulatedPilot
from auvdock.targets.emulated.image import Image
from auvdock.targets.emulated.tracer import Tracer

log = logging.getLogger(__name__)
_GUARDS = "guards"
# The elementary functions loop a fixed number of times, but only for some arguments. Which loops of a copying routine
# run is settled by the sizes in each call.
IDLE_TURNS = {"math_fmod": 32, "math_reduce": 3, "math_sqrt": 3, "memcpy": 0, "memmove": 0, "memset": 0}
_BLOCKS_TO_TRACE, _FEWEST_STEPS = 250_000, 4  # tracing takes a few microseconds a block


def count_on_target(bundle: Bundle, target: str, clock: float | None) -> Cost:
    controller, timing = bundle.controller, TIMINGS[target]
    log.info("counting the instructions of %s on %s", controller.name, target)
    pilot = EmulatedPilot(controller, bundle.sources(), target)
    pilot.close()
    tracer = Tracer(pilot.firmware)
    image = tracer.image
    flows = flows_of(image, [f"{controller.name}_{function}" for function in ("step", "reset", "selftest")])
    paths, addresses = Paths(flows[0]), cache(tracer.addresses)

    def visits(runs: Iterable[Array]) -> Iterator[Array]:
        """How often each step goes through each block."""
        for run in runs:
            tracer.reset(handover(controller))
            for obs in run:
                yield paths.follow(chain.from_iterable(map(addresses, tracer.step(obs))))

    runs, origin = ordinary_runs(bundle)
    ordinary = _affordable(visits(runs))
    rare = rare_runs(controller)
    seen = np.array([*ordinary, *visits(rare)])
    if _make_every_unit_fire(tracer):
        list(visits([runs[0][:2], rare[0][:2]]))  # `paths` learns from them, though no real input gave these counts
    notes = _bound_loops(image, flows[0], paths, controller)

    names, instructions, cycles = _costs_by_part(image, flows[0], target)
    typical, clock = ordinary.mean(axis=0), clock or timing.clock
    mean, worst, worst_cycles = typical @ instructions, paths.longest(instructions), paths.longest(cycles)
    mean_cycles, longest_step = (typical @ cycles).sum(), worst_cycles.sum() / clock
    sizes, stack = image.sizes, max(deepest_stack(image, flow) for flow in flows)
    constants = _constants_by_part(image, names)
    return Cost(
        controller=controller.name,
        target=target,
        inputs=f"{len(ordinary):,} steps {origin}",
        memory=Memory(
            code=sizes.code,
            constants=sizes.constants,
            flash=sizes.code + sizes.constants,
            stack=stack,
            ram=sizes.variables + stack,
        ),
        instructions=Instructions(
            mean=mean.sum(), worst_seen=(seen @ instructions).sum(1).max(), worst_case=worst.sum()
        ),
        estimate=Estimate(
            clock=clock,
            mean_cycles=mean_cycles,
            worst_cycles=worst_cycles.sum(),
            mean_time=mean_cycles / clock,
            worst_time=longest_step,
            method=timing.method,
        ),
        parts=tuple(
            Part(name=name, mean=mean[at], worst_case=worst[at], worst_cycles=worst_cycles[at], constants=constants[at])
            for at, name in enumerate(names)
        ),
        longest_step=longest_step,
        share_of_period=longest_step / controller.task.period if controller.task else None,
        notes=(*notes, *([] if pilot.selftest() else ["the C fails its self-test on this target"])),
    )


def _affordable(visits: Iterator[Array]) -> Array:
    """The first steps, as many as can be traced in a second or two."""
    kept, blocks = [], 0
    for step in visits:
        kept.append(step)
        blocks += step.sum()
        if blocks > _BLOCKS_TO_TRACE and len(kept) >= _FEWEST_STEPS:
            break
    return np.array(kept)


def _make_every_unit_fire(tracer: Tracer) -> bool:
    """A layer skips the inputs that a ReLU has made zero. With these weights in the emulator there are none."""
    arrays = {name: span for name, span in tracer.image.symbols.items() if re.search(r"_layer\d+_(weight|bias)", name)}
    for name, span in arrays.items():
        tracer.write(span.start, np.full(len(span) // 4, 1.0 if "_bias" in name else 1e-30))
    return bool(arrays)


def _part_of(functions: list[str]) -> str:
    """The layer, or else the stage, that a chain of calls belongs to."""
    stages = [function.split(".")[0].removeprefix("stage_") for function in functions if function.startswith("stage_")]
    layers = [match[0] for stage in stages if (match := re.match(r"\w+_layer\d+", stage))]
    return next(iter(layers + stages), _GUARDS)


def _costs_by_part(image: Image, flow: Flow, target: str) -> tuple[list[str], Array, Array]:
    """The parts' names, then each block's instructions and cycles: one row a block and one column a part."""
    columns, entries = {_GUARDS: 0}, []
    for row, block in enumerate(flow.blocks):
        callers = [function for call in block.callers for function in image.functions[call.address]]
        for instruction in block.instructions:
            column = columns.setdefault(_part_of(callers + image.functions[instruction.address]), len(columns))
            entries.append((row, column, TIMINGS[target].cycles(instruction)))
    rows, parts, each = np.array(entries).T
    instructions, cycles = np.zeros((2, len(flow.blocks), len(columns)), int)
    np.add.at(instructions, (rows, parts), 1)
    np.add.at(cycles, (rows, parts), each)
    return list(columns), instructions, cycles


def _constants_by_part(image: Image, names: list[str]) -> list[int]:
    """An array belongs to the part with the longest name that it starts with. The rest count as the guards'."""
    owned = dict.fromkeys(names, 0)
    for symbol, span in image.symbols.items():
        owners = [name for name in names if symbol.startswith(f"stage_{name}_")]
        if owners and span.start not in image.instructions:
            owned[max(owners, key=len)] += len(span)
    owned[_GUARDS] += image.sizes.constants - sum(owned.values())
    return list(owned.values())


def _bound_loops(image: Image, flow: Flow, paths: Paths, controller: Controller) -> list[str]:
    """Add what is known of the generated loops. Returns a warning for each that never ran and is not known."""
    idle_turns, unknown = IDLE_TURNS | {"copy_floats": max(len(controller.commands), len(controller.memory))}, set()
    for loop in paths.loops:
        functions = image.functions[flow.blocks[min(loop.heads)].instructions[0].address]
        if loop.most_turns:
            loop.seen_at_its_worst = any(function.startswith("dense_") for function in functions)
        else:
            known = [idle_turns[function] for function in functions if function in idle_turns]
            loop.most_turns = max(known, default=0) + 1  # the test that ends a loop may count as a turn
            unknown |= set() if known else {functions[-1]}
    return [f"a loop in {function} never ran, so the worst case may be too low" for function in sorted(unknown)]
