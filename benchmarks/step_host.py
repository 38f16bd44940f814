"""One step of an imported network on this machine, against XNNPACK and the C of emx-onnx-cgen.

Arguments are builds, such as "gcc -O2".
"""

import sys
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from auvdock.networks.runtime import batch_runner
from perceptrons import PEER, Network, c_timers, mean_of
from ratios import Ratio, show
from stopwatch import ROUNDS, Timers, race
from xnnpack import XNNPACK, has_xnnpack, xnnpack_timer

SHAPES = (
    (7, 48, 48, 2),
    (7, 64, 64, 2),
    (23, 64, 64, 2),
    (24, 64, 64, 64, 9),
    (9, 100, 100, 9),
    (12, 128, 128, 128, 4),
    (7, 256, 256, 2),
    (17, 400, 300, 6),
    (48, 512, 256, 128, 12),
)
TANH_SHAPES = ((7, 64, 64, 2), (12, 128, 128, 128, 4), (7, 256, 256, 2))
NETWORKS = (*map(Network, SHAPES), *(Network(sizes, "Tanh") for sizes in TANH_SHAPES))
BUILDS = ("gcc -O2", "gcc -O3 -march=native", "clang -O2", "clang -O3 -march=native")
_PRODUCTS_A_ROUND = 10_000_000
_FEWEST_STEPS = 400  # or bringing the weights back into the cache, after the others' turns, would count


def measure(builds: Sequence[str] = BUILDS) -> list[Ratio]:
    if not has_xnnpack():
        print(f"{XNNPACK} is skipped: apt-get install libxnnpack-dev libpthreadpool-dev", file=sys.stderr)
    each, to_the_better = [], defaultdict(list)
    for network in NETWORKS:
        times = _race(network, _timers(network, builds))
        for command in builds:
            peers = {PEER: times[PEER, command]} | ({XNNPACK: times[XNNPACK, ""]} if (XNNPACK, "") in times else {})
            job, ours = f"{network}, {command}", times["auvdock", command]
            each += [Ratio(job, peer, "ns", ours, theirs) for peer, theirs in peers.items()]
            better = Ratio(job, " or ".join(peers), "ns", ours, min(peers.values()))
            to_the_better[f"{network.activation}, {command}"].append(better)
    return [*each, *(mean_of(job, ratios) for job, ratios in to_the_better.items())]


def _timers(network: Network, builds: Sequence[str]) -> Timers:
    ours, theirs = network.our_sources(), network.peer_sources()
    timers = [((XNNPACK, ""), xnnpack_timer(network))] if network.activation == "Relu" and has_xnnpack() else []
    for command in builds:
        timers += c_timers(ours, theirs, command)
    return timers


def _race(network: Network, timers: Timers) -> dict[tuple[str, str], float]:
    steps = max(_FEWEST_STEPS, _PRODUCTS_A_ROUND // int(np.dot(network.sizes[:-1], network.sizes[1:])))
    rounds = network.inputs(ROUNDS * steps).reshape(ROUNDS, steps, -1)
    return race(timers, rounds, batch_runner(network.model()), 1e-5)


if __name__ == "__main__":
    show(measure(sys.argv[1:] or BUILDS))
