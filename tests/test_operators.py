"""Every ONNX operator that can be imported, alone and in random graphs, against onnxruntime."""

import math
import subprocess

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

from auvdock import bundle
from auvdock.networks.attaching import imported_controller
from auvdock.networks.export import perceptron_model
from auvdock.networks.lowering import lower
from auvdock.networks.operators import OPERATORS
from auvdock.networks.reading import read_policy
from auvdock.networks.runtime import batch_runner
from graphs import Graph, c_answers, normal_rows, onnxruntime_answers
from support import STRICT

UNARY = "Abs Atan Ceil Celu Cos Elu Erf Floor Gelu HardSigmoid HardSwish Identity LeakyRelu Mish Neg Relu Round Selu"
UNARY += " Sigmoid Sign Sin Softplus Softsign Swish Tanh ThresholdedRelu"
REDUCTIONS = "ReduceL1 ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare"


def as_float(g, x):
    return g.Cast(x, to=TensorProto.FLOAT)


def elementwise_cases(g, x):
    y, small = g.Transpose(g.Reshape(x, [1, 3, 4]), perm=[0, 2, 1]), g.Mul(g.Tanh(x), 0.9)
    positive, halves = g.Add(g.Abs(x), 0.5), g.Div(g.Floor(g.Mul(x, 4.0)), 2.0)
    yield from (getattr(g, op)(x) for op in UNARY.split() if g.has(op))
    yield from (getattr(g, op)(small) for op in ["Acos", "Asin", "Atanh", "Cosh", "Exp", "Sinh", "Tan"] if g.has(op))
    yield from (getattr(g, op)(positive) for op in ("Log", "Reciprocal", "Sqrt"))
    yield from (getattr(g, op)(x, y) for op in ("Add", "Sub", "Mul", "Max", "Min", "Sum", "Mean"))
    yield from (g.Div(y, positive), g.Sub(g.random(4, 1), x), g.PRelu(x, g.random(3)))
    yield from (g.Pow(x, 2.0), g.Pow(x, 3.0), g.Pow(positive, y), g.Pow(positive, -0.5))
    yield from (g.LeakyRelu(x, alpha=0.3), g.Elu(x, alpha=0.4), g.HardSigmoid(x, alpha=0.7, beta=0.2))
    yield from (g.Clip(x, min=-0.5, max=0.25), g.Clip(x, max=0.1), g.Clip(x, min=0.0), g.Dropout(x))
    yield g.BatchNormalization(x, g.random(4), g.random(4), g.random(4), g.random(4) + 1.5, epsilon=0.01)
    more, less = g.Greater(x, y), g.Less(x, 0.3)
    yield from (as_float(g, truth) for truth in (g.And(more, less), g.Or(more, less), g.Xor(more, less), g.Not(more)))
    whole = g.Cast(g.Mul(x, 5.0), to=TensorProto.INT64)
    yield from (
        as_float(g, value) for value in (g.Div(whole, 3), g.Equal(whole, 2), g.Cast(whole, to=TensorProto.BOOL))
    )
    if g.opset >= 11:
        yield from (g.Where(more, x, g.random(3)), g.Round(halves))
    if g.opset >= 15:
        yield from (as_float(g, compare(halves, 0.5)) for compare in (g.GreaterOrEqual, g.LessOrEqual))
        yield from (g.CastLike(whole, x), g.Celu(x, alpha=2.0))
    if g.opset >= 20:
        yield g.Gelu(x, approximate="tanh")
    if g.opset >= 11:
        odd = g.Div(g.Floor(x), g.Floor(y))
        tests = (g.IsNaN(odd), g.IsInf(odd), g.IsInf(odd, detect_negative=0), g.IsInf(odd, detect_positive=0))
        yield from (as_float(g, truth) for truth in tests)


