"""The dense kernel against NumPy, and against itself under every tuning, compiler and processor."""

import re
import subprocess
from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import casadi as ca
import numpy as np
import pytest

from auvdock.codegen.controller import TUNINGS
from auvdock.codegen.perceptron import perceptron_view
from auvdock.codegen.portable import without_extensions
from auvdock.codegen.render import _environment
from auvdock.core.formula import Formula
from auvdock.networks.perceptron import Layer
from auvdock.targets.emulated import EmulatedPilot, count_instructions
from auvdock.targets.toolchain import EXACT, build
from support import STRICT

N_OBS = 140
CORTEX_M4F = ["-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]
ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "elu": lambda x: np.fmax(x, 0) + np.expm1(np.fmin(x, 0)),
    None: lambda x: x,
}
# Many perceptrons in one file, behind the controller interface: each reads the start of obs and adds to cmd.
HEADER = """#define NETS_N_OBS {{ n_obs }}
#define NETS_N_CMD {{ views | map(attribute="layers") | map("last") | sum("units") }}
typedef struct { int unused; } nets_state;
void nets_reset(nets_state *state, const float *cmd);
int nets_step(nets_state *state, const float *obs, float *cmd);
int nets_selftest(void);
"""
SOURCE = """#include <stdbool.h>
#include <stdint.h>
#include "nets.h"
{% import "elementary.c.j2" as elementary %}
{% import "dense.c.j2" as dense %}
{% import "perceptron.c.j2" as perceptron %}
{{ elementary.define(functions) }}{{ dense.define(functions) }}
{% for view in views %}{{ perceptron.define("net%d" % loop.index, view) }}{% endfor %}
void nets_reset(nets_state *state, const float *cmd) { (void)state; (void)cmd; }
int nets_selftest(void) { return 0; }
int nets_step(nets_state *state, const float *obs, float *cmd)
{
{% for view in views %}
    {   /* exact sizes, for the sanitizer */
        float in[{{ view.layers[0].inputs }}], out[{{ view.layers[-1].units }}];
        for (int i = 0; i < {{ view.layers[0].inputs }}; i++) { in[i] = obs[i]; }
        net{{ loop.index }}(in, out);
        for (int i = 0; i < {{ view.layers[-1].units }}; i++) { *cmd++ = out[i]; }
    }
{% endfor %}
    return state == 0;
}
"""
MAIN = """#include <stdio.h>
#include "nets.h"
int main(void)
{
    float obs[NETS_N_OBS], cmd[NETS_N_CMD];
    while (fread(obs, sizeof obs, 1, stdin) == 1) {
        nets_step(0, obs, cmd);
        fwrite(cmd, sizeof cmd, 1, stdout);
    }
    return 0;
}
"""


def random_layers(rng, sizes, activations):
    return [
        (rng.normal(0, inputs**-0.5, (units, inputs)).astype("f"), rng.normal(0, 0.3, units).astype("f"), activation)
        for (inputs, units), activation in zip(pairwise(sizes), activations, strict=True)
    ]


@cache
def networks():
    """Sizes on both sides of a register, a tile, a word of firing bits, a panel and the narrow form; then others."""
    rng = np.random.default_rng(5)
    chosen = [
        ((1, 1), [None]),
        ((7, 64, 65, 2), ["relu", "relu", "tanh"]),
        ((23, 4, 129, 33, 5), ["relu", "relu", "relu", "relu"]),
        ((16, 4, 2, 3, 1), [None, "relu", "relu", None]),
        ((3, 15, 1, 113, 16, 1), ["relu", "elu", "relu", "relu", None]),
        ((5, 26, 25, 24, 12, 32, 33), ["relu", "relu", "tanh", "relu", "relu", None]),
        ((55, 160, 256, 5), ["tanh", "relu", None]),
    ]
    for depth in rng.integers(1, 4, 4):
        sizes = np.exp(rng.uniform(0.5, np.log(N_OBS), depth + 1)).astype(int)
        chosen.append((sizes, rng.choice(["relu", *ACTIVATIONS], depth)))
    return [*(random_layers(rng, *shape) for shape in chosen), *signed_zeros(rng)]


