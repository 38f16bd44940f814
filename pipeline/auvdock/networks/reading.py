"""Reads a user's ONNX file: chooses the action, prunes the rest, and embeds weights from side files."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import onnx
from google.protobuf.message import DecodeError, Message
from onnx import external_data_helper

from auvdock.core.errors import BadInput, require_known
from auvdock.networks.functions import inlined
from auvdock.networks.memory import RECURRENT_OPERATORS
from auvdock.networks.memory.cells import carried, make_time_major
from auvdock.networks.memory.pairing import last_states, paired
from auvdock.networks.pruning import pruned, sort_nodes, tensors

Memory = Mapping[str, str] | Literal["carry", "none"]
MOST_BYTES = 200_000_000
OLDEST_OPSET = 7  # before it, operators broadcast by other rules
_ZIP = b"PK\x03\x04"
_NO_ACTION = re.compile("state|recurrent|memory|hidden|value|critic|log_?prob|log_?std|entropy|shape|version", re.I)


def read_policy(path: Path, output: str | None = None, memory: Memory | None = None) -> onnx.ModelProto:
    """The part of the model that `output`, or else its action, depends on, as one step with its memory."""
    if not path.is_file():
        raise BadInput("there is no such file")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise BadInput(f"it has {size:,} bytes, and the limit is {MOST_BYTES:,}")
    if (data := path.read_bytes()).startswith(_ZIP):
        raise BadInput(
            "it is a saved Stable-Baselines3 model, not ONNX; load it in Python, and pass it to auvdock.import_sb3"
            if b"policy.pth" in data
            else "it is a zip archive, such as torch or Keras saves, not ONNX; export the model as ONNX"
        )
    whole = parse(data)
    sort_nodes(whole.graph)
    if isinstance(memory, str):
        require_known("kind of memory", [memory], ["carry", "none"])
    if any(node.op_type in RECURRENT_OPERATORS for function in whole.functions for node in function.node):
        whole = inlined(whole)
    action = _action(whole.graph) if output is None else output
    pairs = memory if isinstance(memory, Mapping) else {}
    model = pruned(whole, action) if memory == "none" else paired(whole, action, pairs)
    for tensor in tensors(model.graph):
        if external_data_helper.uses_external_data(tensor):
            _embed(tensor, path.parent)
    if memory != "carry" and not any(node.op_type in RECURRENT_OPERATORS for node in model.graph.node):
        return model
    make_time_major(model.graph)
    return model if memory == "none" else carried(model, is_asked=memory == "carry")


def parse(data: bytes) -> onnx.ModelProto:
    try:
        model = onnx.load_model_from_string(data)
    except DecodeError:
        model = onnx.ModelProto()
    opsets = [entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")]
    if not (opsets and model.graph.output) or _has_broken_text(model):
        raise BadInput("it is truncated, damaged or not an ONNX model; copy or export it again")
    if opsets[0] < OLDEST_OPSET:
        raise BadInput(f"it uses opset {opsets[0]}; export it with opset {OLDEST_OPSET} or later")
    return model


def _action(graph: onnx.GraphProto) -> str:
    """Judged by name. A guess between two likely outputs could fly the wrong one, so then the user chooses."""
    names = [value.name for value in graph.output]
    likely = [name for name in names if not _NO_ACTION.search(name)] or names
    for word in ("act", "determin"):
        likely = [name for name in likely if word in name.lower()] or likely
    states = last_states(graph)
    likely = [name for name in likely if name not in states] or likely
    if len(likely) > 1:
        choices = ", ".join(f"{value.name!r} {_shown(value)}" for value in graph.output[:20])
        raise BadInput(f"its names do not say which output is the action; pass --output with one of: {choices}")
    return str(likely[0])


def _has_broken_text(message: Message) -> bool:
    """Protobuf hands back a name that is not UTF-8 as bytes."""
    for field, value in message.ListFields():
        if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE):
            for item in [value] if isinstance(value, str | bytes | Message) else value:
                if isinstance(item, bytes) or (isinstance(item, Message) and _has_broken_text(item)):
                    return True
    return False


def _shown(value: onnx.ValueInfoProto) -> str:
    return "[" + ", ".join(str(axis.dim_value or "?") for axis in value.type.tensor_type.shape.dim) + "]"


def _embed(tensor: onnx.TensorProto, folder: Path) -> None:
    location = next((entry.value for entry in tensor.external_data if entry.key == "location"), "")
    try:
        side = (folder / location).resolve()
        if not side.is_relative_to(folder.resolve()):
            raise BadInput(
                f"its side file {location!r} is outside the model's folder; export it again beside the model"
            )
        if not side.is_file():
            raise BadInput(f"its side file {location!r} is missing; copy that into {folder.resolve()} too")
        if side.stat().st_size > MOST_BYTES:
            raise BadInput(f"its side file {location!r} is over the limit of {MOST_BYTES:,} bytes")
        external_data_helper.load_external_data_for_tensor(tensor, str(folder.resolve()))
    except (ValueError, onnx.checker.ValidationError) as error:
        raise BadInput(f"its side file {location!r} is truncated or unusable: {error}") from None
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")
