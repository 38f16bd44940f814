"""What the benchmarks of imported policies share: a race against onnxruntime and the C of emx-onnx-cgen."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle

import numpy as np
import onnxruntime

from auvdock.core.record import Array
from perceptrons import PEER, c_timers, random_inputs
from ratios import Ratio
from stopwatch import ROUNDS, Timer, Timers, race

BUILDS = ("gcc -O2", "gcc -O3 -march=native")
_STEPS = 200


def entrants(ours: dict[str, str], peers: Sequence[dict[str, str]], models: Sequence[bytes]) -> Timers:
    timers = [(("onnxruntime", ""), _onnxruntime_timer(model)) for model in models]
    for command in BUILDS:
        timers += c_timers(ours, peers, command)
    return timers


def compared(
    job: str, timers: Timers, n_obs: int, reference: Callable[[Array], Array], tolerance: float
) -> Iterator[Ratio]:
    best = race(timers, random_inputs(ROUNDS * _STEPS, n_obs).reshape(ROUNDS, _STEPS, -1), reference, tolerance)
    for command in BUILDS:
        yield Ratio(f"{job}, {command}", PEER, "ns", best["auvdock", command], best[PEER, command])
        yield Ratio(f"{job}, {command}", "onnxruntime", "ns", best["auvdock", command], best["onnxruntime", ""])


def _onnxruntime_timer(data: bytes) -> Timer:
    """Fully optimised, on one thread, with its buffers bound. The time of the loop around it is taken off.

    Inputs and outputs after the first are memory, kept in two buffers that take turns.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, wrap = onnxruntime.InferenceSession(data, options), onnxruntime.OrtValue.ortvalue_from_numpy
    (source, *given), (target, *returned) = session.get_inputs(), session.get_outputs()
    obs, cmd = np.zeros(source.shape, np.float32), np.zeros(target.shape, np.float32)
    states, bindings = [[np.zeros(port.shape, np.float32) for port in given] for _ in range(2)], []
    for now, following in (states, states[::-1]):
        bindings.append(session.io_binding())
        for port, array in zip((source, *given), (obs, *now), strict=True):
            bindings[-1].bind_ortvalue_input(port.name, wrap(array))
        for port, array in zip((target, *returned), (cmd, *following), strict=True):
            bindings[-1].bind_ortvalue_output(port.name, wrap(array))

    def loop(step: Callable[..., object], inputs: Array, outputs: Array) -> float:
        for state in states[0]:
            state[...] = 0
        start = time.thread_time_ns()
        for row, result, binding in zip(inputs, outputs, cycle(bindings)):
            obs.flat = row
            step(binding)
            result[:] = cmd.ravel()
        return (time.thread_time_ns() - start) / len(inputs)

    return lambda inputs, outputs: -loop(id, inputs, outputs) + loop(session.run_with_iobinding, inputs, outputs)
