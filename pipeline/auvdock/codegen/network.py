"""A network stage as what `network.c.j2` prints: loops, and calls of the dense kernel."""

from dataclasses import dataclass, field

import casadi as ca
import numpy as np

from auvdock.codegen.expressions import Statements, statements
from auvdock.codegen.perceptron import PerceptronView, perceptron_view
from auvdock.core.formula import Formula
from auvdock.core.stages import Network
from auvdock.networks.vectors import Dense, Join, MapReduce, View


@dataclass(frozen=True)
class Access:
    """vector[offset + per_entry * i + per_term * k] or, where no such rule fits, that entry of the table `lookup`."""

    vector: str
    offset: int
    per_entry: int
    per_term: int = 0
    is_constant: bool = False
    lookup: str | None = None


@dataclass(frozen=True)
class LoopView:
    entries: int
    terms: int
    start: float | None  # of the running result, `total`, in a reduction
    body: Statements
    places: dict[str, Access]  # of the formula's inputs, and of `y`


@dataclass(frozen=True)
class CallView:
    name: str
    entries: int  # rows, each one call
    source: Access
    target: Access


@dataclass(frozen=True)
class MemoryView:
    """The sizes of the vectors, where the network's input ends in its memory and its output in the next value."""

    observed: int
    size: int
    action: int


@dataclass
class NetworkView:
    vectors: dict[str, int] = field(default_factory=dict)  # on the stack
    constants: dict[str, list[float]] = field(default_factory=dict)
    lookups: dict[str, list[int]] = field(default_factory=dict)
    perceptrons: dict[str, PerceptronView] = field(default_factory=dict)
    steps: list[tuple[str, LoopView | CallView]] = field(default_factory=list)  # each with its ONNX operators
    functions: set[str] = field(default_factory=set)
    memory: MemoryView | None = None

    @property
    def is_perceptron(self) -> bool:
        """Whether one call of the dense kernel is all there is."""
        (_, first), *others = self.steps
        return not others and isinstance(first, CallView) and first.entries == 1 and first.source.offset == 0


def network_view(stage: Network, target: str) -> NetworkView:
    from auvdock.networks.lowering import lower  # onnx is slow to import

    source, *vectors = lower(stage.data)
    view, names = NetworkView(), {source: "in", vectors[-1]: "out"}
    if remembered := vectors[-1].size - stage.size:
        view.memory = MemoryView(source.size - remembered, remembered, stage.size)
    printed: list[object] = []

    def access(read: View) -> Access:
        name, positions = names[read.vector], read.positions
        offset = int(positions[0, 0])
        per_entry, per_term = (int(axis[:2][-1]) - offset for axis in (positions[:, 0], positions[0]))
        i, k = np.arange(len(positions))[:, None], np.arange(positions.shape[1])
        if (positions == offset + per_entry * i + per_term * k).all():
            return Access(name, offset, per_entry, per_term, name in view.constants)
        view.lookups[lookup := f"positions{len(view.lookups) + 1}"] = positions.ravel().tolist()
        return Access(name, 0, positions.shape[1], 1, name in view.constants, lookup)

    def loop_view(loop: MapReduce, result: Access) -> LoopView:
        body = statements(_accumulating(loop))
        view.functions |= body.functions
        places = dict(zip(loop.formula.inputs, map(access, loop.reads), strict=True)) | {"y": result}
        return LoopView(*loop.shape, loop.fold.start if loop.fold else None, body, places)

    def call_view(dense: Dense, name: str) -> CallView:
        (rows,) = dense.reads
        result = Access(name, 0, len(dense.layers[-1].bias))
        source = access(rows.arranged(lambda positions: positions[:, :1]))
        same = [
            (layer.weight.shape, layer.weight.tobytes(), layer.bias.tobytes(), layer.activation)
            for layer in dense.layers
        ]
        if same not in printed:  # the steps of a recurrent node share their weights
            printed.append(same)
            view.perceptrons[f"dense{len(printed)}"] = perceptron_view(dense.layers, target)
            view.functions |= view.perceptrons[f"dense{len(printed)}"].functions
        return CallView(f"dense{printed.index(same) + 1}", rows.shape[0], source, result)

    copies = {vector: _copies(vector.step) for vector in vectors if isinstance(vector.step, Join)}
    read = {read.vector for vector in vectors for step in copies.get(vector, [vector]) for read in step.reads}
    for vector in vectors:
        if isinstance(vector.step, np.ndarray):
            if vector in read:
                names[vector] = f"constants{len(view.constants) + 1}"
                view.constants[names[vector]] = vector.step.tolist()
            continue
        if (name := names.setdefault(vector, f"v{len(view.vectors) + 1}")) != "out":
            view.vectors[name] = vector.size
        label, offset = ", ".join(dict.fromkeys(vector.operators)) or "Copy", 0
        if isinstance(vector.step, Dense):
            view.steps.append((label, call_view(vector.step, name)))
        for loop in [vector.step] if isinstance(vector.step, MapReduce) else copies.get(vector, []):
            view.steps.append((label, loop_view(loop, Access(name, offset, 1))))
            offset += loop.shape[0]
    return view


def _copies(join: Join) -> list[MapReduce]:
    return [MapReduce.trace(lambda x: x, [part], (part.positions.size, 1)) for part in join.reads]


def _accumulating(loop: MapReduce) -> Formula:
    """The body of a loop: in a reduction, it takes `total` to its next value."""
    if not loop.fold:
        return loop.formula
    inputs, total = {name: ca.SX.sym(name) for name in loop.formula.inputs}, ca.SX.sym("total")
    return Formula.trace(inputs | {"total": total}, {"total": loop.fold.combine(total, loop.of(*inputs.values()))})
