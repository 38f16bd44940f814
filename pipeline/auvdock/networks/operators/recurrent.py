"""GRU, LSTM and RNN. A step is two calls of the dense kernel, for the input and for the state, and loops over units."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from auvdock.core.record import Array
from auvdock.networks.operators.gates import Activation, activations, clipped
from auvdock.networks.operators.node import Node, Operator
from auvdock.networks.vectors import Tensor, Unsupported, View, dense, gathered, mapped

MOST_STEPS = 256  # in one call, each of which is written out in the C


@dataclass(frozen=True)
class Cell:
    """One direction of a node."""

    node: Node
    recurrence: Array
    bias: Array  # of the recurrence
    peepholes: Array
    activations: list[Activation]

    def sums(self, h: Tensor, gates: slice = slice(None)) -> list[Tensor]:
        """What the state adds to each of these gates."""
        units = self.recurrence.shape[1]
        weight, bias = self.recurrence.reshape(-1, units, units)[gates], self.bias.reshape(-1, units)[gates]
        return _split(_layer(h, weight.reshape(-1, units), bias.ravel()), len(weight))


def _rnn(cell: Cell, x: list[Tensor], h: Tensor) -> list[View]:
    f = clipped(cell.node, cell.activations[0])
    return [mapped(lambda x, h: f(x + h), *x, *cell.sums(h))]


def _gru(cell: Cell, x: list[Tensor], h: Tensor) -> list[View]:
    f, g = (clipped(cell.node, activation) for activation in cell.activations)
    resets_sum = cell.node["linear_before_reset"]
    sums = cell.sums(h, slice(3 if resets_sum else 2))
    update, reset = (mapped(lambda x, h: f(x + h), x[gate], sums[gate]) for gate in range(2))
    recalled = mapped(operator.mul, reset, sums[2] if resets_sum else h)
    candidate = mapped(lambda x, h: g(x + h), x[2], recalled if resets_sum else cell.sums(recalled, slice(2, 3))[0])
    return [mapped(lambda update, candidate, h: candidate + update * (h - candidate), update, candidate, h)]


def _lstm(cell: Cell, x: list[Tensor], h: Tensor, c: Tensor) -> list[View]:
    """As in onnxruntime, `clip` acts on the gates, and not on the cell's state."""
    (f, g), squash = (clipped(cell.node, activation) for activation in cell.activations[:2]), cell.activations[2]
    sums, peepholes = cell.sums(h), np.split(cell.peepholes, 3)

    def gate(at: int, c: Tensor) -> View:
        return mapped(lambda x, h, peephole, c: f(x + h + peephole * c), x[at], sums[at], peepholes[at], c)

    admit, candidate = gate(0, c), mapped(lambda x, h: g(x + h), x[3], sums[3])
    forget = mapped(lambda admit: 1 - admit, admit) if cell.node["input_forget"] else gate(2, c)
    following = mapped(lambda forget, c, admit, new: forget * c + admit * new, forget, c, admit, candidate)
    return [mapped(lambda output, c: output * squash(c), gate(1, following), following), following]


def _recurrent(step: Callable[..., list[View]], defaults: list[str], letters: str, node: Node) -> list[View]:
    """The sequence of outputs, then each last state."""
    (steps, batch, _), (directions, rows, units) = node.x.shape, node["R"].shape
    initial = [node.named.get(f"initial_{letter}", np.zeros((directions, batch, units))) for letter in letters]
    _require_steps(node, steps, initial)
    biases = node.constant("B", np.zeros((directions, 2 * rows)))
    peepholes = node.constant("P", np.zeros((directions, 3 * units)))
    functions, sequences, lasts = activations(node, defaults, directions), [], []
    for way in range(directions):
        cell = Cell(node, node["R"][way], biases[way, rows:], peepholes[way], list(islice(functions, len(defaults))))
        sums = _layer(node.x, node["W"][way], biases[way, :rows])
        state, outputs = [_part(value, way) for value in initial], {}
        for time in reversed(range(steps)) if way or node["direction"] == "reverse" else range(steps):
            state = [*step(cell, _split(_part(sums, time), rows // units), *state)]
            outputs[time] = state[0]
        sequences.append([outputs[time] for time in range(steps)])
        lasts.append(state)
    in_time = [h for both in zip(*sequences, strict=True) for h in both]
    return [_stacked(each) for each in (in_time, *zip(*lasts, strict=True))]


def _require_steps(node: Node, steps: int, initial: list[Tensor]) -> None:
    if node["direction"] != "forward" and any(isinstance(state, View) for state in initial):
        raise Unsupported(f"its direction is {node['direction']}, which needs later steps; export a forward one")
    if np.any(node.constant("sequence_lens", steps) != steps):
        raise Unsupported("its sequence_lens leaves steps out; export the model without that")
    if node["layout"]:
        raise Unsupported("its layout is batch first; export the model with layout 0")
    if steps > MOST_STEPS:
        raise Unsupported(f"it takes {steps:,} steps in a call, and the limit is {MOST_STEPS}; export one step")


def _layer(x: Tensor, weight: Array, bias: Array) -> Tensor:
    return mapped(operator.add, dense(x, weight), bias) if isinstance(x, View) else x @ weight.T + bias


def _part(tensor: Tensor, index: Any) -> Tensor:
    return tensor.arranged(lambda positions: positions[index]) if isinstance(tensor, View) else tensor[index]


def _split(tensor: Tensor, count: int) -> list[Tensor]:
    units = tensor.shape[-1] // count
    return [_part(tensor, np.s_[..., at * units : (at + 1) * units]) for at in range(count)]


def _stacked(tensors: Sequence[Tensor]) -> View:
    parts = gathered(tensors)
    return View(parts[0].vector, np.stack([part.positions for part in parts]))


OPERATORS: dict[str, Operator] = {
    "GRU": partial(_recurrent, _gru, ["Sigmoid", "Tanh"], "h"),
    "LSTM": partial(_recurrent, _lstm, ["Sigmoid", "Tanh", "Tanh"], "hc"),
    "RNN": partial(_recurrent, _rnn, ["Tanh"], "h"),
}
