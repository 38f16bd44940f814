"""Imported networks that are defined for only some inputs."""

import numpy as np
import pytest
from onnx import TensorProto

from auvdock import BadInput, import_onnx
from auvdock.core.guard import Status
from auvdock.core.signal import ranges
from graphs import Graph, c_answers, onnxruntime_answers


def assert_imports(path, rows, low, high):
    bundle = import_onnx(path, "policy", "bundle")
    np.testing.assert_allclose(
        ranges(bundle.controller.observations), np.broadcast_arrays(low, high, rows[0])[:2], atol=1e-4
    )
    np.testing.assert_allclose(c_answers(bundle, rows), onnxruntime_answers(path, rows), atol=1e-5)
    assert not statuses(bundle, rows).any()
    return bundle


def statuses(bundle, rows):
    pilot = bundle.pilot()
    pilot.reset(np.zeros((len(rows), len(bundle.controller.commands))))
    return pilot.step(np.float32(rows))[1]


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [(TensorProto.UINT8, 0, 255), (TensorProto.INT8, -128, 127), (TensorProto.UINT32, 0, np.inf)],
)
def test_an_integer_input_has_the_range_of_its_type(kind, low, high):
    g = Graph()
    x = g.Div(g.Cast(g.input("pixels", ["batch", 6], kind), to=TensorProto.FLOAT), 255.0)
    path = g.save(g.perceptron(g.Sub(x, g.ReduceMean(x)), (6, 8, 2)))
    bundle = assert_imports(path, g.rng.integers(low, low + 256, (50, 6)), low, high)
    assert statuses(bundle, [[low - 1] * 6]) == Status.OUT_OF_RANGE


def test_an_input_of_bytes_is_not_attached_to_signed_observations():
    g = Graph()
    path = g.save(g.layer(g.Cast(g.input("obs", [1, 2], TensorProto.UINT8), to=TensorProto.FLOAT), 2, 1))
    with pytest.raises(BadInput, match="whole numbers from 0 to 255"):
        import_onnx(path, "policy", "bundle", project="dc_motor")


def test_an_index_has_the_range_of_its_table():
    g = Graph()
    embedded = g.Gather(g.random(5, 3), g.input("mode", [1], TensorProto.INT64))
    path = g.save(g.perceptron(g.Concat(embedded, g.input("obs", [1, 1]), axis=1), (4, 8, 2)))
    assert_imports(path, np.array([np.arange(-5, 5), g.random(10)]).T, [-5, -np.inf], [4, np.inf])


@pytest.mark.parametrize(
    ("build", "low", "high"),
    [
        (lambda g, x: g.Log(x), 0, np.inf),
        (lambda g, x: g.Log(g.Add(g.Div(x, 4.0), 1.0)), -4, np.inf),
        (lambda g, x: g.Sqrt(g.Sub(np.arange(1.0, 13), x)), -np.inf, np.arange(1, 13)),
        (lambda g, x: g.Add(g.Acos(g.Mul(x, 0.5)), g.Sqrt(x)), 0, 2),
        (lambda g, x: g.Atanh(x), -1, 1),
        (lambda g, x: g.Where(g.Greater(x, 0.5), g.Log(x), x), -np.inf, np.inf),
        (lambda g, x: g.Log(g.Add(g.Abs(x), 1.0)), -np.inf, np.inf),
    ],
)
def test_an_input_has_the_range_in_which_its_operators_are_defined(build, low, high):
    g = Graph()
    path = g.save(g.perceptron(build(g, g.input("obs", [1, 12])), (12, 8, 2)))
    assert_imports(path, g.rng.uniform(0.01, 0.99, (50, 12)), low, high)


def test_an_entry_whose_nan_is_discarded_keeps_its_whole_range():
    g = Graph()
    x = g.input("obs", [1, 2])
    path = g.save(g.Concat(g.Split(g.Sqrt(x), axis=1, results=2)[0], x, axis=1))
    assert_imports(path, np.array([[4.0, -1.0]]), -np.inf, np.inf)


@pytest.mark.parametrize(
    "build",
    [
        lambda g, a, b: g.Cast(g.Div(a, g.Sub(a, b)), to=TensorProto.FLOAT),
        lambda g, a, b: g.Gather(g.random(4), g.Mul(a, b)),
    ],
)
def test_what_onnx_calls_an_error_is_a_fault(build):
    g = Graph()
    path = g.save(g.Tanh(build(g, *(g.input(name, [1], TensorProto.INT64) for name in "ab"))))
    bundle = assert_imports(path, np.array([[3, 1], [-1, 2], [2, 1]]), -np.inf, np.inf)
    assert statuses(bundle, [[3, 3]]) == Status.FAULT and not c_answers(bundle, [[3, 3]]).any()


def test_a_nan_that_no_range_rules_out_is_named():
    g = Graph()
    scores = g.perceptron(g.Log(g.layer(g.input("obs", [1, 3]), 3, 20)), (20, 8, 2))
    with pytest.raises(BadInput, match="Log node '/net/Log_1' gives NaN"):
        import_onnx(g.save(scores), "policy", "bundle")
