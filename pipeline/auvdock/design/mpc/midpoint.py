"""The implicit midpoint rule, which takes long steps on a stiff plant with one Jacobian each."""

import casadi as ca

from auvdock.core.elimination import inverted
from auvdock.core.formula import Symbol
from auvdock.design.mpc.model import Model

_LEAST_PIVOT = 0.5  # a smaller one is a motion that would triple in the step; its growth is then understated


def linearised(
    model: Model, x: Symbol, following: Symbol, u: Symbol, disturbance: Symbol, seconds: Symbol
) -> tuple[Symbol, Symbol, Symbol, Symbol, Symbol]:
    """For following = x + seconds * rates((x + following) / 2): Newton's step in `following`, and its slopes in `x`,
    `u`, `disturbance` and `seconds`.

    They are worked out on symbols, so that no zero of the plant's Jacobian is ever multiplied.
    """
    symbols = model.symbols
    rates = model.rates(*symbols)
    with_slopes = ca.Function("with_slopes", list(symbols), [rates, *(ca.jacobian(rates, at) for at in symbols)])
    rates, by_x, by_u, by_disturbance = with_slopes((x + following) / 2, u, disturbance)
    identity = ca.SX.eye(x.numel())
    inverse = inverted(identity - seconds / 2 * by_x, _LEAST_PIVOT)
    defect = inverse @ (x - following + seconds * rates)
    by_u, by_disturbance = (inverse @ (seconds * slopes) for slopes in (by_u, by_disturbance))
    return defect, 2 * inverse - identity, by_u, by_disturbance, inverse @ rates
