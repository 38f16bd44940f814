"""A perceptron as the tuned kernel prints it.

Layer k, counted from 1, is the C function `<c_name>_layer<k>`. A layer skips the inputs that a ReLU has made zero, so
its cost depends on the data. For the worst case, generate and count `networks.perceptron.all_firing(perceptron)`: it
has the same shapes, so its C differs only in the numbers of its arrays, and every unit fires on any real input.
"""

from dataclasses import dataclass

from auvdock.codegen.expressions import Statements, statements
from auvdock.core.formula import Formula
from auvdock.networks.perceptron import Layer, Perceptron


@dataclass(frozen=True)
class PerceptronView:
    layers: list[tuple[Layer, Statements | None]]
    functions: set[str]


def perceptron_view(perceptron: Perceptron, target: str) -> PerceptronView:
    layers = [
        (layer, statements(layer.activation) if isinstance(layer.activation, Formula) else None)
        for layer in perceptron.layers
    ]
    return PerceptronView(layers, set().union(*(formula.functions for _, formula in layers if formula)))
