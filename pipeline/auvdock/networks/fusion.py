"""Fewer, larger steps: one loop for a run of elementwise operators, and one perceptron for a chain of layers."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import casadi as ca
import numpy as np

from auvdock.core.formula import Formula, Symbol
from auvdock.networks.affine import scale_and_shift
from auvdock.networks.perceptron import Layer
from auvdock.networks.vectors import Dense, MapReduce, Vector, View, needed_for

_RELU = ("input x 0", "const 0.0", "fmax 0 1")
_SWISH = ("input x 0", "const 1.0", "neg 0", "exp 2", "add 1 3", "div 0 4")
_MOST_IN_A_LOOP = 64  # operators, so that the C stays readable

Layers = tuple[Layer, ...]


def fuse(result: Vector) -> list[Vector]:
    """The vectors that `result` needs, in order, once all that can be merged is."""
    _extend_layers(result, _scaled)
    _merge_loops(result)
    _extend_layers(result, _activated)
    _extend_layers(result, _chained)
    return needed_for(result)


def _extend_layers(result: Vector, extended: Callable[[Layers, Vector], Layers | None]) -> None:
    """Move into dense layers the work of their only reader, wherever `extended` can."""
    vectors = needed_for(result)
    readers = Counter(read.vector for vector in vectors for read in vector.reads)
    for vector in vectors:
        match [read for read in vector.reads if not isinstance(read.vector.step, np.ndarray)]:
            case [View(Vector(step=Dense() as before) as source) as read] if readers[source] == 1 and read.is_whole:
                if layers := extended(before.layers, vector):
                    vector.step, vector.operators = Dense(before.reads, layers), source.operators + vector.operators


def _scaled(layers: Layers, vector: Vector) -> Layers | None:
    """A bias, a batch normalisation or any other scale and shift by constants."""
    last = layers[-1]
    if not isinstance(vector.step, MapReduce) or not (line := scale_and_shift(vector.step)):
        return None
    scale, shift = (values.reshape(-1, len(last.bias)) for values in line)
    with np.errstate(all="ignore"):
        weight, bias = np.float32(last.weight * scale[0][:, None]), np.float32(last.bias * scale[0] + shift[0])
    if (shift == shift[0]).all() and (scale == scale[0]).all() and np.isfinite(weight).all() & np.isfinite(bias).all():
        return (*layers[:-1], Layer(np.asarray(weight), np.asarray(bias)))
    return None


def _activated(layers: Layers, vector: Vector) -> Layers | None:
    loop = vector.step
    if not isinstance(loop, MapReduce) or loop.fold or len(loop.reads) > 1 or layers[-1].activation:
        return None
    return (*layers[:-1], replace(layers[-1], activation=_quickest(loop.formula)))


def _quickest(activation: Formula) -> Literal["relu"] | Formula:
    if activation.nodes == _SWISH:  # tanh costs less than exp, and the far tail does not matter in a product with x
        x = ca.SX.sym("x")
        return Formula.trace({"x": x}, {"y": (half := 0.5 * x) + half * ca.tanh(half)})
    return "relu" if activation.nodes == _RELU else activation


def _chained(layers: Layers, vector: Vector) -> Layers | None:
    if isinstance(after := vector.step, Dense) and after.reads[0].shape[1] == len(layers[-1].bias):
        return (*layers, *after.layers)
    return None


def _merge_loops(result: Vector) -> None:
    """A vector that only one loop reads, element by element, is computed inside that loop."""
    members: dict[Vector, list[Vector]] = {}
    homes: dict[Vector, set[Vector | None]] = defaultdict(set)  # the loops in which a vector is read
    for vector in reversed(needed_for(result)):
        home = homes[vector].pop() if len(homes[vector]) == 1 else None
        is_elementwise = isinstance(vector.step, MapReduce) and not vector.step.fold
        if not home or not is_elementwise or len(members[home]) == _MOST_IN_A_LOOP:
            home = vector
        members.setdefault(home, []).insert(0, vector)
        for read in vector.reads:
            homes[read.vector].add(home if isinstance(vector.step, MapReduce) and read.is_whole else None)
    for home, group in members.items():
        if len(group) > 1:
            home.step = _merged({vector: vector.step for vector in group if isinstance(vector.step, MapReduce)})
            home.operators = [operator for vector in group for operator in vector.operators]


def _merged(loops: dict[Vector, MapReduce]) -> MapReduce:
    outside = [read for loop in loops.values() for read in loop.reads if read.vector not in loops]

    def function(*arguments: Symbol) -> Symbol:
        given, values = iter(arguments), dict[Vector, Symbol]()
        for vector, loop in loops.items():
            values[vector] = loop.of(*(values[r.vector] if r.vector in loops else next(given) for r in loop.reads))
        return values[vector]

    *_, last = loops.values()
    return MapReduce.trace(function, outside, last.shape, last.fold)
