"""A network on onnxruntime: the reference, which shares nothing with the lowering."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.ports import Port, input_ports

Runner = Callable[[Array], Array]
_ROWS_A_CALL, _PROBES = 1024, 4
_BAD_VALUES = (Fail, InvalidArgument)


def session(data: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"], enable_fallback=False)


def batch_runner(data: bytes) -> Runner:
    """From rows of the model's inputs, flattened and joined, to rows of its only output, flattened.

    A row that is an error to onnxruntime, such as one with an index out of range, gives NaN.
    """
    model = onnx.load_model_from_string(data)
    ports = input_ports(model.graph)
    probe = _probe(ports)
    try:
        run = _runner(data, ports, together=False)
        known = _answered(run, probe) or {0: run(probe[:1])[0]}  # if every row fails, that raises the cause
    except Exception as error:  # onnxruntime's errors share no base class
        raise BadInput(f"onnxruntime cannot run the model: {error}") from None
    answers = np.array(list(known.values()))
    quickest = _batched(model, ports, probe[list(known)], answers) or run

    def run_all(rows: Array) -> Array:
        with suppress(*_BAD_VALUES):
            return quickest(rows) if len(rows) else answers[:0]
        sound, missing = _answered(run, rows), np.full_like(answers[0], np.nan)
        return np.array([sound.get(at, missing) for at in range(len(rows))])

    return run_all


def _probe(ports: list[Port]) -> Array:
    """Rows that differ, and suit most graphs. Whole numbers are 0 or 1 in some, and 1 to 3 in the others."""
    whole = np.repeat([port.dtype.kind != "f" for port in ports], [port.size for port in ports])
    shares = np.random.default_rng(0).uniform(0, 1, (2, _PROBES, len(whole)))
    return np.where(whole, np.floor([2 * shares[0], 1 + 3 * shares[1]]), shares).reshape(-1, len(whole))


def _answered(run: Runner, rows: Array) -> dict[int, Array]:
    answers = {}
    for at, row in enumerate(rows):
        with suppress(*_BAD_VALUES):
            answers[at] = run(row[None])[0]
    return answers


def _batched(model: onnx.ModelProto, ports: list[Port], probe: Array, answers: Array) -> Runner | None:
    """Many rows a call are far quicker, but only some graphs keep the rows of their first axis apart."""
    if len(probe) < 2 or any(port.shape[:1] != (1,) for port in ports):
        return None
    names = {port.name for port in ports}
    for value in model.graph.input:
        if value.name in names:
            value.type.tensor_type.ClearField("shape")
    model.graph.output[0].ClearField("type")
    del model.graph.value_info[:]
    size = np.abs(answers[np.isfinite(answers)]).max(initial=0)
    try:
        run = _runner(model.SerializeToString(), ports, together=True)
        np.testing.assert_allclose(run(probe), answers, rtol=1e-3, atol=1e-4 * size, strict=True)
    except Exception:
        return None
    return run


def _runner(data: bytes, ports: list[Port], together: bool) -> Runner:
    loaded = session(data)
    names, ends = [port.name for port in ports], np.cumsum([port.size for port in ports])[:-1]

    def run(rows: Array) -> Array:
        inputs: list[Sequence[Array] | Array] = []
        for port, columns in zip(ports, np.hsplit(rows, ends), strict=True):
            each = columns.astype(port.dtype).reshape(len(rows), *port.shape)
            inputs.append(np.split(each[:, 0], range(_ROWS_A_CALL, len(rows), _ROWS_A_CALL)) if together else each)
        calls = (dict(zip(names, map(np.asarray, values), strict=True)) for values in zip(*inputs, strict=True))
        results = [loaded.run(None, feeds)[0].ravel() for feeds in calls]
        return np.concatenate(results).astype(np.float32).reshape(len(rows), -1)

    return run
