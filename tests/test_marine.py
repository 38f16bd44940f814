"""The general vehicle, against Fossen's matrices written out in NumPy, and against physics."""

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp
from scipy.spatial.transform import Rotation

from auvdock import Actuator
from auvdock.problems.marine.fittings import Surface, Thruster
from auvdock.problems.marine.hull import Hull, lamb_factors
from auvdock.problems.marine.terms import described
from auvdock.problems.marine.vehicle import Vehicle

BODY = {"m": 20, "W": 196.2, "I_xx": 1, "I_yy": 2, "I_zz": 3}
COMMANDS = [Actuator(name=name) for name in ("n_c", "delta_s", "delta_r")]
RNG = np.random.default_rng(3)


def forces(coefficients, velocity, commands=(0, 0, 0), n=(), **fittings):
    """Beyond those of the bare body."""

    def accelerations(vehicle, commands, n):
        plant = vehicle.plant(COMMANDS, 0.01)
        return plant.rates.function([0] * 6 + [*velocity, *n], commands, plant.nominal).full()[6:12, 0]

    change = accelerations(Vehicle(BODY | coefficients, **fittings), commands, n)
    return (change - accelerations(Vehicle(BODY), [0, 0, 0], ())) * [20, 20, 20, 1, 2, 3]


def skew(a):
    return np.cross(np.eye(3), a)


def test_a_lopsided_body_follows_the_matrix_form():
    r_g, r_b, inertia = np.array([0.03, -0.02, 0.05]), np.array([0.01, 0.02, -0.04]), np.diag([1.0, 2, 3])
    inertia -= [[0, 0.1, 0.2], [0.1, 0, -0.15], [0.2, -0.15, 0]]
    root = RNG.normal(size=(6, 6))
    added, linear = root @ root.T, RNG.normal(size=(6, 6))
    c = BODY | {"W_minus_B": -3, "I_xy": 0.1, "I_xz": 0.2, "I_yz": -0.15}
    c |= {f"{axis}_{of}": r[at] for of, r in (("g", r_g), ("b", r_b)) for at, axis in enumerate("xyz")}
    c |= {f"{'XYZKMN'[i]}_{'uvwpqr'[j]}dot": -added[i, j] for i in range(6) for j in range(i + 1)}
    c |= {f"{'XYZKMN'[i]}_{'uvwpqr'[j]}": linear[i, j] for i in range(6) for j in range(6)}
    plant = Vehicle(c).plant(COMMANDS, 0.01)
    mass = np.block([[20 * np.eye(3), -20 * skew(r_g)], [20 * skew(r_g), inertia]]) + added
    for x in RNG.uniform(-1, 1, (20, 12)):
        first, second = map(skew, np.split(mass @ x[6:], 2))
        coriolis = -np.block([[np.zeros((3, 3)), first], [first, second]])
        down = Rotation.from_euler("ZYX", x[5:2:-1]).inv().apply([0, 0, 1])
        restoring = np.hstack([-3 * down, np.cross(196.2 * r_g - 199.2 * r_b, down)])
        expected = np.linalg.solve(mass, restoring + (linear - coriolis) @ x[6:])
        assert plant.rates.function(x, 0, plant.nominal).full()[6:, 0] == pytest.approx(expected, rel=1e-9)


def test_without_damping_the_kinetic_energy_is_kept():
    masses = np.array([20 + 2, 20 + 15, 20 + 25, 1 + 0.1, 2 + 1, 3 + 2])
    added = {"X_udot": -2, "Y_vdot": -15, "Z_wdot": -25, "K_pdot": -0.1, "M_qdot": -1, "N_rdot": -2}
    plant, start = Vehicle(BODY | added).plant(COMMANDS, 0.01), [0] * 6 + [1, 0.2, -0.1, 0.1, 0.05, 0.1]
    flown = solve_ivp(lambda _, x: plant.rates.function(x, 0, plant.nominal).full()[:, 0], (0, 1), start, rtol=1e-9)
    assert np.abs(flown.y[6:, -1] - start[6:]).max() > 0.1
    assert masses @ flown.y[6:, -1] ** 2 == pytest.approx(masses @ np.square(start[6:]), rel=1e-5)


def test_a_square_is_signed_within_its_own_plane_and_damping_fades():
    c = {"Y_vv": -2, "N_vv": 3, "X_vv": -5, "Z_w": -7, "Z_w_fade": 2}
    expected = [-5 * 0.09, 2 * 0.09, -7 * 0.4 * np.exp(-2 * 0.5), 0, 0, -3 * 0.09]
    assert forces(c, [0, -0.3, 0.4, 0, 0, 0]) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("slip", "rate"), [(0.3, 0), (0, 0.4), (0.3, -0.2), (-0.1, 0.5)])
