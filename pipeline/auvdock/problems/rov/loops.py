"""The ROV's PID: a loop on each velocity in body axes and on each angle, and then thrust allocation."""

import math
from dataclasses import replace

import casadi as ca

from auvdock.core.formula import clip, column
from auvdock.core.plant import Named
from auvdock.core.rounding import significant
from auvdock.core.signal import Signal
from auvdock.design.pid.loops import Loop, PidLoops
from auvdock.problems.marine.motion import vector
from auvdock.problems.rov.allocation import AXES
from auvdock.problems.rov.hovering import ANGLES, OFFSETS, Hovering, attitude, body_velocity, shortened
from auvdock.problems.rov.settings import StationSettings

# The gains follow from the masses and these. Rates are times the dead time.
_VELOCITY_RATE, _ATTITUDE_RATE, _INTEGRAL_RATE, _CLOSING_RATE = 0.7, 0.62, 0.3, 0.15
_CRUISE, _STEEPEST_TURN = 0.5, 0.4  # of the least top speed; rad
_ARRIVAL = 0.27  # of the limit on the speed


def velocity_loops(hovering: Hovering, station: StationSettings) -> PidLoops:
    axes = hovering.allocation.axes

    def loops(obs: Named, k: Named) -> list[Loop]:
        """The velocity that it wants points at the station, and falls with the distance near it."""
        wanted = attitude(obs).T @ shortened(k["k_closing"] * vector(obs, *OFFSETS), k["cruise"])
        velocity, turn = body_velocity(obs), clip(vector(obs, *ANGLES), -k["steepest_turn"], k["steepest_turn"])
        # The trim is what the model needs to move so, level and in still water.
        steady = hovering.acceleration(ca.SX(3, 1), column([k["k_trim"] * wanted, 0, 0, 0]), hovering.neutral)
        errors, trims = column([wanted - velocity[:3], turn]), -hovering.mass @ steady
        rates, units = column([0, 0, 0, -velocity[3:]]), ("m/s", "rad")
        return [Loop(AXES[at], errors[at], rates[at], trims[at], unit=units[at >= 3]) for at in axes]

    pace, masses = 1 / hovering.dead_time, hovering.mass.diagonal()
    closing = min(_CLOSING_RATE * pace, _ARRIVAL * station.speed_limit / station.radius)
    gains = {"cruise": _CRUISE * min(hovering.top_speeds), "k_closing": closing}
    gains |= {"steepest_turn": _STEEPEST_TURN, "k_trim": 1}
    for at in axes:
        name, turning = AXES[at], _ATTITUDE_RATE * pace
        kp = masses[at] * (_VELOCITY_RATE * pace if at < 3 else turning**2)
        gains |= {f"kp_{name}": kp, f"ki_{name}": kp * _INTEGRAL_RATE * pace * (1 if at < 3 else 0.1)}
        gains |= {f"kd_{name}": 1.5 * masses[at] * turning} if at >= 3 else {}
    placed = {name: significant(value, 3) for name, value in gains.items()}
    described = [
        Signal(name="cruise", unit="m/s", high=2 * min(hovering.top_speeds), meaning="the most speed that it wants"),
        Signal(name="k_closing", unit="1/s", meaning="the speed that it wants for each metre from the station"),
        Signal(name="steepest_turn", unit="rad", high=math.pi, meaning="a larger error in an angle asks for no more"),
        Signal(name="k_trim", high=2, meaning="of the speed wanted, for which the model's thrust is fed forward"),
    ]
    hint = PidLoops(loops, placed, positive=("cruise", "steepest_turn"), described=described)
    # A search would trade them for less time and chatter, at a risk of 1%, which is too rare for it to see.
    return replace(hint, effort=0, allocation=hovering.allocation)
