"""Two vehicles in a simulator that shares neither code nor form with auvdock's, and sea trials of any such simulator.

It has no hydrodynamic derivatives. Kirchhoff's momenta and a quaternion are driven by the loads on parts, each in its
own local flow: slices of the hull, four wings that stall, and a propeller's blade. Servos have a greatest rate.

python examples/other_vehicles.py heavy    # or light; writes heavy.toml and heavy.csv, for `auvdock fit`
"""

import random
import sys
from math import atan2, cos, exp, hypot, pi, sin, tanh
from pathlib import Path

WATER, GRAVITY = 1027.0, 9.81
COLUMNS = "time n_c delta_s delta_r depth phi theta psi dvl_u dvl_v dvl_w p q r n".split()  # noqa: SIM905
NOISE = dict(zip(COLUMNS[4:], [0.03, *[0.005] * 3, *[0.02] * 3, *[0.005] * 3, 1.0], strict=True))


class Vehicle:
    dt = 0.02

    def reset(self, start, parameters):
        half = [(cos(start[name] / 2), sin(start[name] / 2)) for name in ("phi", "theta", "psi")]
        (a, b), (c, d), (e, f) = half
        self.attitude = a * c * e + b * d * f, b * c * e - a * d * f, a * d * e + b * c * f, a * c * f - b * d * e
        self.position, self.motion = [start[name] for name in "xyz"], [start[name] for name in "uvwpqr"]
        self.n, self.servos = start["n"], [0.0, 0.0]
        self.current, self.sinking = [parameters[f"current_{axis}"] for axis in "xyz"], parameters["W_minus_B"]
        return self.report()

    def step(self, cmd):
        dt, (u, v, w, p, q, r), axes = self.dt, self.motion, self.axes()
        for at, name in enumerate(("delta_s", "delta_r")):
            rate = (cmd[name] - self.servos[at]) / self.servo_lag
            self.servos[at] += dt * max(-self.servo_rate, min(self.servo_rate, rate))
        self.n += dt * self.spin_up * tanh((cmd["n_c"] - self.n) / (self.spin_up * self.motor_lag))
        a, b, c, d, e, f = (inertia * speed for inertia, speed in zip(self.inertias, self.motion, strict=True))
        down, righting = axes[2], self.mass * GRAVITY * self.stability
        loads = [
            b * r - c * q + self.sinking * down[0],
            c * p - a * r + self.sinking * down[1],
            a * q - b * p + self.sinking * down[2],
            e * r - f * q + b * w - c * v - righting * down[1] - self.roll_friction * p,
            f * p - d * r + c * u - a * w + righting * down[0],
            d * q - e * p + a * v - b * u,
        ]
        for x, y, z, along, sideways, downwards in (*self.hull(), *self.wings(), *self.propeller()):
            loads[0] += along
            loads[1] += sideways
            loads[2] += downwards
            loads[3] += y * downwards - z * sideways
            loads[4] += z * along - x * downwards
            loads[5] += x * sideways - y * along
        self.motion = [s + dt * load / i for s, load, i in zip(self.motion, loads, self.inertias, strict=True)]
        u, v, w, p, q, r = self.motion
        for at, (row, drift) in enumerate(zip(axes, self.current, strict=True)):
            self.position[at] += dt * (row[0] * u + row[1] * v + row[2] * w + drift)
        (a, b, c, d), (p, q, r) = self.attitude, (dt / 2 * p, dt / 2 * q, dt / 2 * r)
        turned = (
            a - b * p - c * q - d * r,
            b + a * p + c * r - d * q,
            c + a * q + d * p - b * r,
            d + a * r + b * q - c * p,
        )
        self.attitude = tuple(entry / hypot(*turned) for entry in turned)
        return self.report()

    def hull(self):
        """Each load is a point, and a force there. Drag across a slice follows the whole of its cross-flow."""
        u, v, w, _, q, r = self.motion
        frontal = WATER / 8 * pi * self.diameter**2
        yield 0, 0, 0, -frontal * self.drag * u * (abs(u) + 0.02) ** 0.8, 0, 0  # friction falls with Reynolds's number
        for place, width in ((-0.4, 0.6), (-0.2, 1), (0, 1), (0.2, 1), (0.4, 0.85)):
            x = place * self.length
            sideways, downwards = v + x * r, w - x * q
            drag = WATER / 2 * width * self.diameter * self.length / 5 * (hypot(sideways, downwards) + 0.01)
            drag += frontal * self.tail_lift * abs(u) * (place == -0.4)
            yield x, 0, 0, 0, -drag * sideways, -drag * downwards

    def wings(self):
        u, v, w, p, q, r = self.motion
        x, span = -0.44 * self.length, 0.75 * self.diameter
        for bearing in self.bearings:
            (y, z), across = (span * cos(bearing), span * sin(bearing)), (-sin(bearing), cos(bearing))
            slip = (v + x * r - z * p) * across[0] + (w - x * q + y * p) * across[1]
            attack = atan2(slip, u) + self.servos[0] * across[1] - self.servos[1] * across[0]
            linear = sin(2 * attack) / 2
            attached = 1 / (1 + exp(40 * (abs(sin(attack)) - self.stall)))
            lift = attached * self.lift_slope * linear + (1 - attached) * self.flat_plate * linear
            drag = 0.012 + 0.15 * attached * lift**2 + (1 - attached) * self.flat_plate * sin(attack) ** 2
            pressure = WATER / 2 * self.wing_area * hypot(u, slip)
            normal = -pressure * (lift * u + drag * slip)
            yield x, y, z, pressure * (lift * slip - drag * u), normal * across[0], normal * across[1]

    def propeller(self):
        """One blade element, in all four quadrants. Its torque is a couple."""
        inflow, radius = 0.85 * self.motion[0], 0.35 * self.propeller_diameter
        rim = radius * self.n
        attack = self.blade_pitch - atan2(inflow, rim)
        lift, drag = sin(2 * attack) * (1 if self.n > 0 else self.astern), 0.03 + 0.6 * sin(attack) ** 2
        pressure = WATER / 2 * self.blade_area * hypot(inflow, rim)
        couple = 0.1 * pressure * (lift * inflow + drag * rim)  # a stator takes the rest
        yield 0, radius, 0, pressure * (lift * rim - drag * inflow) / 2, 0, -couple / 2
        yield 0, -radius, 0, pressure * (lift * rim - drag * inflow) / 2, 0, couple / 2

    def axes(self):
        a, b, c, d = self.attitude
        return (
            (1 - 2 * (c * c + d * d), 2 * (b * c - a * d), 2 * (b * d + a * c)),
            (2 * (b * c + a * d), 1 - 2 * (b * b + d * d), 2 * (c * d - a * b)),
            (2 * (b * d - a * c), 2 * (c * d + a * b), 1 - 2 * (b * b + c * c)),
        )

    def report(self):
        north, east, down = self.axes()
        angles = atan2(down[1], down[2]), atan2(-down[0], hypot(down[1], down[2])), atan2(east[0], north[0])
        values = *self.position, *angles, *self.motion, self.n
        return dict(zip(("x", "y", "z", "phi", "theta", "psi", *"uvwpqrn"), values, strict=True))


