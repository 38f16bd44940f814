"""Importing policies that are quantised, or in half precision."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16

from auvdock import BadInput, import_onnx, import_torch, verify
from graphs import Graph, c_answers, c_episode, normal_rows, onnxruntime_episode

ROWS = normal_rows(7, 500)
MEMORY = {"h_in": "h_out"}


def policy(has_memory=False):
    g = Graph()
    x = g.Relu(g.perceptron(g.input("obs", ["batch", 7]), (7, 64, 32), "Tanh", "MatMul"))
    if has_memory:
        x = g.Tanh(g.Add(x, g.layer(g.input("h_in", ["batch", 32]), 32, 32, "MatMul")), to_name="h_out")
    model = g.model(g.Identity(g.layer(x, 32, 2), to_name="action"), *[x] * has_memory)
    return onnx.shape_inference.infer_shapes(model)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.rows = iter([{"obs": normal_rows(7, 100, seed=1)}])

    def get_next(self):
        return next(self.rows, None)


def errors(pairs=(), rows=ROWS):
    bundle = import_onnx("policy.onnx", "policy", "bundle")
    expected = onnxruntime_episode("policy.onnx", rows, dict(pairs))
    return np.abs(c_episode(bundle, rows) - expected).max(axis=1)


def assert_same_but_for_a_few_levels(error, level):
    assert (error > 1e-5).mean() <= 0.02 and error.max() < level


@pytest.mark.parametrize("options", [{}, {"per_channel": True, "activation_type": quantization.QuantType.QUInt8}])
def test_static_quantisation(options):
    quantization.quantize_static(policy(), "policy.onnx", Calibration(), reduce_range=True, **options)
    assert_same_but_for_a_few_levels(errors(), 0.03)


@pytest.mark.parametrize(
    "options", [{"reduce_range": True}, {"per_channel": True, "weight_type": quantization.QuantType.QUInt8}]
)
def test_dynamic_quantisation(options):
    quantization.quantize_dynamic(policy(), "policy.onnx", **options)
    assert_same_but_for_a_few_levels(errors(rows=np.vstack([ROWS, np.zeros(7), np.ones(7), -np.ones(7)])), 0.03)


def test_quantised_operators_of_other_forms_are_refused_with_the_forms_that_work():
    quantization.quantize_static(policy(), "policy.onnx", Calibration(), quantization.QuantFormat.QOperator)
    with pytest.raises(BadInput, match=r"QLinearMatMul node .* QDQ"):
        import_onnx("policy.onnx", "policy", "bundle")


@pytest.mark.parametrize("keep_io_types", [False, True])
def test_half_precision(keep_io_types):
    onnx.save(convert_float_to_float16(policy(), keep_io_types=keep_io_types), "policy.onnx")
    assert errors().max() < 2e-3


def test_rounding_to_half_precision_is_numpys():
    g = Graph()
    bundle = import_onnx(g.save(g.Cast(g.input("obs", [1, 1], TensorProto.FLOAT16), to=1)), "policy", "bundle")
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[:-1] + halves[1:]) / 2
    rows = np.concatenate([halves, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [65519]], dtype="f4")
    np.testing.assert_array_equal(c_answers(bundle, rows[:, None]).ravel(), rows.astype(np.float16))


@pytest.mark.parametrize("kind", ["half", "dynamic"])
def test_memory_in_low_precision_is_verified_and_wrong_c_still_fails(kind):
    if kind == "half":
        onnx.save(convert_float_to_float16(policy(True)), "policy.onnx")
    else:
        quantization.quantize_dynamic(policy(True), "policy.onnx", reduce_range=True)
    assert errors(MEMORY, ROWS[:200]).max() < (3e-3 if kind == "half" else 0.03)
    source = Path("bundle/policy.c")
    source.write_text(source.read_text().replace("status |= keep(", "next[3] *= 0.9f; status |= keep("))
    assert any(failure.startswith("identical inputs") for failure in verify("bundle").failures)


def test_a_torch_module_in_half_precision():
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(7, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2)).half()
    expected = module(torch.tensor(ROWS).half()).detach()
    np.testing.assert_allclose(c_answers(import_torch(module, "policy", "bundle"), ROWS), expected, atol=2e-3)
