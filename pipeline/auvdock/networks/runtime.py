"""A network on onnxruntime: the reference, which shares nothing with the lowering."""

from collections.abc import Callable, Sequence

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
        run = _runner(data, ports, together=False)
        answers = run(probe)
    except Exception as error:  # onnxruntime's errors share no base class
        raise BadInput(f"onnxruntime cannot run the model: {error}") from None
    quickest = _batched(model, ports, probe, answers) or run
    return lambda rows: quickest(rows) if len(rows) else answers[:0]


def _batched(model: onnx.ModelProto, ports: list[Port], probe: Array, answers: Array) -> Runner | None:
    """Many rows a call are far quicker, but only some graphs keep the rows of their first axis apart."""
    if any(port.shape[:1] != (1,) for port in ports):
        return None
    names = {port.name for port in ports}
    for value in model.graph.input:
        if value.name in names:
            value.type.tensor_type.ClearField("shape")
    model.graph.output[0].ClearField("type")
    del model.graph.value_info[:]
    try:
        run = _runner(model.SerializeToString(), ports, together=True)
        np.testing.assert_allclose(run(probe), answers, rtol=1e-3, atol=1e-4 * np.abs(answers).max(), strict=True)
    except Exception:
        return None
    return run


def _runner(data: bytes, ports: list[Port], together: bool) -> Runner:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"], enable_fallback=False)
    names, ends = [port.name for port in ports], np.cumsum([port.size for port in ports])[:-1]

    def run(rows: Array) -> Array:
        inputs: list[Sequence[Array] | Array] = []
        for port, columns in zip(ports, np.hsplit(rows, ends), strict=True):
            each = columns.astype(port.dtype).reshape(len(rows), *port.shape)
            inputs.append(np.split(each[:, 0], range(_ROWS_A_CALL, len(rows), _ROWS_A_CALL)) if together else each)
        calls = (dict(zip(names, map(np.asarray, values), strict=True)) for values in zip(*inputs, strict=True))
        results = [session.run(None, feeds)[0].ravel() for feeds in calls]
        return np.concatenate(results).astype(np.float32).reshape(len(rows), -1)

    return run
