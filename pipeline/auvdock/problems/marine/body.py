"""The body and the water that it carries along: M, C(v) v and g(eta) of Fossen's equation, about the body's origin."""

import casadi as ca

from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named
from auvdock.problems.marine.motion import VELOCITIES, vector
from auvdock.problems.marine.terms import FORCES


def mass_matrix(c: Named) -> Symbol:
    translation, coupling = c["m"] * ca.SX.eye(3), ca.skew(c["m"] * _centre(c, "g"))
    return ca.blockcat([[translation, -coupling], [coupling, _inertia(c)]]) + _added_mass(c)


def rigid_coriolis(s: Named, c: Named) -> Symbol:
    """Newton's and Euler's form, in which nothing has to cancel."""
    spin, offset = vector(s, "p", "q", "r"), c["m"] * _centre(c, "g")
    turning = ca.cross(vector(s, "u", "v", "w"), spin)
    force = c["m"] * turning + ca.cross(ca.cross(spin, offset), spin)
    return ca.vertcat(force, ca.cross(_inertia(c) @ spin, spin) + ca.cross(offset, turning))


def added_coriolis(s: Named, c: Named) -> Symbol:
    """Kirchhoff's equations. They hold Munk's moment."""
    velocity, spin = vector(s, "u", "v", "w"), vector(s, "p", "q", "r")
    linear, angular = ca.vertsplit(_added_mass(c) @ ca.vertcat(velocity, spin), 3)
    return ca.vertcat(ca.cross(linear, spin), ca.cross(angular, spin) + ca.cross(linear, velocity))


def restoring(s: Named, c: Named) -> Symbol:
    level, sinking = ca.cos(s["theta"]), c.get("W_minus_B", 0)
    down = column([-ca.sin(s["theta"]), level * ca.sin(s["phi"]), level * ca.cos(s["phi"])])
    righting = c["W"] * _centre(c, "g") - (c["W"] - sinking) * _centre(c, "b")
    return ca.vertcat(sinking * down, ca.cross(righting, down))


def _centre(c: Named, of: str) -> Symbol:
    return vector(c, f"x_{of}", f"y_{of}", f"z_{of}")


def _inertia(c: Named) -> Symbol:
    xx, yy, zz, xy, xz, yz = (c.get(f"I_{axes}", 0) for axes in ("xx", "yy", "zz", "xy", "xz", "yz"))
    return ca.SX(ca.blockcat([[xx, -xy, -xz], [-xy, yy, -yz], [-xz, -yz, zz]]))


def _added_mass(c: Named) -> Symbol:
    """Symmetric, unless both entries of a pair are given."""

    def entry(row: int, at: int) -> Symbol:
        return c.get(f"{FORCES[row]}_{VELOCITIES[at]}dot", c.get(f"{FORCES[at]}_{VELOCITIES[row]}dot", 0))

    return -ca.SX(ca.blockcat([[entry(row, at) for at in range(6)] for row in range(6)]))
