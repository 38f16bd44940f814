"""One step of an imported network on this machine, against the C of emx-onnx-cgen."""

from collections import defaultdict

import numpy as np

from perceptrons import PEER, Network, mean_of
from ratios import Ratio, show
from stopwatch import c_timer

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
