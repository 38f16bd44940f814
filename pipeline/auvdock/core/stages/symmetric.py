"""Stages on a symmetric matrix, such as a covariance, of which only the upper triangle is stored, row by row."""

from typing import Literal

from pydantic import FiniteFloat, NonNegativeInt, PositiveInt

from auvdock.core.record import Record


class SymmetricProduct(Record):
    """`target` = `left` `matrix`, where `left` is `rows` by `size`. Its zeros are skipped, so a sparse one is cheap."""

    type: Literal["symmetric_product"] = "symmetric_product"
    left: str
    matrix: str
    target: str
    rows: PositiveInt
    size: PositiveInt


class Downdate(Record):
    """`target` = `matrix` - `left`' `right`, which are both `rank` by `size`. Of rank 0 it is a copy.

    The diagonal is first multiplied by `margin`. A little above 1, that keeps rounding from making it indefinite.
    """

    type: Literal["downdate"] = "downdate"
    matrix: str
    target: str
    size: PositiveInt
    rank: NonNegativeInt = 0
    left: str = "left"
    right: str = "right"
    margin: FiniteFloat = 1.0


def triangle_size(size: int) -> int:
    return size * (size + 1) // 2
