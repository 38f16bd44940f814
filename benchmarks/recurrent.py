"""One step of a GRU and of an LSTM, against onnxruntime and the C of emx-onnx-cgen. Arguments are numbers of units."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import auvdock
from auvdock.networks.runtime import episode_runner
from cells import ACTIONS, INPUTS, Cell
from perceptrons import peer_c
from ratios import Ratio, show
from runtimes import compared, entrants

UNITS = (32, 64, 128, 256)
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
    timers = entrants(ours, [_peer_sources(cell, form) for form in forms], forms)
    return compared(str(cell), timers, INPUTS, episode_runner(forms[0]), 1e-5)


def _peer_sources(cell: Cell, model: bytes) -> dict[str, str]:
    states = (", ".join(f"(void *)state->{at}[{turn}state->now]" for at in cell.states) for turn in ("", "!"))
    header = _PEER_HEADER.replace("UNITS", str(cell.units))
    return {"net.c": peer_c(model) + _PEER_INTERFACE.format(*states), "net.h": header}


if __name__ == "__main__":
    show(measure([int(argument) for argument in sys.argv[1:]] or UNITS))
