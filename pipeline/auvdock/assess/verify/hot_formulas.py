"""The reference's busiest formulas, compiled from the C that CasADi itself writes. Their bits stay the same."""

from collections import Counter
from collections.abc import Callable

import casadi as ca
import numpy as np

from auvdock.codegen.render import render
from auvdock.core.formula import Formula
from auvdock.targets.interpreter import Leaf, Vectors, compute
from auvdock.targets.toolchain import load

# A formula is compiled after so many cases, if it is small. Most are the monitor's, and the same for every task.
_CASES, _MOST_NODES = 30_000, 300
_FLAGS = ("-O1", "-ffp-contract=off")


class HotFormulas:
    """Computes the stages of one controller, as `compute` does."""

    def __init__(self) -> None:
        self._cases = Counter[int]()  # both by the stage's identity
        self._compiled: dict[int, Callable[[Vectors], Vectors]] = {}

    def __call__(self, stage: Leaf, given: Vectors) -> Vectors:
        key = id(stage)
        if key not in self._compiled:
            self._cases[key] += len(next(iter(given.values())))
            if not (isinstance(stage, Formula) and self._cases[key] > _CASES and len(stage.nodes) <= _MOST_NODES):
                return compute(stage, given)
            self._compiled[key] = compiled(stage)
        return self._compiled[key](given)


def compiled(formula: Formula) -> Callable[[Vectors], Vectors]:
    """A faster `formula.evaluate`."""
    generator, sizes = ca.CodeGenerator("formula"), {name: len(root) for name, root in formula.outputs.items()}
    generator.add(formula.function)
    vectors = {"inputs": formula.inputs.values(), "outputs": sizes.values()}
    source = render("host/formula_cases.c.j2", casadi=generator.dump(), **vectors)
    ffi, library = load({"formula.c": source}, "void formula_cases(long long, void **, void **);", _FLAGS)

    def evaluate(given: Vectors) -> Vectors:
        cases = len(next(iter(given.values())))
        inputs = [
            np.ascontiguousarray(given[name], float).reshape(cases, size) for name, size in formula.inputs.items()
        ]
        outputs = {name: np.empty((cases, size)) for name, size in sizes.items()}
        library.formula_cases(cases, [*map(ffi.from_buffer, inputs)], [*map(ffi.from_buffer, outputs.values())])
        return outputs

    return evaluate
