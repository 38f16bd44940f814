import casadi as ca
import numpy as np
import pytest

from auvdock.core.elimination import inverted, solved


def test_it_solves_as_numpy_does():
    rng = np.random.default_rng(0)
    root, right = rng.normal(size=(5, 5)), rng.normal(size=(5, 2))
    matrix, symbol = root @ root.T, ca.SX.sym("matrix", 5, 5)
    found = ca.Function("solve", [symbol], [solved(symbol, ca.SX(right))])(matrix)
    assert found.full() == pytest.approx(np.linalg.solve(matrix, right))


def test_zeros_cost_nothing_and_a_small_pivot_is_raised():
    diagonal = ca.SX.sym("diagonal", 3)
    inverse = inverted(ca.densify(ca.diag(diagonal)), least_pivot=0.5)
    assert inverse.nnz() == 3
    assert ca.Function("invert", [diagonal], [inverse])([2, 0, 4]).full() == pytest.approx(np.diag([0.5, 2, 0.25]))
