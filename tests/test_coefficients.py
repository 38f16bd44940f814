"""What becomes of the coefficients that a project does not give."""

import re
from pathlib import Path

import numpy as np
import pytest

from auvdock import init, load_project, run
from auvdock.problems import built_in
from support import auvdock

MINE = {"m": 52, "X_udot": -2.1, "Y_vdot": -44, "Z_wdot": -47, "K_pdot": -0.2, "M_qdot": -9, "N_rdot": -8}
MINE |= {"Z_qdot": -3, "Y_rdot": 2.5}


def coefficients(problem):
    return {parameter.name: parameter.value for parameter in problem.task.plant.parameters}


def accelerations(problem, velocity, angles=(0, 0, 0), n=0, fins=(0, 0), **changes):
    values = list((coefficients(problem) | changes).values())
    return problem.task.plant.rates.function([0, 0, 0, *angles, *velocity, n, 0], [0, *fins], values).full()[6:12, 0]


def whole_table(problem, **edits):
    """A file that lists every coefficient, as `init` once wrote it."""
    table = re.search(r"\[vehicle\].*?\n\n", init(problem).read_text(), re.DOTALL)[0].replace("\n# ", "\n")
    for name, value in edits.items():
        table = re.sub(rf"\n{name} = \S+", f"\n{name} = {value}", table)
    Path("my.toml").write_text(f'problem = "{problem}"\n{table}')
    return load_project("my.toml")


@pytest.mark.parametrize("problem", ["auv", "auv3d"])
def test_a_file_that_lists_the_remus_is_the_remus(problem):
    project = whole_table(problem)
    assert (coefficients(project.problem), project.notes) == (coefficients(built_in(problem)), [])


def test_the_mass_edited_in_such_a_file_is_the_mass_given_alone():
    project = whole_table("auv3d", m=120)
    assert coefficients(project.problem) == coefficients(built_in("auv3d", vehicle={"m": 120}))
    assert any("W, z_g, I_yy" in note and "not taken for yours" in note for note in project.notes)


def test_what_is_given_is_kept_even_if_it_is_the_remuss():
    given = MINE | {"X_uu": -2.972, "M_uq": -2.0, "X_wq": 0}
    assert coefficients(built_in("auv3d", vehicle=given)).items() >= given.items()


def test_a_change_that_nothing_follows_from_leaves_the_rest():
    changed = coefficients(built_in("auv3d", vehicle={"X_uu": -1.6, "W_minus_B": -2}))
    assert changed == coefficients(built_in("auv3d")) | {"X_uu": -1.6, "W_minus_B": -2}


@pytest.mark.parametrize("given", [{"m": 8 * 30.48}, {"W": 8 * 30.48 * 9.81}])
def test_a_vehicle_of_twice_the_length_moves_as_froudes_law_says(given):
    remus, large, rng = built_in("auv3d"), built_in("auv3d", vehicle=given), np.random.default_rng(0)
    for velocity, angles, fins in zip(*(rng.uniform(-0.5, 0.5, (20, size)) for size in (6, 3, 2)), strict=True):
        model = accelerations(remus, velocity, angles, 100, fins, Q_nn=0)
        full = accelerations(large, velocity * np.repeat([2**0.5, 2**-0.5], 3), angles, 100 * 2**0.5, fins, Q_nn=0)
        assert full * np.repeat([1, 2], 3) == pytest.approx(model, rel=1e-3, abs=2e-3)


def test_the_cross_terms_are_those_of_kirchhoffs_equations():
    c = coefficients(built_in("auv3d", vehicle=MINE))
    added = -np.diag([MINE[name] for name in ("X_udot", "Y_vdot", "Z_wdot", "K_pdot", "M_qdot", "N_rdot")])
    added[2, 4] = added[4, 2] = -MINE["Z_qdot"]
    added[1, 5] = added[5, 1] = -MINE["Y_rdot"]

    def force(term):
        """The one that acts when only the two velocities of `term` are 1."""

        def at(moving):
            motion = np.array([float(name in moving) for name in "uvwpqr"])
            (v, omega), (linear, angular) = np.split(motion, 2), np.split(added @ motion, 2)
            forces = -np.hstack([np.cross(omega, linear), np.cross(omega, angular) + np.cross(v, linear)])
            return forces["XYZKMN".index(term[0])]

        return at(term[2]) if term[2] == term[3] else at(term[2:]) - at(term[2]) - at(term[3])

    terms = "X_wq X_qq X_vr X_rr Y_wp Y_pq Z_vp Z_rp M_vp M_rp N_wp N_pq".split()  # noqa: SIM905
    assert [c[term] for term in terms] == pytest.approx([force(term) for term in terms])
    assert (c["M_wdot"], c["N_vdot"], c["W"]) == pytest.approx((-3, 2.5, 52 * 9.81))

    hull = coefficients(built_in("auv3d", vehicle=MINE | {"X_udot": -5.1}))
    assert (hull["M_uw"] - c["M_uw"], hull["N_uv"] - c["N_uv"]) == pytest.approx((-3, 3))  # Munk's moment


def test_larger_fins_damp_more_and_the_other_plane_follows():
    remus, finned = (coefficients(built_in("auv3d", vehicle=given)) for given in ({}, {"Z_uuds": -19.28}))
    assert (finned["M_uuds"], finned["Y_uudr"], finned["N_uudr"]) == pytest.approx((-12.3, 19.28, -12.3))
    arm = 6.15 / 9.64
    change = [finned[name] - remus[name] for name in ("Z_uw", "Z_uq", "M_uw", "M_uq", "Y_uv", "Y_ur", "N_uv", "N_ur")]
    assert change == pytest.approx(9.64 * np.array([-1, -arm, -arm, -(arm**2), -1, arm, arm, -(arm**2)]))


def test_every_coefficient_that_was_not_given_is_listed_to_the_user():
    vehicle = "vehicle = {m = 95, M_uuds = -25}"
    Path("my.toml").write_text(f'targets = "host"\ncontrollers = "pid"\ntrain_on = "wide"\n{vehicle}')
    told = auvdock("train", "pid", "--project", "my.toml", "--preset", "quick", "--out", "pid").stderr
    assert "derived from your figures: W = 932" in told
    others = [name for name in coefficients(built_in("auv")) if not name.startswith(("current", "dock"))]
    assert [name for name in others if f" {name} = " not in told] == ["m", "M_uuds"]
    assert run("my.toml", "out", quick=True).passed
    assert "derived from your figures: W = 932" in Path("out/report.html").read_text()
