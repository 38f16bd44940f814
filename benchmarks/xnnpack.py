"""A ReLU network as XNNPACK's fully connected operators, from Debian's libxnnpack-dev and libpthreadpool-dev.

Each operator is made and set up once, with its weights packed and its ReLU fused, and runs without a thread pool.
XNNPACK picks the widest vectors that the processor has, and fuses multiplications and additions.
"""

import subprocess

from auvdock.codegen.render import singles
from perceptrons import Network, peer_header
from stopwatch import Timer, c_timer

XNNPACK = "XNNPACK"
_SOURCE = """#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xnnpack.h>
#include "net.h"

enum { LAYERS = sizeof sizes / sizeof *sizes - 1 };
static xnn_operator_t layers[LAYERS];
static _Alignas(64) float values[LAYERS + 1][ROW];

__attribute__((constructor)) static void make_layers(void)
{
    const float *weight = numbers;
    for (int k = 0; k < LAYERS; k++) {
        const int in = sizes[k], out = sizes[k + 1];
        const float *bias = &weight[in * out], least = k == LAYERS - 1 ? -INFINITY : 0.0f;
        if (xnn_initialize(NULL)
            || xnn_create_fully_connected_nc_f32(in, out, in, out, weight, bias, least, INFINITY, 0, &layers[k])
            || xnn_setup_fully_connected_nc_f32(layers[k], 1, values[k], values[k + 1], NULL)) {
            abort();
        }
        weight = &bias[out];
    }
}

void net_reset(net_state *state, const float *cmd) {}

int net_step(net_state *state, const float *obs, float *cmd)
{
    memcpy(values[0], obs, NET_N_OBS * sizeof(float));
    for (int k = 0; k < LAYERS; k++) {
        xnn_run_operator(layers[k], NULL);
    }
    memcpy(cmd, values[LAYERS], NET_N_CMD * sizeof(float));
    return 0;
}
"""
_SPARE = 16  # floats after a layer's inputs, which XNNPACK may read


def has_xnnpack() -> bool:
    found = subprocess.run(["gcc", "-E", "-"], input=b"#include <xnnpack.h>", capture_output=True, check=False)
    return found.returncode == 0


def xnnpack_timer(network: Network) -> Timer:
    numbers = (number for layer in network.layers() for array in layer for number in singles(array.ravel()))
    data = f"""static const int sizes[] = {{{", ".join(map(str, network.sizes))}}};
static const float numbers[] = {{{", ".join(numbers)}}};
enum {{ ROW = {(max(network.sizes) // _SPARE + 2) * _SPARE} }};
"""
    sources = {"net.c": data + _SOURCE, "net.h": peer_header(network.sizes[0], network.sizes[-1])}
    return c_timer(sources, "gcc -O3 -march=native", ["-lXNNPACK"])
