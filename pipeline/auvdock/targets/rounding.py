"""The reference with its rounding made up: every inexact result is moved a little, at random.

What such a reference can answer, right C may answer too. Comparisons, limits and look-ups are exact, and stay so.
"""

from functools import cache, cached_property

import numpy as np

from auvdock.core.controller import Controller
from auvdock.core.formula import Formula
from auvdock.core.record import Array
from auvdock.core.stages import Network, Product, Stage, Table, mapped, walk
from auvdock.targets.interpreter import Leaf, Vectors, compute
from auvdock.targets.network_rounding import is_coarse, shaken_network
from auvdock.targets.reference import ReferencePilot

SHARE = 1e-5  # about the rounding that builds up over a few wide layers in single precision
FINE_SHARE = 2.4e-7  # four times the most that one operation rounds by
_ERRORS = "rounding_errors"
_MOST_ERRORS = 251  # that the results of a formula take in turn, since CasADi needs a copy of them for every run
_ROUNDINGS_A_TERM = 2  # of a product: when it is made, and when it is added
_EXACT = frozenset("input neg not fabs floor ceil sign lt le eq ne and or fmin fmax copysign select".split())  # noqa: SIM905


class ShakenReferences:
    """Each number rounds in its own way. But for networks, an odd one errs opposite to the one before."""

    def __init__(self, controller: Controller, share: float = SHARE) -> None:
        self._controller, self._share = controller, share
        self._positions = {id(stage): at for at, (_, stage) in enumerate(walk(controller.stages))}
        self._formulas: dict[int, Formula] = {}  # by the original's position, since they are slow to build

    @cached_property
    def is_coarse(self) -> bool:
        return is_coarse(self._controller)

    def __getitem__(self, number: int) -> ReferencePilot:
        return self.by(number, self._share)

    def by(self, number: int, size: float) -> ReferencePilot:
        """With errors of up to this share."""

        @cache
        def errors(position: int, name: str, count: int) -> Array:
            rng = np.random.default_rng([number // 2, position, *name.encode()])
            return (-size if number % 2 else size) * rng.uniform(-1, 1, count)

        def shaken(stage: Leaf, given: Vectors) -> Vectors:
            if isinstance(stage, Table):
                return compute(stage, given)
            position = self._positions[id(stage)]
            if isinstance(stage, Formula):
                if position not in self._formulas:
                    self._formulas[position] = _with_errors(stage)
                formula, runs = self._formulas[position], len(next(iter(given.values())))
                each_run = np.tile(errors(position, _ERRORS, formula.inputs[_ERRORS]), (runs, 1))
                return formula.evaluate(given | {_ERRORS: each_run})
            if isinstance(stage, Product):
                return _shaken_product(stage, given, errors(position, stage.target, stage.rows * stage.columns))
            return compute(stage, {name: x * (1 + errors(position, name, x.shape[1])) for name, x in given.items()})

        def with_shaken_network(stage: Stage) -> Stage:
            return stage.but(data=shaken_network(stage.data, number, size)) if isinstance(stage, Network) else stage

        stages = mapped(self._controller.stages, with_shaken_network)
        return ReferencePilot(self._controller.model_copy(update={"stages": stages}), compute=shaken)


def _shaken_product(stage: Product, given: Vectors, errors: Array) -> Vectors:
    """Each entry errs on its own, by the size of its terms.

    Moved operands would make a whole row err alike, and a later product may cancel that where it magnifies rounding.
    """
    with np.errstate(all="ignore"):
        squares = compute(stage, {name: np.square(operand) for name, operand in given.items()})[stage.target]
        exact = compute(stage, given)[stage.target]
        moved = exact + errors * np.sqrt(_ROUNDINGS_A_TERM * squares)
    return {stage.target: np.where(np.isfinite(squares), moved, exact)}


def _with_errors(formula: Formula) -> Formula:
    """The same formula, with each inexact result moved by a share that is an entry of one more input."""
    nodes = ["const 1.0"]
    moved: list[int] = []  # where each of the original's nodes is now
    errors: list[int] = []
    inexact = 0

    def add(*words: object) -> int:
        nodes.append(" ".join(map(str, words)))
        return len(nodes) - 1

    for op, *arguments in map(str.split, formula.nodes):
        at = add(op, *(arguments if op in ("input", "const") else (moved[int(old)] for old in arguments)))
        with np.errstate(over="ignore"):
            exact = float(np.float32(arguments[0])) == float(arguments[0]) if op == "const" else op in _EXACT
        if not exact:
            if len(errors) < _MOST_ERRORS:
                errors.append(add("input", _ERRORS, len(errors)))
            is_fraction = add("ne", at, add("floor", at))  # whole numbers are counts and indices, and are exact
            at = add("mul", at, add("add", 0, add("mul", is_fraction, errors[inexact % _MOST_ERRORS])))
            inexact += 1
        moved.append(at)
    outputs = {name: tuple(moved[at] for at in root) for name, root in formula.outputs.items()}
    # Unchecked, since checking a formula again takes longer than running it.
    return Formula.model_construct(inputs=formula.inputs | {_ERRORS: len(errors)}, nodes=tuple(nodes), outputs=outputs)
