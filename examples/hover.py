"""Your own plant: a buoyant ROV that must stop at a depth, with one vertical thruster.

python examples/hover.py
"""

import casadi as ca

import auvdock
from auvdock import Actuator, Goal, Parameter, Plant, Scenario, Signal, Task


def rates(x, u, p):
    drag = p["drag"] * x["speed"] * ca.fabs(x["speed"])
    return [x["speed"], (u["thrust"] - p["buoyancy"] - drag) / p["mass"]]


plant = Plant.define(
    states=[
        Signal(name="depth", unit="m", low=-2.5, high=2.5, meaning="below the wanted depth"),
        Signal(name="speed", unit="m/s", low=-1.5, high=1.5, meaning="downwards"),
    ],
    inputs=[Actuator(name="thrust", unit="N", low=-40, high=40, meaning="downwards")],
    parameters=[
        Parameter(name="mass", value=25, unit="kg", meaning="with added mass"),
        Parameter(name="drag", value=35, unit="kg/m"),
        Parameter(name="buoyancy", value=4, unit="N", meaning="less weight"),
    ],
    rates=rates,
    step=0.02,
)

calm = Scenario(start={"depth": (-2, 2), "speed": (-0.3, 0.3)})
task = Task.define(
    "hover",
    plant,
    period=0.1,
    timeout=6.0,
    goal=Goal(spans={"depth": (-0.1, 0.1), "speed": (-0.2, 0.2)}),
    hold=lambda obs: [4 - 100 * obs["depth"] - 100 * obs["speed"]],  # the command once it has arrived
    scenarios={
        "calm": calm,
        "loaded": calm.but(scale={"mass": (0.9, 1.1)}, offset={"buoyancy": (-2, 2)}, noise={"depth": 0.005}),
    },
)

if __name__ == "__main__":
    auvdock.run(task, out="out")  # a learnt policy and a table: trained, emitted as C, verified, flown and costed
