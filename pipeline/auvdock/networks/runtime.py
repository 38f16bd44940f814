"""A network on onnxruntime: the reference, which shares nothing with the lowering."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument

from auvdock.core.errors import BadInput
from auvdock.core.record import Array
from auvdock.networks.memory import initial_memory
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
    """From rows of the model's inputs, flattened and joined, to rows of its outputs, likewise.

    A row that is an error to onnxruntime, such as one with an index out of range, gives NaN.
    """
    model = onnx.load_model_from_string(data)
    data = model.SerializeToString() if _without_saturation(model) else data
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


def episode_runner(data: bytes) -> Runner:
    """From the observations of each step after a reset to the actions."""
    run, initial = batch_runner(data), initial_memory(onnx.load_model_from_string(data).graph)

    def run_episode(rows: Array) -> Array:
        actions, memory = [], initial
        for row in rows:
            action, memory = np.split(run(np.append(row, memory)[None])[0], [-initial.size])
            actions.append(action)
        return np.array(actions)

    return run_episode if initial.size else run


def _without_saturation(model: onnx.ModelProto) -> bool:
    """Makes signed weights unsigned, and says whether there were any.

    On some x86 processors onnxruntime saturates its products of unsigned and signed bytes.
    """
    signed = {tensor.name: tensor for tensor in model.graph.initializer if tensor.data_type == onnx.TensorProto.INT8}
    products = [node for node in model.graph.node if node.op_type in ("MatMulInteger", "ConvInteger")]
    products = [node for node in products if signed.keys() >= set(filter(None, node.input[1::2]))]
    for number, node in enumerate(products):
        node.input.extend([""] * (4 - len(node.input)))
        for at in (1, 3):  # the weights, and their zero point
            values = numpy_helper.to_array(signed[node.input[at]]) if node.input[at] else np.zeros(())
            node.input[at] = f"unsigned {number} {at}"
            unsigned = np.asarray(values.astype(int) + 128, np.uint8)
            model.graph.initializer.append(numpy_helper.from_array(unsigned, node.input[at]))
    return bool(products)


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
    if any(node.op_type == "DynamicQuantizeLinear" for node in model.graph.node):
        return None  # its scale is shared by the rows, which may change their answers too little for the probe to show
    names = {port.name for port in ports}
    for value in model.graph.input:
        if value.name in names:
            value.type.tensor_type.ClearField("shape")
    for value in model.graph.output:
        value.ClearField("type")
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
            with np.errstate(over="ignore"):  # in half precision
                each = columns.astype(port.dtype).reshape(len(rows), *port.shape)
            inputs.append(np.split(each[:, 0], range(_ROWS_A_CALL, len(rows), _ROWS_A_CALL)) if together else each)
        calls = (dict(zip(names, map(np.asarray, values), strict=True)) for values in zip(*inputs, strict=True))
        outputs = zip(*(loaded.run(None, feeds) for feeds in calls), strict=True)
        return np.hstack([np.concatenate(each, None).reshape(len(rows), -1) for each in outputs], dtype=np.float32)

    return run
