"""Your own simulator: a vehicle in the vertical plane, with other equations than those of the problem `auv`.

auvdock evaluate generated/auv/apg --simulator examples/simulator.py:Vehicle
"""

from math import cos, sin


class Vehicle:
    dt = 0.02  # seconds a step

    def reset(self, start, parameters):
        self.state = {name: start[name] for name in ("x", "z", "theta", "u", "w", "q", "n")}
        self.current = parameters["current_x"], parameters["current_z"]
        self.fin = 0.0
        return self.state

    def step(self, cmd):
        _, _, theta, u, w, q, n = self.state.values()
        self.fin += (cmd["delta_s"] - self.fin) * self.dt / 0.05  # the actuators' lags are the simulator's
        lift = -9.0 * u * abs(u) * self.fin
        rates = {
            "x": u * cos(theta) + w * sin(theta) + self.current[0],
            "z": w * cos(theta) - u * sin(theta) + self.current[1],
            "theta": q,
            "u": (6e-4 * n * abs(n) - 0.5 * u - 2.9 * u * abs(u) - 66 * w * q) / 32,
            "w": (lift + 25 * u * q - (5 + 29 * abs(u) + 1000 * abs(w)) * w) / 66,
            "q": (0.65 * lift + 22 * u * w - (3 + 150 * abs(q)) * q - 5.9 * sin(theta)) / 8.3,
            "n": cmd["Q_m"] - 0.5 * n,
        }
        self.state = {name: value + self.dt * rates[name] for name, value in self.state.items()}
        return self.state
