"""What the benchmarks of one network step share: random networks, and their C from us and from the peer."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import onnx
from onnx import helper, numpy_helper

import auvdock
from auvdock.core.record import Array
from auvdock.networks.export import perceptron_model
from ratios import Ratio
from stopwatch import Timers, c_timer

PEER = "emx-onnx-cgen"
_PEER_HEADER = """#define NET_N_OBS {}
#define NET_N_CMD {}
typedef struct {{ int unused; }} net_state;
void net_reset(net_state *state, const float *cmd);
int net_step(net_state *state, const float *obs, float *cmd);
int net_selftest(void);
"""
_PEER_INTERFACE = """
#include "net.h"
void net_reset(net_state *state, const float *cmd) {}
int net_step(net_state *state, const float *obs, float *cmd) { model((const void *)obs, (void *)cmd); return 0; }
int net_selftest(void) { return 0; }
"""


@dataclass(frozen=True)
class Network:
    """Weights and biases are uniform within 1/sqrt(inputs) of zero, as torch starts them."""

    sizes: tuple[int, ...]
    activation: str = "Relu"
    all_active: bool = False  # biases so high that every ReLU fires

    def __str__(self) -> str:
        return f"{'-'.join(map(str, self.sizes))} {self.activation}{', all active' * self.all_active}"

    def layers(self) -> list[tuple[Array, Array]]:
        rng, layers = np.random.default_rng(self.sizes), []
        for number, (inputs, units) in enumerate(pairwise(self.sizes), start=1):
            weight, bias = (rng.uniform(-1, 1, shape) / inputs**0.5 for shape in ((units, inputs), units))
            layers.append((weight, bias + 10.0**number * self.all_active))
        return layers

    def model(self) -> bytes:
        return perceptron_model(self.layers(), self.activation)

    def inputs(self, count: int) -> Array:
        return random_inputs(count, self.sizes[0])

    def our_sources(self) -> dict[str, str]:
        """As `auvdock import` writes them by default: tuned for the host, guards included."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "net.onnx").write_bytes(self.model())
            return auvdock.import_onnx(Path(folder, "net.onnx"), "net", Path(folder, "bundle")).sources()

    def peer_sources(self) -> list[dict[str, str]]:
        return peer_sources(self.model(), self.sizes[0], self.sizes[-1])


def random_inputs(count: int, size: int) -> Array:
    return np.random.default_rng(1).standard_normal((count, size), np.float32)


def peer_header(n_obs: int, n_cmd: int) -> str:
    return _PEER_HEADER.format(n_obs, n_cmd)


def peer_sources(model: bytes, n_obs: int, n_cmd: int) -> list[dict[str, str]]:
    """From both layouts of the weights, behind our interface. Which is faster depends on the compiler."""
    header = peer_header(n_obs, n_cmd)
    return [{"net.c": peer_c(form) + _PEER_INTERFACE, "net.h": header} for form in (model, _as_matmul_and_add(model))]


def c_timers(ours: dict[str, str], peers: Sequence[dict[str, str]], command: str) -> Timers:
    """We keep to the same bits everywhere. The peer may fuse its multiplications and additions."""
    theirs = [((PEER, command), c_timer(c, f"{command} -ffp-contract=fast")) for c in peers]
    return [(("auvdock", command), c_timer(ours, f"{command} -ffp-contract=off")), *theirs]


def mean_of(job: str, ratios: list[Ratio]) -> Ratio:
    ours, theirs = geometric_mean(r.ours for r in ratios), geometric_mean(r.theirs for r in ratios)
    return Ratio(f"{job}, geometric mean", ratios[0].peer, ratios[0].unit, ours, theirs)


def _as_matmul_and_add(data: bytes) -> bytes:
    model, nodes = onnx.load_from_string(data), []
    for constant in model.graph.initializer:
        constant.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(constant).T, constant.name))
    for node in model.graph.node:
        if node.op_type == "Gemm":
            product = helper.make_node("MatMul", node.input[:2], [f"{node.name}_product"])
            nodes += [product, helper.make_node("Add", [*product.output, node.input[2]], node.output)]
        else:
            nodes.append(node)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    return bytes(model.SerializeToString())


def peer_c(model: bytes) -> str:
    in_place = ["--large-weight-threshold", "0", "--large-temp-threshold", "0", "--model-name", "model"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.onnx").write_bytes(model)
        command = [str(Path(sys.executable).with_name(PEER)), "compile", "model.onnx", "model.c", *in_place]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return Path(folder, "model.c").read_text()
