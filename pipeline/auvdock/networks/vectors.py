"""What a network is lowered to: flat vectors, each made by a loop, by dense layers or by joining others.

A tensor that depends on the input is a `View`: an array of positions in a vector. Reshaping, slicing and
transposing act on the positions alone, and cost nothing in the C.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol
from auvdock.core.record import Array
from auvdock.networks.perceptron import Layer

MOST_VALUES = 500_000  # computed in one step, all of which the C keeps on its stack
_serials = itertools.count()


class Unsupported(Exception):
    """Why a node cannot be lowered. The lowering adds which node it is."""


@dataclass(frozen=True, eq=False)
class View:
    vector: "Vector"
    positions: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.positions.shape)

    @property
    def is_run(self) -> bool:
        """Whether it reads consecutive positions, in order."""
        return bool((np.diff(self.positions.ravel()) == 1).all())

    @property
    def is_whole(self) -> bool:
        return self.positions.size == self.vector.size and self.is_run

    def arranged(self, arrange: Callable[[Array], Array]) -> Self:
        return replace(self, positions=np.asarray(arrange(self.positions)))

    def reshape(self, shape: Sequence[int]) -> Self:
        return replace(self, positions=self.positions.reshape(shape))


@dataclass(frozen=True)
class Fold:
    """How a reduction joins its terms."""

    combine: Callable[[Symbol, Symbol], Symbol]
    start: float


@dataclass(frozen=True)
class MapReduce:
    """Entry i is `formula` of `reads` at [i, 0] or, with a `fold`, its reduction over [i, k] for every k."""

    formula: Formula  # one input a read, to `y`
    reads: tuple[View, ...]
    shape: tuple[int, int]  # of every read: entries, terms
    fold: Fold | None = None

    @classmethod
    def trace(
        cls, function: Callable[..., Symbol], reads: Sequence[View], shape: tuple[int, int], fold: Fold | None = None
    ) -> Self:
        """Equal reads become one, uniform constants become literals, and reads that do not matter are dropped."""
        distinct: dict[tuple[Vector, bytes], tuple[Symbol, View]] = {}
        arguments = []
        for read in reads:
            values = read.vector.step
            if isinstance(values, np.ndarray) and len(np.unique(values[read.positions])) == 1:
                arguments.append(ca.SX(float(values[read.positions.flat[0]])))
            else:
                key = read.vector, read.positions.tobytes()
                arguments.append(distinct.setdefault(key, (ca.SX.sym("x"), read.reshape(shape)))[0])
        result = ca.SX(function(*arguments))
        needed = {symbol.element_hash() for symbol in ca.symvar(result)}
        used = [(symbol, read) for symbol, read in distinct.values() if symbol.element_hash() in needed]
        inputs = {f"x{number or ''}": symbol for number, (symbol, _) in enumerate(used)}
        return cls(Formula.trace(inputs, {"y": result}), tuple(read for _, read in used), shape, fold)

    def of(self, *arguments: Symbol) -> Symbol:
        """One term, as an expression."""
        return ca.SX(self.formula.function.call(list(arguments))[0])


@dataclass(frozen=True)
class Dense:
    """`layers`, applied to each row of one view of consecutive positions."""

    reads: tuple[View]
    layers: tuple[Layer, ...]


@dataclass(frozen=True)
class Join:
    """`reads`, one after another."""

    reads: tuple[View, ...]


@dataclass(eq=False)
class Vector:
    size: int
    step: (
        MapReduce | Dense | Join | Array | None
    )  # what makes it: an array is constant, and None is the network's input
    operators: list[str] = field(default_factory=list)  # the ONNX operators that it comes from
    serial: int = field(default_factory=lambda: next(_serials))  # above that of every vector that it reads

    @property
    def reads(self) -> tuple[View, ...]:
        return self.step.reads if isinstance(self.step, MapReduce | Dense | Join) else ()

    def view(self, shape: Sequence[int]) -> View:
        return View(self, np.arange(self.size).reshape(shape))


Tensor = View | Array


def as_view(tensor: Tensor | float) -> View:
    if isinstance(tensor, View):
        return tensor
    values = np.asarray(tensor, float)
    return Vector(values.size, values.ravel()).view(values.shape)


def require_small(shape: Sequence[int]) -> None:
    if (size := math.prod(shape)) > MOST_VALUES:
        raise Unsupported(f"it computes {size:,} numbers, and the limit is {MOST_VALUES:,}; use a smaller network")


def mapped(function: Callable[..., Symbol], *tensors: Tensor | float) -> View:
    """`function` of CasADi scalars, applied to every element of `tensors`, which broadcast as in NumPy."""
    views = list(map(as_view, tensors))
    shape = np.broadcast_shapes(*(view.shape for view in views))
    require_small(shape)
    reads = [view.arranged(lambda positions: np.broadcast_to(positions, shape)) for view in views]
    return Vector(size := math.prod(shape), MapReduce.trace(function, reads, (size, 1))).view(shape)


def copied(view: View) -> View:
    return mapped(lambda x: x, view)


def as_vector(view: View) -> Vector:
    """A computed vector that holds just `view`."""
    return view.vector if view.is_whole and view.vector.reads else copied(view).vector


def reduced(fold: Fold, view: View, axes: Sequence[int]) -> View:
    """`view` folded along `axes`, which stay with a length of one."""
    axes = sorted(axis % len(view.shape) for axis in axes)
    kept = [1 if axis in axes else length for axis, length in enumerate(view.shape)]
    terms = view.arranged(lambda positions: np.moveaxis(positions, axes, range(-len(axes), 0)))
    shape = math.prod(kept), math.prod(view.shape[axis] for axis in axes)
    return Vector(shape[0], MapReduce.trace(lambda x: x, [terms], shape, fold)).view(kept)


def dense(view: View, weight: Array) -> View:
    """`weight`, outputs by inputs, times the last axis of `view`."""
    rows = (view if view.is_run else copied(view)).reshape((-1, view.shape[-1]))
    layer = Layer(np.ascontiguousarray(weight, np.float32), np.zeros(len(weight), np.float32))
    return Vector(rows.shape[0] * len(weight), Dense((rows,), (layer,))).view((*view.shape[:-1], len(weight)))


def joined(tensors: Sequence[Tensor | float]) -> View:
    """A new vector of them all, flattened."""
    views = [view for view in map(as_view, tensors) if view.positions.size]
    return Vector(size := sum(view.positions.size for view in views), Join(tuple(views))).view([size])


def gathered(tensors: Sequence[Tensor | float]) -> list[View]:
    """The same tensors, as views of one vector."""
    views = list(map(as_view, tensors))
    if all(view.vector is views[0].vector for view in views):
        return views
    whole = joined(views)
    parts = np.split(whole.positions, np.cumsum([view.positions.size for view in views])[:-1])
    return [View(whole.vector, part.reshape(view.shape)) for part, view in zip(parts, views, strict=True)]


def needed_for(result: Vector, wanted: Callable[[Vector], bool] = lambda vector: True) -> list[Vector]:
    """`result` and all that it is computed from through `wanted` vectors, in the order in which to compute them."""
    found, waiting = set(), [result]
    while waiting:
        if (vector := waiting.pop()) not in found and wanted(vector):
            found.add(vector)
            waiting += [read.vector for read in vector.reads]
    return sorted(found, key=lambda vector: vector.serial)
