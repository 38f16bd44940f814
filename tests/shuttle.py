"""The cart on a mission: a slow and sometimes wild gauge, a filter with a gate, modes, and an order to back off."""

import casadi as ca

from auvdock import Block, Controller, Formula, Parameters, Port, Scenario, Sensor, Signal, State, Switch
from cart import cart

MODES = {"wait": "for a first fix", "approach": "the buffer", "go_round": "to try again", "arrived": "at the buffer"}
GATE, RETREAT = 0.5, -1.0


def shuttle(**fields):
    plant = cart().plant
    wild = {"chance": 0.1, "adds": {"fix": (1, 2)}}
    fix, odometer = Signal(name="fix", unit="m", low=-4, high=4), Signal(name="odometer", unit="m/s", low=-3, high=3)
    sensors = {
        "gauge": Sensor.define(plant, [fix], lambda x, p: [x["position"]], rate=2, noise={"fix": 0.01}, outliers=wild),
        "wheel": Sensor.define(plant, [odometer], lambda x, p: [x["speed"]], noise={"odometer": 0.01}, lost=0.1),
    }
    scenarios = {"far": Scenario(start={"position": (-3.5, -2)})}
    return cart(**{"scenarios": scenarios, "sensors": sensors, "timeout": 30, "stresses": {}} | fields)


def _monitor(task):
    sizes = {"reading": 2, "present": 2, "belief": 2, "spread": 1, "phase": 1, "ordered": 1, "limits": 1}
    v = {name: ca.SX.sym(name, size) for name, size in sizes.items()}
    (fix, odometer), (has_fix, has_speed) = ca.vertsplit(v["reading"]), ca.vertsplit(v["present"])
    speed = ca.if_else(has_speed, odometer, v["belief"][1])
    predicted, waiting = v["belief"][0] + task.period * speed, v["phase"] < 0.5
    taken = has_fix * ca.logic_or(waiting, ca.fabs(fix - predicted) < v["limits"])
    position = predicted + taken * ca.if_else(waiting, 1, 0.5) * (fix - predicted)
    spread = ca.if_else(taken, 0.01, v["spread"] + 0.001)
    approaching = ca.if_else(v["ordered"], 2, ca.if_else(ca.fabs(position) < 0.12, 3, 1))
    following = [taken, approaching, ca.if_else(position < RETREAT, 1, 2), 3]
    mode = sum((v["phase"] == at) * value for at, value in enumerate(following))
    written = {"obs": [position, speed], "next_spread": spread, "mode": mode, "done": [0]}
    written |= {"arrived": mode == 3, "suspect": has_fix - taken}
    position_signal = task.observations[:1]
    state = {
        "belief": State(
            entries=("position", "speed"), next="obs", port=Port(name="estimate", signals=task.observations)
        ),
        "spread": State(
            entries=("position",), next="next_spread", port=Port(name="uncertainty", signals=position_signal)
        ),
        "phase": State(entries=("mode",), next="mode", port=Port(name="mode", kind="choice", choices=MODES)),
        "ordered": State(entries=("it",), next="done", port=Port(name="wave_off", kind="order", meaning="back off")),
    }
    limits = {"limits": Parameters(entries=("gate",), values=(GATE,))}
    results = ("obs", "mode", "arrived", "suspect")
    return Block(stages={"track": Formula.trace(v, written)}, results=results, state=state, parameters=limits)


def pilot_of(task=None):
    task, obs = task or shuttle(), ca.SX.sym("obs", 2)
    speeds = {"wait": 0, "approach": ca.fmin(0.25 - obs[0] / 2, 1), "go_round": -0.8, "arrived": 0.15}
    laws = {name: Formula.trace({"obs": obs}, {"cmd": 4 * (speed - obs[1])}) for name, speed in speeds.items()}
    stages = {"monitor": _monitor(task), "modes": Switch(mode="mode", cases=laws)}
    interface = {"observations": task.readings, "commands": task.commands, "task": task}
    return Controller(name="shuttle", kind="pid", stages=stages, **interface)
