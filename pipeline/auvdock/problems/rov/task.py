"""Coming to a station from any side, and staying there."""

import math
from functools import partial

from auvdock.core.formula import Symbol, wrapped
from auvdock.core.goal import Goal, Limit
from auvdock.core.plant import Named
from auvdock.core.scenario import Polar, Scenario, either_way
from auvdock.core.signal import Signal, names
from auvdock.core.station import Station
from auvdock.core.task import Task
from auvdock.design.learning.curriculum import Practice
from auvdock.problems.marine.motion import CURRENTS, NOISE, POSE, kinematics
from auvdock.problems.marine.terms import ADDED_MASSES
from auvdock.problems.rov.hovering import ANGLES, OFFSETS, RATES, VELOCITY, Hovering
from auvdock.problems.rov.keeper import keeper, stop
from auvdock.problems.rov.settings import Rov, StationSettings

READY = 0.995
_CURRENT, _MODEL_ERROR, _BALLAST = 0.2, 0.2, 0.015  # m/s along each axis; a share; a share of the weight
_MARGIN = 2.0  # m beyond the farthest start, where a run fails
_STEEPEST, _ASTERN = math.pi / 3, 3.1  # rad. The heading's range stops short of where rounding would pick its sign.
_DEPTHS = 0.3  # of the greatest distance: how far above or below the station a run starts


def station_task(name: str, hovering: Hovering, settings: Rov) -> Task:
    station, observations = settings.station, _observations(hovering, settings.station)

    def observe(x: Named, p: Named, t: Symbol) -> list[Symbol]:
        ground = kinematics(x, p)
        pose = [wrapped(-x[state]) if state == "psi" else -x[state] for state in POSE]
        return [*pose, *(ground[axis] for axis in "xyz"), *(x[rate] for rate in RATES)]

    spans = dict.fromkeys(OFFSETS, (-station.radius, station.radius)) | {"psi_r": (-station.heading, station.heading)}
    kept = Limit(name="station", observations=OFFSETS, most=station.tolerance)
    return Task.define(
        name,
        hovering.plant,
        period=settings.period,
        timeout=settings.timeout or 10.0 * math.ceil(0.35 * station.distance[1] / min(hovering.top_speeds)),
        observations=observations,
        observe=observe,
        goal=Goal(spans=spans, shape="ball"),
        bounds=(*OFFSETS, "phi_r", "theta_r"),
        soft=[Limit(name="speed", observations=VELOCITY, most=station.speed_limit)],
        handover=hovering.neutral,
        safe=hovering.neutral,
        stop=partial(stop, hovering),
        station=Station(limit=kept, seconds=station.seconds, keeper=keeper(hovering, observations)),
        ride_through=settings.ride_through,
        scenarios=_scenarios(hovering, station, observations),
        required={"rough": READY},
        stresses={"current": tuple(names(CURRENTS.values())), "buoyancy": ("W_minus_B",)},
    )


def practice(task: Task, station: StationSettings) -> Practice:
    """A few radii from the station."""
    near = dict.fromkeys("xyz", either_way(3 * station.radius)) | {"psi": either_way(2 * station.heading)}
    return Practice(Scenario(start=near), tuple((command.high - command.low) / 8 for command in task.commands))


def _observations(hovering: Hovering, station: StationSettings) -> list[Signal]:
    reach, fastest = station.distance[1], math.ceil(2 * (1.25 * max(hovering.top_speeds) + _CURRENT)) / 2
    ways = ("ahead", "to starboard", "down")
    turns = ("roll, starboard down", "pitch, nose up", "yaw, nose to starboard")
    room = [reach + _MARGIN, reach + _MARGIN, _DEPTHS * reach + _MARGIN]
    groups = (
        (OFFSETS, "m", room, ways, "station minus vehicle, station's axes"),
        (ANGLES, "rad", [_STEEPEST, _STEEPEST, _ASTERN], turns, "station minus vehicle"),
        (VELOCITY, "m/s", [fastest] * 3, ways, "velocity over the ground, station's axes"),
        (RATES, "rad/s", [4] * 3, turns, "its rate, body axes"),
    )
    return [
        Signal(name=name, unit=unit, low=-high, high=high, meaning=f"{sense}; {frame}", angle=unit == "rad")
        for group, unit, highs, senses, frame in groups
        for name, high, sense in zip(group, highs, senses, strict=True)
    ]


def _scenarios(hovering: Hovering, station: StationSettings, observations: list[Signal]) -> dict[str, Scenario]:
    vehicle = hovering.vehicle
    start = {"z": either_way(_DEPTHS * station.distance[1]), "psi": either_way(math.pi / 2)}
    wide = Scenario(start=start, polar={"start": Polar(of=("x", "y"), length=station.distance)})
    uncertain = [*vehicle.uncertain, *(name for name in ADDED_MASSES if name in vehicle.coefficients)]
    rough = wide.but(
        scale=dict.fromkeys(uncertain, (1 - _MODEL_ERROR, 1 + _MODEL_ERROR)),
        offset=dict.fromkeys(names(CURRENTS.values()), either_way(_CURRENT))
        | {"W_minus_B": either_way(round(_BALLAST * vehicle.coefficients["W"], 1))},
        noise={signal.name: NOISE[signal.unit] for signal in observations},
        delay=1,
    )
    return {"wide": wide, "rough": rough}
