"""How each ONNX operator becomes vectors. A result is given the shape that ONNX infers for it."""

from auvdock.networks.operators import elementwise, layout, products, reductions
from auvdock.networks.operators.node import Operator

OPERATORS: dict[str, Operator] = elementwise.OPERATORS | layout.OPERATORS | products.OPERATORS | reductions.OPERATORS
