"""From a network's discrete action to the row of numbers that it stands for."""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol
from auvdock.core.record import Array
from auvdock.core.stages import Stage, Table

Rows = Sequence[Sequence[float]] | Array


def first_best(scores: Symbol, options: Sequence[Symbol]) -> Symbol:
    """The option of the first greatest score."""
    best, greatest = options[0], scores[0]
    for at in range(1, len(options)):
        better = greatest < scores[at]
        best, greatest = ca.if_else(better, options[at], best), ca.if_else(better, scores[at], greatest)
    return best


def choice_stages(source: str, size: int, rows: Rows, target: str) -> dict[str, Stage]:
    """Write one of `rows` to `target`. `source` is the row's index if its `size` is one, and else a score for each."""
    stages: dict[str, Stage] = {}
    if size > 1:
        scores = ca.SX.sym(source, size)
        stages["argmax"] = Formula.trace({source: scores}, {"choice": first_best(scores, range(size))})
        source = "choice"
    between = (np.arange(len(rows) - 1) + 0.5).tolist()
    table = {"edges": [between], "rows": np.array(rows).tolist(), "data": bytes(range(len(rows)))}
    return stages | {"actions": Table.parse(table | {"source": source, "target": target})}
