"""One step of an imported network on this machine, against the C of emx-onnx-cgen."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from auvdock.core.record import Array
from auvdock.targets.toolchain import build, load
from perceptrons import PEER, Network, mean_of
from ratios import Ratio, show

SHAPES = (
    (7, 48, 48, 2),
    (7, 64, 64, 2),
    (24, 64, 64, 64, 9),
    (9, 100, 100, 9),
    (12, 128, 128, 128, 4),
    (7, 256, 256, 2),
    (17, 400, 300, 6),
)
BUILDS = ("gcc -O2", "gcc -O3 -march=native", "clang -O2", "clang -O3 -march=native")
_ROUNDS, _PRODUCTS_A_ROUND = 15, 10_000_000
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


def measure() -> list[Ratio]:
    groups = defaultdict(list)
    for network in (Network(sizes, activation) for activation in ("Relu", "Tanh") for sizes in SHAPES):
        ours, theirs = network.our_sources(), network.peer_sources()
        for command in BUILDS:
            # We keep to the same bits everywhere. The peer may fuse its multiplications and additions.
            builds = [(ours, f"{command} -ffp-contract=off")] + [(c, f"{command} -ffp-contract=fast") for c in theirs]
            our_time, *their_times = _race(network, builds)
            ratio = Ratio(f"{network}, {command}", PEER, "ns", our_time, min(their_times))
            groups[f"{network.activation}, {command}"].append(ratio)
    return [ratio for job, ratios in groups.items() for ratio in (*ratios, mean_of(job, ratios))]


def c_timer(sources: dict[str, str], command: str) -> Callable[[Array, Array], float]:
    """A function that steps through rows of inputs, fills rows of outputs, and returns the nanoseconds a step."""
    compiler, *flags = command.split()
    compiled = build(sources, [*flags, "-fPIC", "-fvisibility=hidden", "-c"], [compiler])
    stopwatch = {"stopwatch.c": _STOPWATCH, "net.h": sources["net.h"]}
    ffi, library = load(stopwatch, "double nanoseconds(void *, void *, int);", ["-O2", str(compiled)])
    return lambda inputs, outputs: library.nanoseconds(ffi.from_buffer(inputs), ffi.from_buffer(outputs), len(inputs))


def _race(network: Network, builds: list[tuple[dict[str, str], str]]) -> list[float]:
    """The time a step in each build's best round. No input comes twice, so a branch predictor cannot learn them."""
    steps = max(100, _PRODUCTS_A_ROUND // int(np.dot(network.sizes[:-1], network.sizes[1:])))
    rounds = network.inputs(_ROUNDS * steps).reshape(_ROUNDS, steps, -1)
    timers = [c_timer(*each) for each in builds]
    outputs = np.zeros((len(builds), steps, network.sizes[-1]), np.float32)
    times = [[timer(inputs, output) for timer, output in zip(timers, outputs, strict=True)] for inputs in rounds]
    assert np.allclose(outputs, network.answers(rounds[-1]), atol=1e-5)
    return list(np.min(times, axis=0))


if __name__ == "__main__":
    show(measure())
