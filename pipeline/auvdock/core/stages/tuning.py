"""Gives a block one vector of named values, of which firmware may tune some."""

from collections.abc import Mapping

from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula
from auvdock.core.stages.composite import Block, Parameters, Stage
from auvdock.core.stages.wiring import mapped, reads, walk
from auvdock.core.tunable import Tunable


def with_parameters(block: Block, vector: str, values: Mapping[str, float | Tunable], group: str = "") -> Block:
    """The block's stages read `vector`, whose entries are `values`. Users know a tunable one as <group>.<entry>.

    Constants stay in flash, so where there are both, the tunable entries move to a vector of their own.
    One that no formula reads stays a constant, since tuning it would do nothing.
    """
    read = _entries_read(block, vector, list(values))
    tunable = {name: value for name, value in values.items() if isinstance(value, Tunable) and name in read}
    constant = {name: getattr(value, "value", value) for name, value in values.items() if name not in tunable}
    own, parameters, stages = f"tuned_{vector}" if constant else vector, dict(block.parameters), block.stages
    if constant:
        parameters[vector] = Parameters.parse({"entries": list(constant), "values": list(constant.values())})
    if tunable:
        parameters[own] = Parameters(
            entries=tuple(tunable),
            values=tuple(each.value for each in tunable.values()),
            tunables={f"{group}.{name}" if group else name: each for name, each in tunable.items()},
        )
    if constant and tunable:
        if any(isinstance(at, Block) and vector in at.parameters | at.state for _, at in walk(stages)):
            raise BadInput(f"a block has a vector {vector} of its own, which hides the tunable one; rename it")
        parts = {vector: list(constant), own: list(tunable)}
        stages = mapped(stages, lambda stage: _split(stage, vector, list(values), parts))
    return block.but(stages=stages, parameters=parameters)


def _entries_read(block: Block, vector: str, entries: list[str]) -> set[str]:
    """All of them, unless it is only read whole, and by formulas."""
    readers = [stage for _, stage in walk(block.stages) if vector in reads(stage)]
    formulas = [stage for stage in readers if isinstance(stage, Formula) and stage.inputs[vector] == len(entries)]
    if not readers or len(formulas) < len(readers):
        return set(entries)
    nodes = {node for formula in formulas for node in formula.nodes}
    return {entry for at, entry in enumerate(entries) if f"input {vector} {at}" in nodes}


def _split(stage: Stage, vector: str, entries: list[str], parts: Mapping[str, list[str]]) -> Stage:
    if not isinstance(stage, Formula) or stage.inputs.get(vector) != len(entries):
        return stage
    moved = {
        f"input {vector} {entries.index(entry)}": f"input {part} {at}"
        for part, own in parts.items()
        for at, entry in enumerate(own)
    }
    inputs = stage.inputs | {part: len(own) for part, own in parts.items()}
    return stage.but(inputs=inputs, nodes=tuple(moved.get(node, node) for node in stage.nodes))
