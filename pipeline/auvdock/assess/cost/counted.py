"""Cost on an emulated processor: instructions counted in flight, and bounded from the linked image."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import chain

import numpy as np

from auvdock.assess.cost.bounds import make_every_unit_fire, settle_loops, visit_every_mode
from auvdock.assess.cost.cycles import TIMINGS, Timing
from auvdock.assess.cost.figures import Cost, Estimate, Instructions, Memory, Part
from auvdock.assess.cost.flash import FlashReads, usual_wait_states
from auvdock.assess.cost.flow import deepest_stack, flows_of
from auvdock.assess.cost.inputs import handover, ordinary_runs, rare_runs, scattered_steps
from auvdock.assess.cost.parts import Parts
from auvdock.assess.cost.paths import Paths
from auvdock.bundle import Bundle
from auvdock.core.budget import Budget
from auvdock.core.record import Array
from auvdock.targets.emulated import EmulatedPilot
from auvdock.targets.emulated.tracer import Tracer

log = logging.getLogger(__name__)
_BLOCKS_TO_TRACE, _FEWEST_STEPS = 250_000, 4  # tracing takes a few microseconds a block


def count_on_target(bundle: Bundle, target: str, budget: Budget) -> Cost:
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

    def scattered_visits(runs: list[Array]) -> Iterator[Array]:
        """The same for steps from all over the runs: only the first few of one mission could be afforded."""
        for memory, obs in scattered_steps(bundle, runs):
            tracer.resume(memory)
            yield paths.follow(chain.from_iterable(map(addresses, tracer.step(obs))))

    clock = budget.clock or timing.clock
    wait_states = usual_wait_states(clock) if budget.wait_states is None else budget.wait_states
    flash = FlashReads(timing.flash, tracer) if timing.flash and wait_states else None

    runs, origin = ordinary_runs(bundle)
    ordinary = _affordable(scattered_visits(runs) if controller.intermittent else visits(runs))
    rare = rare_runs(controller)
    first_step = rare[0][:1]
    seen = np.array([*ordinary, *visits(rare)])
    if flash:
        flash.watch(runs, handover(controller))
        flash.watch(rare, handover(controller))

    def forced_step(branches: Mapping[int, int]) -> Array:
        """`paths` and `flash` learn from it, though no real input gave its counts."""
        with tracer.forcing(branches):
            if flash:
                flash.watch([first_step], handover(controller))
            return next(visits([first_step]))

    make_every_unit_fire(tracer)
    visit_every_mode(image, flows[0], paths, forced_step)
    notes = settle_loops(image, flows[0], paths)

    parts = Parts(image, flows[0])
    instructions = parts.totals(lambda block: [1] * len(block))
    cycles = parts.totals(lambda block: list(map(timing.cycles, block)))
    if flash:
        cycles += wait_states * parts.totals(flash.each)
    typical = ordinary.mean(axis=0)
    mean, worst, worst_cycles = typical @ instructions, paths.longest(instructions), np.ceil(paths.longest(cycles))
    mean_cycles, longest_step = (typical @ cycles).sum(), worst_cycles.sum() / clock
    sizes, stack = image.sizes, max(deepest_stack(image, flow) for flow in flows)
    constants = parts.constants()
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
            wait_states=wait_states if flash else 0,
            mean_cycles=mean_cycles,
            worst_cycles=worst_cycles.sum(),
            mean_time=mean_cycles / clock,
            worst_time=longest_step,
            method=timing.method + _on_flash(timing, wait_states),
        ),
        parts=tuple(
            Part(name=name, mean=mean[at], worst_case=worst[at], worst_cycles=worst_cycles[at], constants=constants[at])
            for at, name in enumerate(parts.names)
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


def _on_flash(timing: Timing, wait_states: int) -> str:
    if not timing.flash:
        return ""
    return f"; {wait_states} wait states for each {timing.flash.line_bytes} bytes of flash that are not in its caches"