def layout_cases(g, x):
    yield from (g.Flatten(x, axis=2), g.Transpose(x), g.Squeeze(g.Unsqueeze(x, axes=[2]), axes=[0]))
    yield from (g.Expand(x, [2, 1, 1]), g.Tile(x, [1, 2, 2]), g.Reshape(x, [0, -1, 2]))
    yield from (g.Concat(x, g.random(1, 4, 2), g.Tanh(x), axis=2), g.Concat(x, x, axis=1))
    yield from (g.Gather(x, [[2, 0], [1, 1]], axis=2), g.Gather(x, 3, axis=1))
    yield from (g.Slice(x, starts=[1, -2], ends=[2**62, 3], axes=[1, 2]), *g.Split(x, split=[1, 3], axis=1, results=2))
    yield from (g.Pad(x, pads=[0, 1, 0, 0, 0, 2], mode=mode) for mode in ("constant", "edge", "reflect"))
    yield from (g.Pad(x, pads=[0, -1, 1, 0, 1, -1], mode=mode) for mode in ("constant", "edge", "reflect"))
    yield g.Gather(g.random(3, 2), g.ArgMax(x, axis=2))
    if g.opset >= 11:
        yield g.Slice(x, starts=[-1], ends=[-(2**62)], axes=[1], steps=[-2])
        yield g.Pad(x, pads=[0, 0, 1, 0, 0, 1], constant_value=2.5)
        size = g.Shape(x)
        yield g.Add(x, g.ConstantOfShape(size, value=numpy_helper.from_array(np.float32([2]))))
        yield g.Div(x, as_float(g, g.Size(x)))
        yield g.Reshape(
            x, g.Concat(g.Gather(size, [0]), g.Constant(value=numpy_helper.from_array(np.int64([-1]))), axis=0)
        )


def reduction_cases(g, x):
    for op in REDUCTIONS.split():
        yield from (getattr(g, op)(x, axes=[1]), getattr(g, op)(x, axes=[0, 2], keepdims=0), getattr(g, op)(x))
    yield from (
        g.ReduceLogSum(g.Exp(x), axes=[2]),
        g.GlobalAveragePool(x),
        g.ReduceLogSumExp(g.Mul(x, 100.0), axes=[2]),
    )
    yield from (normalize(x, axis=axis) for normalize in (g.Softmax, g.LogSoftmax) for axis in (1, 2))
    yield from (g.Softmax(x), g.Softmax(g.Add(x, np.array([0, -1e8, 0])), axis=2))
    tied = g.Floor(x)
    yield from (as_float(g, find(tied, axis=axis)) for find in (g.ArgMax, g.ArgMin) for axis in (1, 2))
    if g.opset >= 17:
        yield from (as_float(g, find(tied, axis=-1, select_last_index=1, keepdims=0)) for find in (g.ArgMax, g.ArgMin))
        yield from (g.LayerNormalization(x, g.random(3), g.random(3)), g.LayerNormalization(x, g.random(4, 3), axis=1))
    if g.opset >= 23:
        yield from (g.RMSNormalization(x, g.random(3)), g.RMSNormalization(x, g.random(4, 3), axis=1, epsilon=0.1))


def product_cases(g, x):
    matrix, flat, image = g.Reshape(x, [4, 3]), g.Reshape(x, [12]), g.Reshape(x, [1, 1, 4, 3])
    yield from (g.MatMul(x, g.random(3, 2)), g.MatMul(g.random(2, 4), x), g.MatMul(x, g.random(2, 3, 2)))
    yield from (g.MatMul(flat, g.random(12, 2)), g.MatMul(g.random(2, 12), flat), g.MatMul(x, g.random(3)))
    yield g.MatMul(x, g.Transpose(x, perm=[0, 2, 1]))
    yield g.Gemm(matrix, g.random(4, 2), g.random(3, 1), transA=1, alpha=0.5, beta=2.0)
    yield g.Gemm(g.random(2, 3), matrix, g.random(4), transB=1)
    yield g.Conv(image, g.random(5, 1, 4, 3), g.random(5))
    yield g.Relu(g.Conv(image, g.random(2, 1, 2, 2), g.random(2), pads=[1, 0, 0, 1], strides=[2, 1]))
    yield from (g.Conv(x, g.random(2, 4, 2), auto_pad=pad) for pad in ("SAME_UPPER", "SAME_LOWER", "VALID"))
    yield g.Conv(x, g.random(2, 4, 2), dilations=[2])


def recurrent_cases(g, x):
    """Over a window of two steps, with a batch of two."""
    window = g.Reshape(x, [2, 2, 3])
    yield from g.recurrent("RNN", window, 3, 2, direction="reverse", initial_h=g.random(1, 2, 2))
    yield from g.recurrent("GRU", window, 3, 2, activations=["Sigmoid", "Softplus"])
    yield from g.recurrent("LSTM", window, 3, 2, 2, direction="bidirectional", P=g.random(2, 6))


