"""Stacks the frames that an exported policy takes, since its file does not hold the wrapper that did so."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from auvdock.core.errors import BadInput, require_known
from auvdock.networks.memory import add_memory, start_from
from auvdock.networks.ports import observed_ports
from auvdock.networks.pruning import set_nodes

_PADDINGS = ("zero", "reset")  # Gymnasium's words


def stack_frames(model: onnx.ModelProto, count: int, padding: str | None) -> None:
    """The model's one observed input is `count` frames, oldest first. It is made to take only the newest."""
    graph = model.graph
    port, *others = observed_ports(graph)
    if others or count < 2 or port.size % count:
        taken = " and ".join(f"{at.size} in {at.name!r}" for at in (port, *others))
        raise BadInput(f"--frames needs one input that holds two or more equal frames, not {count} in its {taken}")
    if padding is None:
        raise BadInput(
            "say what stood for the frames before the first: --padding zero, as in VecFrameStack, "
            "or --padding reset, the first frame again, as in Gymnasium's FrameStackObservation"
        )
    require_known("padding", [padding], _PADDINGS)
    width, kind = port.size // count, helper.np_dtype_to_tensor_dtype(port.dtype)
    frame = helper.make_tensor_value_info(f"{port.name} frame", kind, [1, width])
    next(value for value in graph.input if value.name == port.name).CopyFrom(frame)
    constants = {"stack shape": np.array(port.shape, np.int64), "later frames": np.arange(1, count, dtype=np.int64)}
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    model.ir_version = max(model.ir_version, 4)  # from which a weight need not be an input
    nodes = [
        helper.make_node("Cast", [frame.name], ["newest frame"], to=TensorProto.FLOAT),
        helper.make_node("Mul", ["repeats frame", "newest frame"], ["frame padding"]),
        helper.make_node("Add", ["earlier frames", "frame padding"], ["padded frames"]),
        helper.make_node("Concat", ["padded frames", "newest frame"], ["all frames"], axis=0),
        helper.make_node("Gather", ["all frames", "later frames"], ["kept frames"]),
        helper.make_node("Sub", ["repeats frame", "repeats frame"], ["repeats no more"]),
        helper.make_node("Reshape", ["all frames", "stack shape"], ["stacked frames"]),
        helper.make_node("Cast", ["stacked frames"], [port.name], to=kind),
    ]
    set_nodes(graph, [*nodes, *graph.node])
    add_memory(
        graph, helper.make_tensor_value_info("earlier frames", TensorProto.FLOAT, [count - 1, width]), "kept frames"
    )
    add_memory(graph, helper.make_tensor_value_info("repeats frame", TensorProto.FLOAT, [1]), "repeats no more")
    start_from(model, "repeats frame", np.array([padding == "reset"], np.float32))
