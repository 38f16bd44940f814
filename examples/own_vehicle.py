"""Your own equations, with our docking task: a small AUV whose thrust answers a throttle at once.

python examples/own_vehicle.py
"""

import casadi as ca

import auvdock
from auvdock import Actuator, Parameter, Plant, Signal


def rates(x, u, p):
    """Dive and steering each follow a first-order model of Nomoto's kind, and any slip dies away."""
    speed, level = x["u"], ca.cos(x["theta"])
    return {
        "north": speed * level * ca.cos(x["psi"]) - x["v"] * ca.sin(x["psi"]) + x["w"] * x["theta"] * ca.cos(x["psi"]),
        "east": speed * level * ca.sin(x["psi"]) + x["v"] * ca.cos(x["psi"]) + x["w"] * x["theta"] * ca.sin(x["psi"]),
        "depth": x["w"] * level - speed * ca.sin(x["theta"]),
        "phi": x["p"],
        "theta": x["q"],
        "psi": x["r"] / level,
        "u": (p["thrust"] * u["throttle"] - p["drag"] * speed * ca.fabs(speed)) / p["mass"],
        "v": -x["v"],
        "w": -x["w"],
        "p": -4 * x["phi"] - 2 * x["p"],
        "q": (p["diving"] * speed * u["elevator"] - x["q"]) / p["lag"] - p["righting"] * ca.sin(x["theta"]),
        "r": (p["turning"] * speed * u["rudder"] - x["r"]) / p["lag"],
    }


values = {"mass": 40, "thrust": 25, "drag": 7, "diving": 0.6, "turning": 0.6, "lag": 0.8, "righting": 0.15}
plant = Plant.define(
    states=[Signal(name=name) for name in ("north", "east", "depth", "phi", "theta", "psi", *"uvwpqr")],
    inputs=[
        Actuator(name="rudder", unit="rad", low=-0.35, high=0.35, meaning="positive turns to starboard", lag=0.1),
        Actuator(name="elevator", unit="rad", low=-0.35, high=0.35, meaning="positive climbs", lag=0.1),
        Actuator(name="throttle", low=-1, high=1, meaning="positive ahead", lag=0.2),
    ],
    parameters=[Parameter(name=name, value=value) for name, value in values.items()],
    rates=rates,
    step=0.05,
)
names = {"x": "north", "y": "east", "z": "depth", "delta_s": "elevator", "delta_r": "rudder"}
uncertain = ["thrust", "drag", "diving", "turning"]

problem = auvdock.docking(plant, "auv3d", names=names, uncertain=uncertain, dock={"speed_limit": 0.4})

if __name__ == "__main__":
    bundle = auvdock.train("pid", "out/own_pid", problem)
    print(auvdock.evaluate(bundle, runs=1000).soft)