def quantised_cases(g, x):
    if g.opset < 11:
        return
    forms = [(0.02, np.int8(5), {}), (0.01, np.uint8(90), {})]
    if g.opset >= 21:
        forms.append((g.random(4) / 99 + 0.02, np.int8([1, -2, 3, 0]), {}))
        forms.append((g.random(1, 4, 2) / 99 + 0.02, np.zeros((1, 4, 2), np.int16), {"axis": 2, "block_size": 2}))
    for scale, zero, settings in forms:
        restored = g.DequantizeLinear(g.QuantizeLinear(x, scale, zero, **settings), scale, zero, **settings)
        yield g.Neg(restored)  # onnxruntime's optimiser fails on a reshape straight after it
    yield as_float(g, g.QuantizeLinear(g.Floor(g.Mul(x, 9.0)), 2.0, np.int8(1)))  # halves go to the even level
    levels, scale, zero = g.DynamicQuantizeLinear(x, results=3)
    weights = g.rng.integers(256, size=(3, 4, 2)).astype(np.uint8)
    products = g.MatMulInteger(levels, weights[:, 0], zero, np.uint8([7, 200])), g.ConvInteger(levels, weights, zero)
    signed = g.MatMulInteger(levels, np.int8(weights[:, 1] // 4) - 30, zero)
    yield from (scale, *(as_float(g, whole) for whole in (zero, signed, *products)))


def every_case(g):
    x = g.input("x", [1, 4, 3])
    groups = (elementwise_cases, layout_cases, reduction_cases, product_cases, recurrent_cases, quantised_cases)
    return [case for cases in groups for case in cases(g, x)]


def assert_agrees(g, results, width):
    """All results go into one C file, since compiling is what takes the time."""
    path = g.save(g.Concat(*(g.Reshape(result, [-1]) for result in results), axis=0))
    written = bundle.save(imported_controller(read_policy(path), "net", None, "physical", "test"), "bundle")
    subprocess.run(["cc", *STRICT, "-fsyntax-only", "bundle/net.c"], check=True)
    rows = normal_rows(width, 20)
    got, start = c_answers(written, rows), 0
    whole = onnxruntime_answers(g.save(g.nodes[-1].output[0]), rows)
    if not np.allclose(got, whole, rtol=2e-5, atol=2e-5):
        for result in results:
            expected = onnxruntime_answers(g.save(result), rows)
            part = got[:, start : (start := start + expected.shape[1])]
            np.testing.assert_allclose(part, expected, rtol=2e-5, atol=2e-5, err_msg=result)
    np.testing.assert_allclose(got, whole, rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize("opset", [8, 12, 24])
def test_each_operator_agrees_with_onnxruntime(opset):
    g = Graph(opset)
    assert_agrees(g, every_case(g), 12)


@pytest.mark.parametrize("opset", [7, 11, 13])
def test_constants_are_folded_by_the_rules_of_their_opset(opset):
    g = Graph(opset)
    x, weights = g.input("x", [1, 4, 3]), g.random(1, 4, 3)
    constants = [g.Softmax(weights), g.LogSoftmax(weights, axis=1), g.Pad(g.random(1, 5, 2), pads=[0, -1, 0, 0, 0, 1])]
    if opset >= 11:
        constants.append(g.DequantizeLinear(np.int8(100 * weights), 0.01, np.int8(3)))
    dropped, _ = g.Dropout(x, results=2)
    assert_agrees(g, [g.Mul(dropped, constant) for constant in constants], 12)


def test_whole_numbers_drop_fractions_and_wrap():
    g = Graph(17)
    whole = g.Cast(g.Mul(g.input("x", [1, 4, 3]), 200.0), to=TensorProto.INT32)
    byte, signed = (g.Cast(whole, to=kind) for kind in (TensorProto.UINT8, TensorProto.INT8))
    results = [g.ReduceMean(whole, axes=[2]), g.ReduceL2(whole, axes=[1]), g.Div(whole, np.int32(-7)), byte, signed]
    results += [g.Sub(byte, np.uint8(100)), g.Mul(signed, signed)]
    assert_agrees(g, [as_float(g, result) for result in results], 12)


def test_no_operator_is_left_untested():
    g = Graph(24)
    every_case(g)
    assert {node.op_type for node in g.nodes} >= OPERATORS.keys()


def random_step(g, pool):
    """One more node, or a few, on tensors that are there. Values stay moderate, so that errors stay small."""
    rng = g.rng
    x = pool[max(rng.integers(len(pool), size=2))]
    shape = g.shape(x)
    axis, width = int(rng.integers(len(shape))), shape[-1]
    twins = [other for other in pool if g.shape(other) == shape]
    twin, partial = twins[rng.integers(len(twins))], [size if rng.random() < 0.6 else 1 for size in shape]
    smooth = [
        op for op in UNARY.split() if g.has(op) and op not in ("Ceil", "Floor", "Round", "Sign", "ThresholdedRelu")
    ]
    steps = [
        *[lambda: getattr(g, rng.choice(smooth))(x)] * 4,
        *[lambda: g.layer(x, width, int(rng.integers(1, 7)), "Gemm" if len(shape) == 2 else "MatMul")] * 4,
        *[lambda: getattr(g, rng.choice(["Add", "Sub", "Mul", "Max", "Min"]))(x, twin)] * 2,
        *[lambda: getattr(g, rng.choice(["Add", "Sub", "Mul"]))(*[x, g.random(*partial)][:: rng.choice([-1, 1])])] * 2,
        lambda: g.Div(x, g.random(*partial) + 2),
        lambda: g.Clip(x, min=-0.7, max=0.9),
        lambda: g.Concat(x, twin, axis=axis),
        lambda: g.Transpose(x, perm=rng.permutation(len(shape)).tolist()),
        lambda: g.Reshape(x, [*(rng.permutation(shape) if rng.random() < 0.5 else [1, math.prod(shape)])]),
        lambda: g.Slice(x, starts=[int(rng.integers(shape[axis]))], ends=[99], axes=[axis]),
        lambda: g.Gather(x, rng.integers(shape[axis], size=3), axis=axis),
        lambda: g.Softmax(x, axis=axis),
        lambda: g.Sub(x, getattr(g, rng.choice(["ReduceMean", "ReduceMax", "ReduceLogSumExp"]))(x, axes=[axis])),
        lambda: getattr(g, rng.choice(["ReduceSum", "ReduceL2", "ReduceMin"]))(x, axes=[axis]),
    ]
    return steps[rng.integers(len(steps))]()


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_agree_with_onnxruntime(seed):
    g = Graph([9, 11, 13, 21][seed % 4], seed)
    inputs, results = [g.Identity(g.input("a", [1, 5])), g.Identity(g.input("b", [1, 2, 3]))], []
    for _ in range(5):
        pool = list(inputs)
        for _ in range(14):
            pool.append(random_step(g, pool))
        results += pool[-3:]
    assert_agrees(g, [*results, *inputs], 11)


@pytest.mark.parametrize("style", ["Gemm", "MatMul"])
def test_a_perceptron_with_its_normalisations_is_one_call_of_the_kernel(style):
    g = Graph()
    x = g.layer(g.Flatten(g.input("x", ["batch", 6])), 6, 8, style)
    x = g.Relu(g.BatchNormalization(x, g.random(8), g.random(8), g.random(8), g.random(8) + 2))
    x = g.layer(x, 8, 8, style)
    x = g.layer(g.Mul(x, g.Sigmoid(x)), 8, 3, style)
    _, network = lower(g.model(x).SerializeToString())
    first, second, third = network.step.layers
    assert (first.activation, third.activation) == ("relu", None)
    assert not any(node.startswith("exp") for node in second.activation.nodes)
    assert second.activation.evaluate({"x": np.array([[2.0]])})["y"] == pytest.approx(2 / (1 + math.exp(-2)))
    assert_agrees(g, [x], 6)


def test_the_reference_keeps_rows_apart_where_the_graph_would_mix_them():
    g = Graph()
    x = g.input("x", ["batch", 3])
    run, rows = batch_runner(g.model(g.Sub(x, g.ReduceMean(x))).SerializeToString()), normal_rows(3)
    np.testing.assert_allclose(run(rows), rows - rows.mean(axis=1, keepdims=True), atol=1e-6)
    assert run(rows[:0]).shape == (0, 3)


def test_our_own_networks_keep_their_weights_through_onnx():
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=(outputs, inputs)), rng.normal(size=outputs)) for inputs, outputs in ((3, 3), (3, 2))]
    _, network = lower(perceptron_model(layers))
    assert [layer.activation for layer in network.step.layers] == ["relu", None]
    for layer, (weight, bias) in zip(network.step.layers, layers, strict=True):
        np.testing.assert_array_equal(layer.weight, np.float32(weight))
        np.testing.assert_array_equal(layer.bias, np.float32(bias))
