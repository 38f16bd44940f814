"""One step of a GRU and of an LSTM, against onnxruntime and the C of emx-onnx-cgen. Arguments are numbers of units."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
import onnxruntime

import auvdock
from auvdock.core.record import Array
from auvdock.networks.runtime import episode_runner
from cells import ACTIONS, INPUTS, Cell
from perceptrons import PEER, peer_c, random_inputs
from ratios import Ratio, show
from stopwatch import Timer, c_timer

UNITS = (32, 64, 128, 256)
BUILDS = ("gcc -O2", "gcc -O3 -march=native")
_ROUNDS, _STEPS = 15, 200
_PEER_HEADER = f"""#define NET_N_OBS {INPUTS}
#define NET_N_CMD {ACTIONS}
typedef struct {{ float h[2][UNITS], c[2][UNITS]; int now; }} net_state;
void net_reset(net_state *state, const float *cmd);
int net_step(net_state *state, const float *obs, float *cmd);
"""
_PEER_INTERFACE = """
#include "net.h"
void net_reset(net_state *state, const float *cmd) {{ *state = (net_state){{0}}; }}
int net_step(net_state *state, const float *obs, float *cmd)
{{
    model((const void *)obs, {}, (void *)cmd, {});
    state->now = !state->now;
    return 0;
}}
"""


def measure(units: Sequence[int] = UNITS) -> list[Ratio]:
    return [ratio for kind in ("GRU", "LSTM") for count in units for ratio in _compare(Cell(kind, count))]


def _compare(cell: Cell) -> Iterator[Ratio]:
    """Each peer gets the better of the two forms, and keeps its state in two buffers that take turns."""
    forms = cell.model(), cell.model(written_out=True)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "net.onnx").write_bytes(forms[0])
        ours = auvdock.import_onnx(Path(folder, "net.onnx"), "net", Path(folder, "bundle")).sources()
    timers = {("onnxruntime", "", at): _onnxruntime_timer(form) for at, form in enumerate(forms)}
    peers = [_peer_sources(cell, form) for form in forms]
    for command in BUILDS:
        timers["auvdock", command, 0] = c_timer(ours, f"{command} -ffp-contract=off")
        timers |= {(PEER, command, at): c_timer(c, f"{command} -ffp-contract=fast") for at, c in enumerate(peers)}

    best: dict[tuple[str, str], float] = {}
    reference = episode_runner(forms[0])
    for inputs in random_inputs(_ROUNDS * _STEPS, INPUTS).reshape(_ROUNDS, _STEPS, -1):
        expected = reference(inputs)
        for (who, command, _), timer in timers.items():
            outputs = np.zeros((_STEPS, ACTIONS), np.float32)
            best[who, command] = min(timer(inputs, outputs), best.get((who, command), np.inf))
            np.testing.assert_allclose(outputs, expected, atol=1e-5, err_msg=who)
    for command in BUILDS:
        yield Ratio(f"{cell}, {command}", PEER, "ns", best["auvdock", command], best[PEER, command])
        yield Ratio(f"{cell}, {command}", "onnxruntime", "ns", best["auvdock", command], best["onnxruntime", ""])


def _peer_sources(cell: Cell, model: bytes) -> dict[str, str]:
    states = (", ".join(f"(void *)state->{at}[{turn}state->now]" for at in cell.states) for turn in ("", "!"))
    header = _PEER_HEADER.replace("UNITS", str(cell.units))
    return {"net.c": peer_c(model) + _PEER_INTERFACE.format(*states), "net.h": header}


def _onnxruntime_timer(data: bytes) -> Timer:
    """Fully optimised, on one thread, with its buffers bound. The time of the loop around it is taken off."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, wrap = onnxruntime.InferenceSession(data, options), onnxruntime.OrtValue.ortvalue_from_numpy
    (source, *given), (target, *returned) = session.get_inputs(), session.get_outputs()
    obs, cmd = np.zeros(source.shape, np.float32), np.zeros(target.shape, np.float32)
    states, bindings = np.zeros((2, len(given), *given[0].shape), np.float32), []
    for now, following in (states, states[::-1]):
        bindings.append(session.io_binding())
        for port, array in zip((source, *given), (obs, *now), strict=True):
            bindings[-1].bind_ortvalue_input(port.name, wrap(array))
        for port, array in zip((target, *returned), (cmd, *following), strict=True):
            bindings[-1].bind_ortvalue_output(port.name, wrap(array))

    def loop(step: Callable[..., object], inputs: Array, outputs: Array) -> float:
        states[:], start = 0, time.thread_time_ns()
        for row, result, binding in zip(inputs, outputs, cycle(bindings)):
            obs[...] = row
            step(binding)
            result[:] = cmd
        return (time.thread_time_ns() - start) / len(inputs)

    return lambda inputs, outputs: -loop(id, inputs, outputs) + loop(session.run_with_iobinding, inputs, outputs)


if __name__ == "__main__":
    show(measure([int(argument) for argument in sys.argv[1:]] or UNITS))