def test_strips_give_the_integral_of_the_cross_flow(slip, rate):
    def integral(power, sense):
        return quad(
            lambda x: -90 * (sense * x) ** power * (slip + sense * x * rate) * abs(slip + sense * x * rate), -1, 1
        )[0]

    expected = [0, integral(0, 1), integral(0, -1), 0, integral(1, -1), integral(1, 1)]
    got = forces({"Y_strip": -90, "Z_strip": -90, "length": 2}, [0, slip, slip, 0, rate, rate])
    assert got == pytest.approx(expected, abs=0.03 * np.abs(expected).max())


def test_thrust_falls_with_speed_ahead_and_differs_astern():
    c = {"T_nn": 0.004, "T_un": -0.1, "T_astern": 0.5, "tau_p": 0.1, "tau_n": 1}
    ahead, astern = (forces(c, [2, 0, 0, 0, 0, 0], n=[n])[0] for n in (100, -100))
    assert (ahead, astern) == pytest.approx((0.9 * (40 - 20), -0.9 * 20))


@pytest.mark.parametrize(("angle", "slip", "lift"), [(0.1, 0, 0.1), (0.3, 0, 0.15), (0.1, -0.2, 0.15), (-0.9, 0, 0)])
def test_a_fin_stalls_on_its_own_angle_of_attack_however_it_is_given(angle, slip, lift):
    """Past 0.2 rad it loses half its slope each radian."""
    fin = {"position": (-0.8, 0, 0), "lift": (0, 3, 0), "area": 0.02, "stall": 0.2, "stalled": -0.5}
    size, velocity = 1025 / 2 * 0.02 * 3, [2, 2 * slip + 0.8 * 0.1, 0, 0, 0, 0.1]
    expected = size * 4 * np.array([-(angle**2), lift, 0, 0, 0, -0.8 * lift])
    surfaces = {"rudder": Surface.parse(fin | {"deflection": {"delta_r": 1}})}
    assert forces({}, velocity, [0, 0, angle], surfaces=surfaces) == pytest.approx(expected)

    terms = {"Y_uudr": 1, "N_uudr": -0.8, "X_uudrdr": -1, "Y_uv": -1, "Y_ur": 0.8, "N_uv": 0.8, "N_ur": -0.64}
    c = {name: size * share for name, share in terms.items()} | {"x_fins": -0.8, "dr_stall": 0.2, "dr_stalled": -0.5}
    assert forces(c, velocity, [0, 0, angle]) == pytest.approx(expected)


def test_a_thruster_follows_its_table_and_allocation_can_invert_that():
    table = [[1100, -28], [1300, -8], [1470, 0], [1530, 0], [1900, 37]]
    thruster = Thruster.parse({"position": (0.2, 0.1, 0), "direction": (0, 0, 2), "table": table})
    for pulse, thrust in ((1200, -18), (1520, 0), (1715, 18.5)):
        got = forces({"lift_gain": 0.5}, [0] * 6, [0, 0, 0, pulse], thrusters={"lift": thruster})
        assert got == pytest.approx(0.5 * thrust * np.array([0, 0, 1, 0.1, -0.2, 0]))
    assert thruster.neutral == pytest.approx(1500)
    for thrust in np.linspace(-28, 37, 66):
        assert thruster.thrust(thruster.command(thrust)) == pytest.approx(thrust, abs=0.4)


def test_terms_that_a_vehicle_lacks_cost_nothing():
    def operations(**more):
        return [node.split()[0] for node in Vehicle(BODY | more).plant(COMMANDS, 0.01).rates.nodes]

    assert {"exp", "sqrt", "fabs", "select"}.isdisjoint(operations())
    assert len(operations(X_uu=-1, X_u=-1)) - len(operations(X_uu=-1)) == 3  # its coefficient, a product and a sum


@pytest.mark.parametrize(("slenderness", "factors"), [(2, (0.209, 0.702, 0.240)), (6.01, (0.045, 0.918, 0.764))])
def test_the_added_masses_are_those_of_lambs_table(slenderness, factors):
    assert lamb_factors(1 / slenderness) == pytest.approx(factors, abs=0.003)


def test_each_estimate_of_a_hull_grows_with_size_as_its_unit_says():
    small, large = (Hull(mass=30 * k**3, length=1.5 * k, diameter=0.2 * k).estimates({}, ()) for k in (1, 2))
    powers = {"": 0, "s": 0, "m": 1, "kg/m^2": 1, "kg/m": 2, "kg": 3, "N": 3, "kg m": 4, "kg m^2": 5, "kg m^2/s": 4.5}
    assert large == pytest.approx({name: value * 2 ** powers[described(name)[0]] for name, value in small.items()})
