"""Times a controller called `net` from inside C, so that no call from Python is counted."""

from collections.abc import Callable, Sequence

import numpy as np

from auvdock.core.record import Array
from auvdock.targets.toolchain import build, load

Timer = Callable[[Array, Array], float]  # steps through inputs, fills outputs, and returns the nanoseconds a step
Timers = list[tuple[tuple[str, str], Timer]]  # each with whose it is and its build; a peer may enter several forms
ROUNDS = 15

_STOPWATCH = """#include <time.h>
#include "net.h"
double nanoseconds(const float *obs, float *cmd, int steps)
{
    net_state state;
    struct timespec start, end;
    net_reset(&state, cmd);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (int i = 0; i < steps; i++) {
        net_step(&state, obs + i * NET_N_OBS, cmd + i * NET_N_CMD);
    }
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / steps;
}
"""


def c_timer(sources: dict[str, str], command: str, libraries: Sequence[str] = ()) -> Timer:
    """`command` is the compiler and its flags."""
    compiler, *flags = command.split()
    compiled = build(sources, [*flags, "-fPIC", "-fvisibility=hidden", "-c"], [compiler])
    stopwatch = {"stopwatch.c": _STOPWATCH, "net.h": sources["net.h"]}
    ffi, library = load(stopwatch, "double nanoseconds(void *, void *, int);", ["-O2", str(compiled), *libraries])
    return lambda inputs, outputs: library.nanoseconds(ffi.from_buffer(inputs), ffi.from_buffer(outputs), len(inputs))


def race(
    timers: Timers, rounds: Array, reference: Callable[[Array], Array], tolerance: float
) -> dict[tuple[str, str], float]:
    """The time a step in each entrant's best round. No input comes twice, so a branch predictor cannot learn them."""
    best: dict[tuple[str, str], float] = {}
    for inputs in rounds:
        expected = reference(inputs)
        for entrant, timer in timers:
            outputs = np.zeros(expected.shape, np.float32)
            best[entrant] = min(timer(inputs, outputs), best.get(entrant, np.inf))
            np.testing.assert_allclose(outputs, expected, atol=tolerance, err_msg=entrant[0])
    return best
