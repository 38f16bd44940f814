"""A few terms that explain most of a quantity: orthogonal matching pursuit over products of at most two inputs."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from auvdock.core.record import Array
from auvdock.core.rounding import significant

_WORTH_A_TERM = 0.95  # it must shrink the root mean square of what is left to this share
_NEGLIGIBLE = 1e-4  # of the quantity's own root mean square
_MOST_FACTORS = 24  # more inputs than this have too many products


class Term(NamedTuple):
    """The product of these inputs. An input that is there twice gives its signed square, as drag and thrust do."""

    factors: tuple[int, ...]
    weight: float = 1.0

    def of(self, inputs: Any) -> Any:
        """`inputs` is indexed by input first: an array, or a CasADi vector."""
        match self.factors:
            case (one, other) if one == other:
                size = np.abs(inputs[one]) if isinstance(inputs, np.ndarray) else ca.fabs(inputs[one])
                return self.weight * (inputs[one] * size)
            case (one, other):
                return self.weight * (inputs[one] * inputs[other])
            case (one,):
                return self.weight * inputs[one]
        return self.weight + 0 * inputs[0]


def candidates(multiplied: Sequence[int], plain: Sequence[int] = ()) -> list[Term]:
    pairs = combinations_with_replacement(multiplied, 2) if len(multiplied) <= _MOST_FACTORS else ()
    return [Term(()), *(Term((at,)) for at in (*multiplied, *plain)), *map(Term, pairs)]


def pursue(terms: Sequence[Term], values: Array, wanted: Array, most: int) -> list[Term]:
    """At most `most` of `terms`, weighted to four figures. `values` has one row a term and one column a sample."""
    chosen: list[int] = []
    left, others = wanted.copy(), values.copy()  # both are kept orthogonal to the chosen terms
    floor = 1e-9 * np.einsum("ij,ij->i", values, values) + 1e-300
    while len(chosen) < most and left @ left > _NEGLIGIBLE**2 * (wanted @ wanted):
        lengths = np.einsum("ij,ij->i", others, others)
        gains = np.where(lengths > floor, (others @ left) ** 2 / np.maximum(lengths, floor), 0)
        best = int(gains.argmax())
        if gains[best] < (1 - _WORTH_A_TERM**2) * (left @ left):
            break
        chosen.append(best)
        direction = others[best] / np.sqrt(lengths[best])
        left -= direction * (direction @ left)
        others -= np.outer(others @ direction, direction)
    weights = np.linalg.lstsq(values[chosen].T, wanted)[0] if chosen else ()
    return [Term(terms[at].factors, significant(weight, 4)) for at, weight in zip(chosen, weights, strict=True)]
