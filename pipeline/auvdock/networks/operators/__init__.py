"""How each ONNX operator becomes vectors. A result is given the shape that ONNX infers for it."""

from auvdock.networks.operators import elementwise, layout, products, quantisation, recurrent, reductions
from auvdock.networks.operators.node import Operator

OPERATORS: dict[str, Operator] = {
    name: operator
    for group in (elementwise, layout, products, quantisation, recurrent, reductions)
    for name, operator in group.OPERATORS.items()
}
