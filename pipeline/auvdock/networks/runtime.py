"""A network on onnxruntime: the reference, which shares nothing with the lowering."""

from collections.abc import Callable

import numpy as np
import onnx
import onnxruntime

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.ports import Port, input_ports

Runner = Callable[[Array], Array]
_ROWS_A_CALL = 1024


def batch_runner(data: bytes) -> Runner:
    """From rows of the model's inputs, flattened and joined, to rows of its only output, flattened."""
    model = onnx.load_model_from_string(data)
    ports = input_ports(model.graph)
    probe = np.random.default_rng(0).uniform(0, 1, (7, sum(port.size for port in ports)))
    try:
        run, rows_a_call = _runner(data, ports), 1
        answers = np.concatenate([run(row[None]) for row in probe])
    except Exception as error:  # onnxruntime's errors share no base class
        raise BadInput(f"onnxruntime cannot run the model: {error}") from None
    if batched := _batched(model, ports, probe, answers):
        run, rows_a_call = batched, _ROWS_A_CALL

    def run_all(rows: Array) -> Array:
        parts = [run(rows[at : at + rows_a_call]) for at in range(0, len(rows), rows_a_call)]
        return np.concatenate([answers[:0], *parts])

    return run_all


def _batched(model: onnx.ModelProto, ports: list[Port], probe: Array, answers: Array) -> Runner | None:
    """Many rows a call are far quicker, but only some graphs keep the rows of their first axis apart."""
    if any(port.shape[:1] != (1,) for port in ports):
        return None
    names = {port.name for port in ports}
    for value in (*(value for value in model.graph.input if value.name in names), *model.graph.output):
        value.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    try:
        run = _runner(model.SerializeToString(), ports)
        np.testing.assert_allclose(run(probe), answers, rtol=1e-3, atol=1e-4 * np.abs(answers).max(), strict=True)
    except Exception:
        return None
    return run


def _runner(data: bytes, ports: list[Port]) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"], enable_fallback=False)
    ends = np.cumsum([port.size for port in ports]).tolist()

    def run(rows: Array) -> Array:
        feeds = {}
        for port, end in zip(ports, ends, strict=True):
            shape = port.shape if len(rows) == 1 else (len(rows), *port.shape[1:])
            feeds[port.name] = rows[:, end - port.size : end].astype(port.dtype).reshape(shape)
        return np.asarray(session.run(None, feeds)[0], np.float32).reshape(len(rows), -1)

    return run
