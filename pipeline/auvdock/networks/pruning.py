"""The part of an ONNX model that some of its tensors depend on."""

import math
from collections.abc import Iterable
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

import onnx

from auvdock.core.errors import BadInput, unknown

MOST_NODES, MOST_WEIGHTS = 10_000, 5_000_000


def pruned(model: onnx.ModelProto, *outputs: str) -> onnx.ModelProto:
    """Also drops the exporter's notes, which hold paths on the machine that it ran on."""
    graph = model.graph
    declared = {value.name: value for value in (*graph.value_info, *graph.input, *graph.output)}
    for output in outputs:
        if output not in declared and not any(output in node.output for node in graph.node):
            raise unknown("output", output, [value.name for value in graph.output])
    nodes = nodes_for(graph, outputs)
    if len(nodes) > MOST_NODES:
        raise BadInput(f"the output {outputs[0]!r} needs {len(nodes):,} nodes, and the limit is {MOST_NODES:,}")
    needed = {*outputs, *(name for node in nodes for name in node.input)}
    kept = onnx.GraphProto(
        name=graph.name or "policy",
        node=nodes,
        input=[value for value in graph.input if value.name in needed],
        output=[declared.get(output, onnx.ValueInfoProto(name=output)) for output in outputs],
        initializer=[tensor for tensor in graph.initializer if tensor.name in needed],
        sparse_initializer=[sparse for sparse in graph.sparse_initializer if sparse.values.name in needed],
    )
    if (count := sum(abs(math.prod(t.dims)) for t in (*tensors(kept), *kept.sparse_initializer))) > MOST_WEIGHTS:
        raise BadInput(f"the output {outputs[0]!r} needs {count:,} weights, and the limit is {MOST_WEIGHTS:,}")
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


def nodes_for(graph: onnx.GraphProto, outputs: Iterable[str]) -> list[onnx.NodeProto]:
    needed, nodes = set(outputs), []
    for node in reversed(graph.node):
        if needed.intersection(filter(None, node.output)):
            needed.update(node.input)
            nodes.append(node)
    return nodes[::-1]


def tensors(graph: onnx.GraphProto) -> Iterable[onnx.TensorProto]:
    """All that the graph stores."""
    yield from graph.initializer
    yield from (part for sparse in graph.sparse_initializer for part in (sparse.values, sparse.indices))
    yield from (attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t"))


def sort_nodes(graph: onnx.GraphProto) -> None:
    """Puts each after those that it reads. onnxruntime's converter to half precision leaves them out of order."""
    writers = {name: at for at, node in enumerate(graph.node) for name in node.output if name}
    earlier = {at: [writers[name] for name in node.input if name in writers] for at, node in enumerate(graph.node)}
    if any(writer > at for at, before in earlier.items() for writer in before):
        with suppress(CycleError):  # the lowering names the node
            set_nodes(graph, [graph.node[at] for at in TopologicalSorter(earlier).static_order()])


def set_nodes(graph: onnx.GraphProto, nodes: Iterable[onnx.NodeProto]) -> None:
    """They may be the graph's own."""
    copies = onnx.GraphProto(node=nodes)
    graph.ClearField("node")
    graph.node.extend(copies.node)
