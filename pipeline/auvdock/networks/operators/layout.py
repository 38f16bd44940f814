"""Operators that only move numbers about."""

import casadi as ca
import numpy as np

from auvdock.core.record import Array
from auvdock.networks.operators.node import Node, Operator
from auvdock.networks.operators.reductions import SUM
from auvdock.networks.vectors import Unsupported, View, gathered, mapped, reduced


def padded(view: View, pads: Array, value: float = 0.0) -> View:
    """`pads` are the counts before every axis, then those after."""
    if not np.any(pads):
        return view
    inside, outside = gathered([view, value])
    widths = np.reshape(pads, (2, -1)).T
    return inside.arranged(lambda positions: np.pad(positions, widths, constant_values=outside.positions.item()))


def _concat(node: Node) -> View:
    parts = gathered(node.inputs)
    return View(parts[0].vector, np.concatenate([part.positions for part in parts], node["axis"]))


def _dropout(node: Node) -> View:
    if node["training_mode"]:
        raise Unsupported("it drops values at random; export the model in evaluation mode")
    return node.x


def _gather(node: Node) -> View:
    chosen, axis = node.inputs[1], node["axis"] % len(node.x.shape)
    if not isinstance(chosen, View):
        return node.x.arranged(lambda positions: np.take(positions, chosen, axis))
    count = node.x.shape[axis]  # an index that is computed, such as an action's, picks its entry out of a sum
    node.faults.append(mapped(lambda index: ca.logic_or(index < -count, index >= count), chosen))
    entries = node.x.reshape((int(np.prod(node.x.shape[:axis])), 1, count, -1))
    picked = mapped(
        lambda entry, at, index: ca.if_else(ca.logic_or(index == at, index + count == at), entry, 0),
        *(entries, np.arange(count)[:, None], chosen.reshape((-1, 1, 1))),
    )
    return reduced(SUM, picked, [2])


def _pad(node: Node) -> View:
    rank = len(node.shape)
    pads = np.zeros((2, rank), int)
    pads[:, node.constant("axes", range(rank))] = np.reshape(node["pads"], (2, -1))
    removed, pads = np.maximum(-pads, 0), np.maximum(pads, 0)
    kept = tuple(map(slice, removed[0], node.x.shape - removed[1]))
    x = node.x.arranged(lambda positions: positions[kept])
    if node["mode"] != "constant":
        return x.arranged(lambda positions: np.pad(positions, pads.T, node["mode"]))
    return padded(x, pads, node.constant("constant_value", node.constant("value", 0.0)))


def _slice(node: Node) -> View:
    starts, window = node["starts"], [slice(None)] * len(node.shape)
    axes, steps = node.constant("axes", range(len(starts))), node.constant("steps", [1] * len(starts))
    for axis, start, end, step in zip(axes, starts, node["ends"], steps, strict=True):
        window[axis] = slice(max(start, -node.x.shape[axis]), end, step)
    return node.x.arranged(lambda positions: positions[tuple(window)])


def _split(node: Node) -> list[View]:
    ends = np.cumsum([shape[node["axis"]] for shape in node.shapes])
    return [View(node.x.vector, part) for part in np.split(node.x.positions, ends[:-1], node["axis"])]


OPERATORS: dict[str, Operator] = {
    **dict.fromkeys(["Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze"], lambda node: node.x),
    "Concat": _concat,
    "Dropout": _dropout,
    "Expand": lambda node: node.x.arranged(lambda positions: np.broadcast_to(positions, node.shape)),
    "Gather": _gather,
    "Pad": _pad,
    "Slice": _slice,
    "Split": _split,
    "Tile": lambda node: node.x.arranged(lambda positions: np.tile(positions, node["repeats"])),
    "Transpose": lambda node: node.x.arranged(lambda positions: positions.transpose(node["perm"])),
}
