"""Reads a user's ONNX file: chooses the action, prunes the rest, and embeds weights from side files."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, Message
from onnx import external_data_helper

from auvdock.core.errors import BadInput, unknown
from auvdock.networks.memory import require_no_memory

MOST_BYTES, MOST_NODES, MOST_WEIGHTS = 200_000_000, 10_000, 5_000_000
OLDEST_OPSET = 7  # before it, operators broadcast by other rules
_ZIP = b"PK\x03\x04"
_NO_ACTION = re.compile("state|recurrent|memory|hidden|value|critic|log_?prob|log_?std|entropy|shape|version", re.I)


def read_policy(path: Path, output: str | None = None) -> onnx.ModelProto:
    """The part of the model that `output`, or else its action, depends on. Its nodes and weights are untouched."""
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
    model = pruned(whole, output)
    require_no_memory(whole, model.graph)
    for tensor in _tensors(model.graph):
        if external_data_helper.uses_external_data(tensor):
            _embed(tensor, path.parent)
    return model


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


def pruned(model: onnx.ModelProto, output: str | None = None) -> onnx.ModelProto:
    """Also drops the exporter's notes, which hold paths on the machine that it ran on."""
    graph, output = model.graph, _action(model.graph) if output is None else output
    declared = {value.name: value for value in (*graph.value_info, *graph.input, *graph.output)}
    if output not in declared and not any(output in node.output for node in graph.node):
        raise unknown("output", output, [value.name for value in graph.output])
    needed, nodes = {output}, []
    for node in reversed(graph.node):
        if needed.intersection(filter(None, node.output)):
            needed.update(node.input)
            nodes.append(node)
    if len(nodes) > MOST_NODES:
        raise BadInput(f"the output {output!r} needs {len(nodes):,} nodes, and the limit is {MOST_NODES:,}")
    kept = onnx.GraphProto(
        name=graph.name or "policy",
        node=nodes[::-1],
        input=[value for value in graph.input if value.name in needed],
        output=[declared.get(output, onnx.ValueInfoProto(name=output))],
        initializer=[tensor for tensor in graph.initializer if tensor.name in needed],
        sparse_initializer=[sparse for sparse in graph.sparse_initializer if sparse.values.name in needed],
    )
    if (count := sum(abs(math.prod(t.dims)) for t in (*_tensors(kept), *kept.sparse_initializer))) > MOST_WEIGHTS:
        raise BadInput(f"the output {output!r} needs {count:,} weights, and the limit is {MOST_WEIGHTS:,}")
    for item in (*kept.node, *kept.input, *kept.output, *kept.initializer):
        item.ClearField("doc_string")
        item.ClearField("metadata_props")
    return onnx.ModelProto(
        ir_version=model.ir_version,
        producer_name=model.producer_name,
        producer_version=model.producer_version,
        opset_import=model.opset_import,
        functions=model.functions,
        graph=kept,
    )


def _action(graph: onnx.GraphProto) -> str:
    """Judged by name. A guess between two likely outputs could fly the wrong one, so then the user chooses."""
    names = [value.name for value in graph.output]
    likely = [name for name in names if not _NO_ACTION.search(name)] or names
    for word in ("act", "determin"):
        likely = [name for name in likely if word in name.lower()] or likely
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


def _tensors(graph: onnx.GraphProto) -> Iterable[onnx.TensorProto]:
    yield from graph.initializer
    yield from (part for sparse in graph.sparse_initializer for part in (sparse.values, sparse.indices))
    yield from (attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t"))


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