class Heavy(Vehicle):
    """A long-range vehicle with a large slow propeller, and slow cruciform fins that stall at 11 degrees."""

    mass, length, diameter, stability, roll_friction = 148.0, 2.4, 0.3, 0.008, 1.5
    inertias = 156.0, 285.0, 290.0, 2.2, 95.0, 93.0  # with the water's
    drag, tail_lift = 0.22, 1.6
    bearings, wing_area, lift_slope, stall, flat_plate = [0, pi / 2, pi, -pi / 2], 0.032, 4.0, 0.19, 2.2
    servo_lag, servo_rate, motor_lag, spin_up = 0.15, 0.6, 0.5, 60.0
    propeller_diameter, blade_area, blade_pitch, astern = 0.26, 0.016, 0.5, 0.7
    top, cruise = 60.0, 27.0


class Light(Vehicle):
    """A small fast vehicle with an X tail, and a propeller that is weak astern."""

    mass, length, diameter, stability, roll_friction = 12.0, 1.1, 0.125, 0.012, 0.08
    inertias = 12.6, 24.0, 23.0, 0.035, 1.9, 2.0
    drag, tail_lift = 0.4, 1.2
    bearings, wing_area, lift_slope, stall, flat_plate = [pi / 4 + k * pi / 2 for k in range(4)], 0.0055, 3.2, 0.5, 1.8
    servo_lag, servo_rate, motor_lag, spin_up = 0.06, 3.0, 0.25, 1500.0
    propeller_diameter, blade_area, blade_pitch, astern = 0.09, 0.0022, 0.42, 0.5
    top, cruise = 260.0, 110.0


