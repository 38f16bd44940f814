"""The elementary functions against NumPy in double precision, within the error that each one's comment states."""

import itertools
import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import scipy.special

from auvdock.codegen.expressions import _OPERATORS
from auvdock.codegen.render import _environment
from auvdock.core.formula import ARITY
from auvdock.targets.toolchain import EXACT, build
from support import STRICT

FUNCTIONS = [op for op in ARITY if op not in _OPERATORS]
SMALLEST, LARGEST = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)
LOOPS = """#include <stdbool.h>
#include <stdint.h>
{% import "elementary.c.j2" as elementary %}
{{ elementary.define(functions) }}
{% for op in functions %}
__attribute__((flatten)) void all_{{ op }}(const float *restrict x, const float *restrict y, float *restrict out)
{
    (void)y;
    for (int i = 0; i < 64; i++) { out[i] = math_{{ op }}(x[i]{{ ", y[i]" if arity[op] == 2 }}); }
}
{% endfor %}
"""
MAIN = """#include <stdio.h>
int main(void)
{
    float x[2][64], out[64];
    while (fread(x, sizeof x, 1, stdin) == 1) {
{% for op in functions %}
        all_{{ op }}(x[0], x[1], out);
        fwrite(out, sizeof out, 1, stdout);
{% endfor %}
    }
    return 0;
}
"""


def source(functions, text=LOOPS):
    return _environment().from_string(text).render(functions=functions, arity=ARITY)


@cache
def inputs():
    """Pairs of floats: every pair of special values, any bits at all, and the everyday ranges."""
    rng = np.random.default_rng(11)
    special = [0, 1e-45, SMALLEST, 0.35, 0.5, 1, 2, 3, 2.5, np.pi / 2, np.pi, 88.7, 89.4, 104, 2**23, 2**31, 3e38]
    special = np.array([*special, LARGEST, np.inf, np.nan], np.float32)
    pairs = [
        np.array(list(itertools.product([*special, *-special], repeat=2))).T,
        rng.integers(0, 2**32, (2, 2**15), np.uint32).view(np.float32),
        *(rng.uniform(-reach, reach, (2, 2**14)).astype(np.float32) for reach in (1, 4, 10, 100)),
        rng.integers(-12, 13, (2, 2**10)).astype(np.float32),
    ]
    joined = np.hstack(pairs)
    joined[np.isnan(joined)] = np.nan  # quiet ones only
    return joined


@cache
def results(compiler, *flags):
    """From a program of its own, since -ffast-math would change this process's arithmetic."""
    program = build({"elementary.c": source(FUNCTIONS, LOOPS + MAIN)}, [*STRICT, *flags], compiler.split())
    emulator = ["qemu-aarch64"] if "aarch64" in compiler else []
    blocks = inputs().reshape(2, -1, 64).swapaxes(0, 1).tobytes()
    output = subprocess.run([*emulator, program], input=blocks, capture_output=True, check=True).stdout
    values = np.frombuffer(output, np.float32).reshape(-1, len(FUNCTIONS), 64).swapaxes(0, 1)
    return dict(zip(FUNCTIONS, values.reshape(len(FUNCTIONS), -1), strict=True))


def expected(op):
    with np.errstate(all="ignore"):
        exact = (scipy.special.erf if op == "erf" else getattr(np, op))(*inputs()[: ARITY[op]].astype(float))
        return np.where(abs(exact) > LARGEST, exact.astype(np.float32), exact)


def stated_error(op):
    comment = re.search(rf"/\* (Exact|Error below (\S+e-\d)).*\nstatic (inline )?float math_{op}\(", source([op]))
    error = float(comment[2] or 0)
    with np.errstate(all="ignore"):
        return error * (1 + np.nan_to_num(abs(np.log(abs(expected(op)))), posinf=0) * (op == "pow"))


@pytest.mark.parametrize("op", FUNCTIONS)
def test_error_is_within_what_the_comment_states(op):
    exact = expected(op)
    allowed = stated_error(op) * np.clip(abs(exact), SMALLEST, LARGEST)
    actual, finite = results("gcc", *EXACT)[op], abs(exact) < 0.9999 * LARGEST
    np.testing.assert_array_equal(actual[~np.isfinite(exact)], exact[~np.isfinite(exact)])
    wrong = ~(abs(actual[finite] - exact[finite]) <= allowed[finite])
    assert not wrong.any(), inputs()[:, finite][:, wrong].T[:5]


@pytest.mark.parametrize("op", ["tanh", "erf", "sin", "cos"])
def test_bounded_functions_reach_one_and_never_pass_it(op):
    assert np.nanmax(abs(results("gcc", *EXACT)[op])) == 1


@pytest.mark.parametrize(
    "command",
    [
        "gcc -O0",
        "gcc -O3 -march=native",
        "clang -O2",
        "aarch64-linux-gnu-gcc -O2 -static",
        "gcc -O1 -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all",
    ],
)
def test_every_build_gives_the_same_bits(command):
    for op, actual in results(*command.split(), "-ffp-contract=off").items():
        first = results("gcc", *EXACT)[op]
        assert ((actual.view(np.uint32) == first.view(np.uint32)) | (np.isnan(actual) & np.isnan(first))).all(), op


@pytest.mark.parametrize("command", ["gcc -O2", "gcc -O3 -march=native", "clang -O3 -march=native"])
def test_fast_math_stays_close(command):
    moderate = ((abs(inputs()) > 1e-15) & (abs(inputs()) < 1e15)).all(axis=0)
    for op, actual in results(*command.split(), "-ffast-math").items():
        exact = expected(op)
        chosen = moderate & (abs(exact) < 1e30)
        np.testing.assert_allclose(actual[chosen], exact[chosen], rtol=3e-5, atol=1e-30, err_msg=op)


def test_each_function_comes_with_what_it_calls_and_no_more():
    sources = {f"{op}.c": source([op]) for op in FUNCTIONS}
    build(sources, [*STRICT, "-shared", "-nostdlib"], ["clang"])  # clang also refuses an unused inline function
    assert "math_" not in source([])


@pytest.mark.parametrize("level", ["-O0", "-Os", "-O2"])
def test_nothing_is_linked_on_a_cortex_m4f(level):
    flags = [*STRICT, level, "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard", "-c"]
    product = build({"elementary.c": source(FUNCTIONS)}, flags, ["arm-none-eabi-gcc"])
    assert subprocess.run(["arm-none-eabi-nm", "-u", product], capture_output=True, check=True).stdout == b""


def test_activations_vectorise_at_plain_o2():
    functions = ["tanh", "exp", "expm1", "erf", "log", "log1p", "fmin", "fmax"]
    Path("loops.c").write_text(source(functions))
    command = ["gcc", *EXACT, "-fopt-info-vec-optimized", "-c", "loops.c"]
    assert subprocess.run(command, capture_output=True, text=True).stderr.count("loop vectorized") == len(functions)
