"""Cost on the host: each step timed inside C, beside the Python reference."""

import time
from pathlib import Path

import numpy as np

from auvdock.assess.cost.figures import Cost, Memory, Times
from auvdock.assess.cost.inputs import handover, ordinary_runs
from auvdock.bundle import Bundle
from auvdock.codegen.render import render
from auvdock.core.controller import Controller
from auvdock.core.record import Array
from auvdock.targets.host import object_file
from auvdock.targets.pilot import require_sizes
from auvdock.targets.reference import ReferencePilot
from auvdock.targets.toolchain import load
from auvdock.targets.tools import output_of

_DECLARATIONS = """
extern const int64_t stopwatch_sizes[3];
void stopwatch_run(const void *handover, const void *obs, int64_t steps, void *busy, void *idle);
int64_t stopwatch_stack(const void *handover, const void *obs);
"""
_PASSES = 16
_SECONDS_A_PASS, _SECONDS_FOR_REFERENCE = 0.05, 0.2


def time_on_host(bundle: Bundle) -> Cost:
    controller, sources = bundle.controller, bundle.sources()
    compiled = object_file(sources)
    stopwatch = render("host/stopwatch.c.j2", name=controller.name)
    files = {"auvdock-stopwatch.c": stopwatch, "controller.h": sources[f"{controller.name}.h"]}
    ffi, library = load(files, _DECLARATIONS, ["-O2", "-pthread", str(compiled)])
    state_bytes, n_obs, n_cmd = library.stopwatch_sizes
    require_sizes(controller, n_obs, n_cmd)
    start = ffi.from_buffer(handover(controller))

    def time_run(run: Array) -> Array:
        """Nanoseconds between two readings of the clock, with a step between them and with nothing."""
        busy_and_idle = np.empty((2, len(run)))
        library.stopwatch_run(start, ffi.from_buffer(run), len(run), *map(ffi.from_buffer, busy_and_idle))
        return busy_and_idle

    available, origin = ordinary_runs(bundle)
    runs, began = [], time.process_time()
    for run in available:  # this warms the caches, and keeps as many runs as there is time for
        runs.append(np.ascontiguousarray(run, np.float32))
        time_run(runs[-1])
        if time.process_time() - began > _SECONDS_A_PASS:
            break
    passes = np.array([np.hstack([time_run(run) for run in runs]) for _ in range(_PASSES)])
    # The slower half of a step's passes holds the operating system's interruptions.
    busy, idle = np.sort(passes, axis=0)[: _PASSES // 2].mean(axis=0)
    median, p99, worst = np.percentile(np.maximum(busy - np.median(idle), 1.0) * 1e-9, [50, 99, 100])

    code, constants = _section_sizes(compiled)
    stack = library.stopwatch_stack(start, ffi.from_buffer(runs[0]))
    if stack < 0:
        raise OSError("no thread could be started to measure the stack")
    ram = stack + state_bytes + 4 * (n_obs + n_cmd)
    return Cost(
        controller=controller.name,
        target="host",
        inputs=f"{len(busy):,} steps {origin}",
        memory=Memory(code=code, constants=constants, flash=code + constants, stack=stack, ram=ram),
        times=Times(median=median, p99=p99, worst=worst, reference=_time_reference(controller, runs[0])),
        longest_step=worst,
        share_of_period=worst / controller.task.period if controller.task else None,
    )


def _time_reference(controller: Controller, run: Array) -> float:
    pilot, seconds = ReferencePilot(controller), []
    pilot.reset(handover(controller)[None])
    for obs in run:
        began = time.perf_counter()
        pilot.step(obs[None])
        seconds.append(time.perf_counter() - began)
        if len(seconds) >= 5 and sum(seconds) > _SECONDS_FOR_REFERENCE:
            break
    return float(np.median(seconds))


def _section_sizes(compiled: Path) -> tuple[int, int]:
    """The bytes of code and of constants in an object file, ELF, Mach-O or COFF."""
    listing = output_of(["size", "-A", compiled])
    sections = [line.split() for line in listing.splitlines()]

    def total(*prefixes: str) -> int:
        return sum(int(words[1]) for words in sections if words and words[0].startswith(prefixes))

    return total(".text", "__text"), total(".rodata", ".rdata", ".data.rel.ro", "__const", "__literal")