def signed_zeros(rng):
    """Sums that stay at -0 only if a quiet unit is skipped, and not multiplied, and if no sum starts from +0."""
    quiet = [(-np.ones((9, 2), "f"), np.zeros(9, "f"), "relu"), (np.ones((5, 9), "f"), np.full(5, -0.0, "f"), None)]
    return [quiet, [(rng.uniform(1, 2, (2, 19)).astype("f"), np.full(2, -0.0, "f"), None)]]


def sources(nets, tuning):
    x = ca.SX.sym("x")
    formulas = {"tanh": ca.tanh(x), "elu": ca.fmax(x, 0) + ca.expm1(ca.fmin(x, 0))}
    formulas = {name: Formula.trace({"x": x}, {"y": y}) for name, y in formulas.items()}
    layers = [tuple(Layer(w, b, formulas.get(name, name)) for w, b, name in net) for net in nets]
    views = [perceptron_view(each, tuning) for each in layers]
    context = {"views": views, "n_obs": N_OBS, "functions": set().union(*(view.functions for view in views))}
    texts = {"nets.c": SOURCE, "nets.h": HEADER}
    files = {name: _environment().from_string(text).render(context) for name, text in texts.items()}
    return {name: without_extensions(text) for name, text in files.items()} if tuning == "portable" else files


def observations():
    """Ordinary rows; then zeros of both signs; then rows that overflow inside, or are not finite."""
    rng = np.random.default_rng(6)
    extreme = rng.choice([0.0, -0.0, 1, 3e38, -3e38, 1e-40, np.inf, -np.inf, np.nan], (40, N_OBS))
    overflowing = rng.choice([3e38, -3e38], (10, N_OBS))
    return np.vstack([rng.normal(0, 2, (50, N_OBS)), np.outer([0.0, -0.0], np.ones(N_OBS)), extreme, overflowing])


def expected(obs):
    results = []
    for net in networks():
        value = obs[:, : net[0][0].shape[1]]
        for weight, bias, activation in net:
            value = ACTIVATIONS[activation](value @ weight.T + bias)
        results.append(value)
    return np.hstack(results)


@cache
def on_host(tuning, compiler, *flags):
    program = build(sources(networks(), tuning) | {"main.c": MAIN}, [*STRICT, *flags], [compiler])
    obs = observations().astype(np.float32)
    output = subprocess.run([program], input=obs.tobytes(), capture_output=True, check=True).stdout
    return np.frombuffer(output, np.float32).reshape(len(obs), -1)


def assert_same_bits(actual):
    """As the plain loops give. Processors differ in which NaN they make."""
    plain = on_host("portable", "gcc", "-O0", "-ffp-contract=off")
    assert np.isinf(plain).any() and np.isnan(plain).any() and np.signbit(plain[plain == 0]).any()
    bits = [np.where(np.isnan(v), np.float32(np.nan), v).view(np.uint32) for v in (actual, plain)]
    np.testing.assert_array_equal(*bits)


@pytest.mark.parametrize("command", ["gcc -O2 -ffp-contract=off", "clang -O3 -march=native -ffast-math"])
def test_results_are_numpy_s(command):
    actual = on_host("host", *command.split())[:52]
    np.testing.assert_allclose(actual, expected(observations()[:52]), rtol=1e-5, atol=1e-5)


def test_a_nan_passes_through_relu_layers_to_the_output():
    has_nan = np.isnan(observations()[:, :7]).any(axis=1)
    assert has_nan.any()
    assert np.isnan(on_host("host", "gcc", *EXACT)[has_nan, 1:3]).all()


