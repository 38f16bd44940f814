"""What the flow does to the hull and its fins: each term that the vehicle names, and cross-flow drag by strips."""

import math

import casadi as ca
import numpy as np

from auvdock.core.formula import Symbol
from auvdock.core.plant import Named
from auvdock.problems.marine.motion import signed_square, vector
from auvdock.problems.marine.terms import FINS, FORCES, Term, forces_of

_STRIPS = 4  # Gauss's points along the hull, which come within about 3% of the integrals
_STILL = 1e-3  # m/s; keeps the slope of the speed finite at rest
# The velocities that reverse a force when they reverse, in a hull with two planes of symmetry.
_REVERSING = {"X": "u", "Y": "vpr", "Z": "wq", "K": "vpr", "M": "wq", "N": "vpr"}


def listed_forces(s: Named, commands: Named, c: Named, only_lift: bool) -> Symbol:
    """If terms such as Z_uw are `only_lift`, with no Coriolis force in them, they go with |u|, and damp astern too."""
    along = ca.fabs(s["u"]) if only_lift else s["u"]
    speed = ca.sqrt(ca.sumsqr(vector(s, "u", "v", "w")) + _STILL**2)
    forces = ca.SX.zeros(6)
    forces[0] = c.get("X_astern", 0) * signed_square(ca.fmin(s["u"], 0))
    for name, term in forces_of(c).items():
        fading = ca.exp(-c.get(f"{name}_fade", 0) * speed)
        forces[FORCES.index(term.force)] += c[name] * fading * _product(term, s, along, commands, c)
    return forces


def cross_flow(s: Named, c: Named) -> Symbol:
    """Unlike Y_vv and N_rr, strips couple slip with turning."""
    half, forces = c.get("length", 0) / 2, ca.SX.zeros(6)
    for name, slip, rate, force, moment in (("Y_strip", s["v"], s["r"], 1, 5), ("Z_strip", s["w"], -s["q"], 2, 4)):
        places, weights = np.polynomial.legendre.leggauss(_STRIPS)
        at_the_nose, whole = half * rate, half * c.get(name, 0)
        drags = ca.vertcat(*(signed_square(slip + float(place) * at_the_nose) for place in places))
        forces[force] = whole * ca.dot(weights, drags)
        forces[moment] = whole * half * ca.dot(weights * places * (1 if name == "Y_strip" else -1), drags)
    return forces


def stalled(loading: Symbol, peak: Symbol, kept: Symbol) -> Symbol:
    """`loading` is the angle of attack times the square of the speed, which unlike the angle is defined at rest.

    Past its `peak` the lift keeps that share of its slope, which may be negative, but it never reverses.
    """
    most = ca.fmax(peak + kept * (ca.fabs(loading) - peak), 0)
    return ca.if_else(ca.fabs(loading) > peak, ca.copysign(most, loading), loading)


def _product(term: Term, s: Named, along: Symbol, commands: Named, c: Named) -> Symbol:
    match term.factors:
        case ("u", "u", fin):
            return _fin_loading(fin, s, along, commands, c)
        case ("u", "u", fin, _):
            return signed_square(s["u"]) * commands[FINS[fin]] ** 2
        case (one, other) if one == other and one in _REVERSING[term.force]:
            return signed_square(s[one])
        case ("u", other) | (other, "u") if other in _REVERSING[term.force]:
            return along * s[other]
    return math.prod(s[velocity] for velocity in term.factors)


def _fin_loading(fin: str, s: Named, along: Symbol, commands: Named, c: Named) -> Symbol:
    """Terms such as Z_uw hold the lift that a fin gets from the hull's slip, so its stall takes from that too."""
    u, x = s["u"], c.get("x_fins", 0)
    deflected = along * u * commands[FINS[fin]]
    if f"{fin}_stall" not in c:
        return deflected
    lift, slip = (c.get("Z_uuds", 0), s["w"] - x * s["q"]) if fin == "ds" else (c.get("Y_uudr", 0), s["v"] + x * s["r"])
    slipping = -ca.sign(lift) * along * slip if "x_fins" in c else 0
    return stalled(deflected + slipping, c[f"{fin}_stall"] * u * u, c.get(f"{fin}_stalled", 0)) - slipping
