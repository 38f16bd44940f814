"""The vehicle's equations, against the paper's matrix form and against physics."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from auvdock.codegen.plant import plant_files
from auvdock.core.signal import names
from auvdock.problems import built_in
from auvdock.targets.toolchain import load
from support import STRICT

PLANAR, SPATIAL = built_in("auv").task, built_in("auv3d").task
IN_PLANE = [names(SPATIAL.plant.states).index(name) for name in names(PLANAR.plant.states)]
PAPER_TRIM = [0, 1, 0, 1.10513, 0, 0, 80.1440, 0.792386]


def rates(task, x, u, **changes):
    param = [changes.get(parameter.name, parameter.value) for parameter in task.plant.parameters]
    return np.array(task.plant.rates.function(x, u, param)).ravel()


def printed_rates(x, cmd):
    """Equations 3 to 9 with Appendix A, typed in as numbers."""
    _, _, theta, u, w, q, n, u_p = x
    m, z_g, thrust = 30.48, 0.0196, 6.279e-4 * n * abs(n)
    mass = [[m + 0.93, 0, m * z_g], [0, m + 35.5, 1.93], [m * z_g, 1.93, 3.45 + 4.88]]
    fin = u * u * cmd[1]
    surge = -2.972 * u * abs(u) + (-35.5 - m) * w * q - 1.93 * q * q + 0.9 * thrust
    heave = -28.6 * u * w + (m - 5.22) * u * q - 1310 * w * abs(w) - 0.632 * q * abs(q) + m * z_g * q * q - 9.64 * fin
    pitch = 24 * u * w - 2 * u * q + 3.18 * w * abs(w) - m * z_g * w * q - 188 * q * abs(q) - 6.15 * fin
    return [
        u * np.cos(theta) + w * np.sin(theta),
        w * np.cos(theta) - u * np.sin(theta),
        q,
        *np.linalg.solve(mass, [surge, heave, pitch - 299 * z_g * np.sin(theta)]),
        cmd[0] - 0.5 * n + 1.121e-5 * n * abs(n),
        (thrust - 6.604 * u_p - 16.51 * abs(u_p) * (u_p - 0.8 * u)) / 0.51865,
    ]


def random_cases(task, count=50):
    rng = np.random.default_rng(5)
    x = rng.uniform(-0.7, 0.7, (count, len(task.plant.states)))
    x[:, -2] *= 250
    return zip(x, rng.uniform(-1, 1, (count, len(task.commands))) * [c.high for c in task.commands], strict=True)


def test_the_trim_is_the_papers():
    assert PLANAR.start[2:] == pytest.approx(PAPER_TRIM[2:], rel=1e-5)
    assert np.abs(rates(PLANAR, PAPER_TRIM, [40, 0])[1:]).max() < 1e-5


def test_the_planar_model_is_the_printed_one():
    for x, u in random_cases(PLANAR):
        assert rates(PLANAR, x, u) == pytest.approx(printed_rates(x, u), rel=1e-11, abs=1e-12)


def test_the_spatial_model_equals_the_planar_one_in_the_plane():
    for x, u in random_cases(PLANAR):
        full = np.zeros(14)
        full[IN_PLANE] = x
        assert rates(SPATIAL, full, [*u, 0])[IN_PLANE] == pytest.approx(rates(PLANAR, x, u), rel=1e-12, abs=1e-13)


def test_without_propeller_roll_the_vehicle_is_mirror_symmetric():
    mirror = np.array([-1 if name in ("y", "phi", "psi", "v", "p", "r") else 1 for name in names(SPATIAL.plant.states)])
    for x, u in random_cases(SPATIAL):
        mirrored = rates(SPATIAL, mirror * x, u * [1, 1, -1], Q_nn=0)
        assert mirrored == pytest.approx(mirror * rates(SPATIAL, x, u, Q_nn=0), abs=1e-12)
        assert rates(SPATIAL, mirror * x, u * [1, 1, -1]) != pytest.approx(mirror * rates(SPATIAL, x, u))


@pytest.mark.parametrize(("cmd", "angle", "offset", "sign"), [([40, 0.2, 0], 4, 2, 1), ([40, 0, 0.2], 5, 1, -1)])
def test_a_positive_sternplane_dives_and_a_positive_rudder_turns_to_port(cmd, angle, offset, sign):
    end = solve_ivp(lambda _, x: rates(SPATIAL, x, cmd), (0, 5), SPATIAL.start).y[:, -1]
    assert end[angle] < -0.1
    assert sign * end[offset] > 0.3


def test_the_velocity_over_the_ground_is_the_body_velocity_rotated():
    from scipy.spatial.transform import Rotation

    for x, u in random_cases(SPATIAL):
        turned = Rotation.from_euler("ZYX", x[5:2:-1]).apply(x[6:9])
        assert rates(SPATIAL, x, u, current_y=0.1)[:3] == pytest.approx(np.add(turned, [0, 0.1, 0]))


@pytest.mark.parametrize("task", [PLANAR, SPATIAL], ids=lambda task: task.name)
def test_the_plant_in_c_follows_an_independent_integrator(task):
    name = f"{task.name}_plant"
    declarations = f"extern const double {name}_nominal[]; void {name}_step(double *, double *, double *, double *);"
    ffi, library = load(plant_files(task), declarations, [*STRICT, "-O2"])
    cmd = [-60, 0.1, -0.15][: len(task.commands)]
    x = ffi.new("double[]", task.start)
    for _ in range(300):
        getattr(library, f"{name}_step")(x, cmd, getattr(library, f"{name}_nominal"), x)
    exact = solve_ivp(lambda _, x: rates(task, x, cmd), (0, 3), task.start, rtol=1e-10, atol=1e-12).y[:, -1]
    assert list(x) == pytest.approx(exact, abs=2e-5)