def project_of(vehicle):
    """All that its owner knows of it."""
    hull = f"[hull]\nmass = {vehicle.mass}\nlength = {vehicle.length}\ndiameter = {vehicle.diameter}"
    return (
        f'problem = "auv3d"\n\n{hull}\n\n[motor]\ncommand = "speed"\nhigh = {vehicle.top}\ncruise = {vehicle.cruise}\n'
    )


def sea_trial(simulator, top, seed, seconds=600, period=0.2, current=None):
    """Rows of `COLUMNS`: random steps of every command, with a loose hold on pitch and depth, and noisy readings."""
    rng, bearing = random.Random(seed), random.Random(-seed).uniform(-pi, pi)
    current = current or (0.2 * cos(bearing), 0.2 * sin(bearing))
    start = dict.fromkeys(("x", "y", "z", "phi", "theta", "psi", *"vwpqr"), 0.0) | {"u": 1.0, "n": 0.4 * top}
    water = {"current_x": current[0], "current_y": current[1], "current_z": 0.0, "W_minus_B": 0.0}
    state, steps, until, rows = simulator.reset(start, water), [0.0] * 3, [0.0] * 3, []
    for time in (count * period for count in range(round(seconds / period))):
        if time >= until[0]:
            astern = steps[0] > 0 and rng.random() < 0.35
            steps[0] = top * (rng.uniform(-1, -0.3) if astern else rng.uniform(0.1, 1))
            until[0] = time + (rng.uniform(1, 4) if astern else rng.uniform(4, 14))
        for fin in (1, 2):
            if time >= until[fin]:
                steps[fin], until[fin] = rng.uniform(-0.26, 0.26), time + rng.uniform(1, 7)
        seen = _readings(state, water | state)
        seen = {name: seen[name] + rng.gauss(0, size) for name, size in NOISE.items()}
        hold = 0.5 * seen["theta"] - 0.02 * seen["depth"]
        cmd = {"n_c": steps[0], "delta_s": max(-0.26, min(0.26, steps[1] + hold)), "delta_r": steps[2]}
        rows.append([time, *cmd.values(), *seen.values()])
        for _ in range(round(period / simulator.dt)):
            state = simulator.step(cmd)
    return rows


def _readings(state, water):
    velocity = [water[f"current_{axis}"] for axis in "xyz"]
    for name, one, other in (("psi", 0, 1), ("theta", 2, 0), ("phi", 1, 2)):
        c, s, a, b = cos(state[name]), sin(state[name]), velocity[one], velocity[other]
        velocity[one], velocity[other] = c * a + s * b, c * b - s * a
    ground = {f"dvl_{name}": state[name] + drift for name, drift in zip("uvw", velocity, strict=True)}
    return state | ground | {"depth": state["z"]}


def write_trial(path, rows, columns=COLUMNS):
    lines = [",".join(columns), *(",".join("" if cell != cell else f"{cell:.7g}" for cell in row) for row in rows)]
    path.write_text("\n".join(lines) + "\n")
    return path


if __name__ == "__main__":
    name = sys.argv[1]
    vehicle = {"heavy": Heavy, "light": Light}[name]()
    Path(f"{name}.toml").write_text(project_of(vehicle))
    write_trial(Path(f"{name}.csv"), sea_trial(vehicle, vehicle.top, seed=0))
