"""What a controller is made of. A stage reads named vectors and writes others, each of them once.

A formula, a network, a table or a matrix operation computes. A block, a switch or a scan composes other stages.
"""

from auvdock.core.stages.composite import Block, Layout, Parameters, Port, Scan, Stage, State, Switch
from auvdock.core.stages.leaves import Network, Product, Solve, Table
from auvdock.core.stages.symmetric import Downdate, SymmetricProduct
from auvdock.core.stages.tuning import with_parameters
from auvdock.core.stages.wiring import children, mapped, reads, walk, writes

__all__ = [
    "Block",
    "Downdate",
    "Layout",
    "Network",
    "Parameters",
    "Port",
    "Product",
    "Scan",
    "Solve",
    "Stage",
    "State",
    "Switch",
    "SymmetricProduct",
    "Table",
    "children",
    "mapped",
    "reads",
    "walk",
    "with_parameters",
    "writes",
]