@pytest.mark.parametrize(
    "command",
    [
        "host gcc -O0",
        "host gcc -O2",
        "host gcc -O3 -march=native",
        "host clang -Os",
        "host clang -O1 -march=native",
        "host gcc -O1 -march=native -mno-avx512f",
        "host gcc -O1 -march=native -fsanitize=address,undefined -fno-sanitize-recover=all",
        "host clang -O1 -DAUVDOCK_PORTABLE -fsanitize=bounds -fsanitize-trap=bounds",
        "cortex-m4f gcc -O0 -fsanitize=address,undefined -fno-sanitize-recover=all",
        "cortex-m7 clang -O2",
    ],
    ids=[
        "O0",
        "O2",
        "native",
        "small",
        "clang native",
        "no AVX-512",
        "sanitized",
        "plain",
        "scalar and sanitized",
        "scalar",
    ],
)
def test_every_tuning_and_build_gives_the_same_bits(command):
    assert_same_bits(on_host(*command.split(), "-ffp-contract=off"))


def test_the_plain_loops_are_the_same_for_every_target():
    plain = {without_extensions(sources(networks(), tuning)["nets.c"]) for tuning in TUNINGS}
    assert len(plain) == 1
    assert not re.search(r"__|\*\)|dense_", plain.pop())


@pytest.mark.parametrize(
    ("tuning", "processor"), [("host", "cortex-m4f"), ("cortex-m7", "cortex-m7"), ("aarch64", "aarch64")]
)
def test_arm_processors_give_the_same_bits(tuning, processor):
    obs, n_cmd = observations(), expected(observations()[:1]).size
    interface = SimpleNamespace(name="nets", ports={}, observations=range(N_OBS), commands=range(n_cmd))
    pilot = EmulatedPilot(interface, sources(networks(), tuning), processor)
    pilot.reset(np.zeros((len(obs), n_cmd)))
    assert_same_bits(pilot.step(obs)[0])


@pytest.mark.parametrize("compiler", ["arm-none-eabi-gcc -O0", "clang --target=thumbv7em-none-eabi -ffreestanding -Os"])
def test_cortex_m_builds_are_clean_and_link_nothing(compiler):
    flags = [*STRICT, *CORTEX_M4F, "-c"]
    product = build(sources(networks()[:2], "host"), flags, compiler.split())
    outside = subprocess.run(["arm-none-eabi-nm", "-uj", product], capture_output=True, text=True, check=True).stdout
    assert all("mem" in symbol or "unwind" in symbol for symbol in outside.split())


def test_quiet_units_cost_less_and_the_worst_case_fits_the_budget():
    """The shape of the docking DQN, tuned for the host and built for a Cortex-M4F as it is."""
    rng = np.random.default_rng(7)
    net, obs = random_layers(rng, (24, 64, 64, 9), ["relu", "relu", None]), rng.normal(size=(5, N_OBS))
    firing = [(weight * np.float32(1e-3), abs(bias) + 1, activation) for weight, bias, activation in net]
    usual, worst = (count_instructions("nets", sources([n], "host"), "cortex-m4f", obs) for n in (net, firing))
    assert usual.max() < 0.75 * worst.min()
    assert worst.max() < 20_000


def test_a_tanh_network_takes_half_the_instructions_of_cmsis_dsp():
    """Whose count for this shape is 30,026."""
    rng = np.random.default_rng(8)
    net = random_layers(rng, (7, 64, 64, 2), ["tanh", "tanh", None])
    assert count_instructions("nets", sources([net], "host"), "cortex-m4f", rng.normal(size=(5, N_OBS))).max() < 15_000


def test_a_small_network_takes_little_more_flash_than_its_weights():
    net = random_layers(np.random.default_rng(9), (23, 32, 32, 9), ["relu", "relu", None])
    product = build(sources([net], "host"), [*EXACT, *CORTEX_M4F, "-c"], ["arm-none-eabi-gcc"])
    sizes = subprocess.run(["arm-none-eabi-size", product], capture_output=True, text=True, check=True).stdout
    assert 0 < int(sizes.splitlines()[1].split()[0]) - sum(w.nbytes + b.nbytes for w, b, _ in net) < 1300
