"""Keeping station against a current, for every kind of controller once it has arrived.

Feedback stiff enough to hold the station alone would be unstable behind the thrusters' lag. So an observer finds the
load, which is whatever the model misses, and the law cancels it.
"""

import casadi as ca

from auvdock.core.formula import Formula, Symbol, clip, column
from auvdock.core.plant import Named
from auvdock.core.signal import Signal, by_name, names
from auvdock.core.stages import Block, Layout, State, with_parameters
from auvdock.core.station import KEEPING
from auvdock.core.symbols import symbols
from auvdock.core.tunable import Tunable
from auvdock.problems.marine.motion import vector
from auvdock.problems.rov.allocation import AXES
from auvdock.problems.rov.hovering import ANGLES, OFFSETS, VELOCITY, Hovering, attitude, body_velocity, shortened

# Bandwidths in rad/s, times the dead time.
_BANDWIDTHS = {"position": 0.45, "attitude": 0.55, "observer": 0.7, "position_filter": 0.25}
_STOPPING_BANDWIDTH = 0.55
_FASTEST_OBSERVER = 0.5  # its bandwidth times the period
_STEEPEST_TURN = 0.5  # rad: a larger error asks for no more


def keeper(hovering: Hovering, observations: list[Signal]) -> Block:
    period, count = hovering.period, len(hovering.plant.inputs)
    gains = _gains(hovering)
    entries = {"started": ("started",), "offset": OFFSETS, "velocity": AXES, "load": AXES}
    entries["thrust"] = tuple(names(hovering.plant.inputs))
    sizes = {name: len(each) for name, each in entries.items()} | {"obs": len(observations), "last": count}
    sizes |= {"keeper_gains": len(gains), "next_offset": 3, "next_velocity": 6, "next_load": 6}
    v = symbols(**sizes)
    obs, k = by_name(observations, v["obs"]), dict(zip(gains, ca.vertsplit(v["keeper_gains"]), strict=True))

    # The commands as the thrusters have answered them, halfway through the period just past.
    thrust = v["last"] + v["started"] * (1 - period / hovering.dead_time) * (v["thrust"] - v["last"])
    measured, pace = body_velocity(obs), period * k["observer_bandwidth"]
    expected = v["velocity"] + period * (hovering.acceleration(-vector(obs, *ANGLES), measured, thrust) + v["load"])
    surprise = v["started"] * (measured - expected)
    reckoned = v["offset"] - period * vector(obs, *VELOCITY)
    kept = v["started"] * (1 - period * k["position_filter_bandwidth"])
    most_load = [effort.high for effort in hovering.allocation.efforts][:3]
    most = 2 * max(most_load) / hovering.mass.diagonal()
    observed = {
        "next_started": 1,
        "next_offset": vector(obs, *OFFSETS) + kept * (reckoned - vector(obs, *OFFSETS)),
        "next_velocity": measured - (1 - pace) ** 2 * surprise,
        "next_load": clip(v["load"] + pace**2 / period * surprise, -most, most),
        "next_thrust": thrust,
    }

    to_station = shortened(v["next_offset"], 2 * k["damping"] * k["return_speed"] / k["position_bandwidth"])
    errors = column([attitude(obs).T @ to_station, clip(vector(obs, *ANGLES), -_STEEPEST_TURN, _STEEPEST_TURN)])
    bandwidths = column([k["position_bandwidth"]] * 3 + [k["attitude_bandwidth"]] * 3)
    wanted = bandwidths * (bandwidths * errors - 2 * k["damping"] * v["next_velocity"]) - v["next_load"]

    def traced(outputs: dict[str, Symbol], *inputs: str) -> Formula:
        return Formula.trace({name: v[name] for name in ("obs", "keeper_gains", *inputs)}, outputs)

    block = Block(
        stages={
            "load_observer": traced(observed, "last", *entries),
            "station": traced({KEEPING: _commands(hovering, wanted)}, "next_offset", "next_velocity", "next_load"),
        },
        results=(KEEPING,),
        state={name: State(entries=each, next=f"next_{name}") for name, each in entries.items()},
        layouts={KEEPING: Layout(entries=entries["thrust"])},
    )
    return with_parameters(block, "keeper_gains", gains, "keeper")


def _gains(hovering: Hovering) -> dict[str, Tunable]:
    gains, top = {}, min(hovering.top_speeds)
    for name, share in _BANDWIDTHS.items():
        value, meaning = round(share / hovering.dead_time, 3), f"of the {name.replace('_', ' ')}, on station"
        most = min(1.5 * value, _FASTEST_OBSERVER / hovering.period)
        gains[f"{name}_bandwidth"] = Tunable.between(value, value / 2, most, "rad/s", meaning)
    return gains | {
        "damping": Tunable.between(1, 0.5, 2, "", "the damping ratio on station"),
        "return_speed": Tunable.between(round(top / 2, 2), top / 20, top, "m/s", "at most, back to the station"),
    }


def stop(hovering: Hovering, obs: Named) -> list[Symbol]:
    """After giving up: level, and as still as damping alone can make it."""
    rate = _STOPPING_BANDWIDTH / hovering.dead_time
    tilt = clip(column([0, 0, 0, obs["phi_r"], obs["theta_r"], 0]), -_STEEPEST_TURN, _STEEPEST_TURN)
    return list(ca.vertsplit(_commands(hovering, rate * (rate / 2 * tilt - body_velocity(obs)))))


def _commands(hovering: Hovering, acceleration: Symbol) -> Symbol:
    """That give this acceleration, and carry the vehicle's weight in water."""
    sinking = ca.evalf(hovering.acceleration(ca.SX(3, 1), ca.SX(6, 1), hovering.neutral))
    efforts = hovering.mass @ (acceleration - sinking)
    return hovering.allocation.commands(efforts[hovering.allocation.axes])
