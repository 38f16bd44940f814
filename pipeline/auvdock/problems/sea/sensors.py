"""The built-in sensors, with errors typical of small commercial ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import casadi as ca

from auvdock.core.formula import Symbol, column
from auvdock.core.plant import Named, Plant
from auvdock.core.sensor import Sensor
from auvdock.core.signal import Signal, names
from auvdock.problems.marine.motion import rotation
from auvdock.problems.sea.geometry import POSITION, VELOCITY, body_velocity, point
from auvdock.problems.sea.settings import Funnel, Point

_DEGREE = math.pi / 180
_ACOUSTIC: dict[str, Any] = {"rate": 0.5, "latency": (0.6, 1.4), "stamped": True}
_FARTHEST, _FASTEST, _DEEPEST = 400.0, 6.0, 30.0  # the ranges of the readings


@dataclass(frozen=True)
class Site:
    """What a type of sensor needs to know to be fitted."""

    plant: Plant
    name: str
    mount: Point  # on the body
    target: Point  # in the dock's axes
    dock: Funnel
    period: float

    def sight(self, x: Named) -> list[Symbol]:
        """The range, azimuth and elevation of the target, in the body's axes."""
        ahead, starboard, down = ca.vertsplit(rotation(x).T @ (ca.DM(self.target) - point(x, (0, 0, 0))) - self.mount)
        level = ahead**2 + starboard**2 + 1e-12  # keeps a slope finite straight above the target
        return [ca.sqrt(level + down**2), ca.atan2(starboard, ahead), ca.atan2(-down, ca.sqrt(level))]

    def locate(self, reading: Named, x: Named, p: Named) -> Named:
        distance, azimuth, elevation = reading.values()
        level = ca.cos(elevation)
        sight = distance * column([level * ca.cos(azimuth), level * ca.sin(azimuth), -ca.sin(elevation)])
        return dict(zip(POSITION, ca.vertsplit(self.target - rotation(x) @ (sight + self.mount)), strict=True))

    def sightings(self, farthest: float) -> list[Signal]:
        meanings = {"azimuth": (math.pi, "to starboard"), "elevation": (math.pi / 2, "upwards")}
        return [
            Signal(name=f"{self.name}_range", unit="m", low=0, high=farthest, meaning="from the sensor to its target"),
            *(
                _angle(f"{self.name}_{word}", most, f"of the target in body axes, positive {sense}")
                for word, (most, sense) in meanings.items()
            ),
        ]


def usbl(site: Site) -> Sensor:
    signals = site.sightings(_FARTHEST)
    distance, *angles = names(signals)
    return Sensor.define(
        site.plant,
        signals,
        lambda x, p: site.sight(x),
        visible=lambda x, p: site.sight(x)[0] > p["nearest"],
        locate=site.locate,
        constants={"nearest": 2.0},
        noise={distance: 0.1} | dict.fromkeys(angles, 1.5 * _DEGREE),
        scale=(0.995, 1.005),
        bias=dict.fromkeys(angles, (-_DEGREE, _DEGREE)),
        outliers={"chance": 0.05, "adds": {distance: (2, 30)} | dict.fromkeys(angles, (-30 * _DEGREE, 30 * _DEGREE))},
        lost=0.1,
        silences={"every": 300, "lasts": (10, 30)},
        **_ACOUSTIC,
    )


def camera(site: Site) -> Sensor:
    signals, view = site.sightings(50.0), 30 * _DEGREE
    distance, *angles = names(signals)

    def visible(x: Named, p: Named) -> Symbol:
        away, azimuth, elevation = site.sight(x)
        in_front = site.target[0] - point(x, site.mount)[0] >= away * ca.cos(p["sector"])
        in_view = ca.fmax(ca.fabs(azimuth), ca.fabs(elevation)) <= p["view"]
        return (p["nearest"] <= away) * (away <= p["visibility"]) * in_view * in_front

    return Sensor.define(
        site.plant,
        signals,
        lambda x, p: site.sight(x),
        visible=visible,
        locate=site.locate,
        constants={"nearest": 0.5, "visibility": (4, 10), "view": view, "sector": 60 * _DEGREE},
        latency=site.period,
        noise=dict.fromkeys(angles, 0.5 * _DEGREE),
        relative_noise={distance: 0.05},
        outliers={"chance": 0.02, "replaces": dict.fromkeys(angles, (-view, view))},
        lost=0.1,
        absent=0.2,
    )


def dvl(site: Site) -> Sensor:
    meaning = "the sensor's velocity over the ground, body axes"
    signals = [_plain(f"{site.name}_{axis}", "m/s", _FASTEST, meaning) for axis in VELOCITY]

    def measure(x: Named, p: Named) -> Symbol:
        turning = ca.cross(column([x[rate] for rate in "pqr"]), column(list(site.mount)))
        return body_velocity(site.plant, x, p) + turning

    errors: dict[str, Any] = {"scale": (0.99, 1.01), "lost": 0.05, "silences": {"every": 200, "lasts": (2, 10)}}
    return Sensor.define(site.plant, signals, measure, noise=dict.fromkeys(names(signals), 0.02), **errors)


def attitude(site: Site) -> Sensor:
    signals = [
        _angle("phi", math.pi, "roll, starboard down"),
        _angle("theta", math.pi / 2, "pitch, nose up"),
        _angle("psi", math.pi, "heading less the dock's, nose to starboard"),
    ]
    bias = {"psi": (-3 * _DEGREE, 3 * _DEGREE)}
    return Sensor.define(site.plant, signals, noise=dict.fromkeys(names(signals), 0.005), bias=bias)


def gyro(site: Site) -> Sensor:
    turns = {"p": "roll", "q": "pitch", "r": "yaw"}
    signals = [_plain(name, "rad/s", 4, f"{turn} rate, body axes") for name, turn in turns.items()]
    return Sensor.define(site.plant, signals, noise=dict.fromkeys(turns, 0.005))


def depth(site: Site) -> Sensor:
    signals = [_plain(site.name, "m", _DEEPEST, "of the sensor, below the dock's axis")]
    errors: dict[str, Any] = {"noise": {site.name: 0.02}, "bias": {site.name: (-0.3, 0.3)}}
    return Sensor.define(site.plant, signals, lambda x, p: [point(x, site.mount)[2]], **errors)


def tachometer(site: Site) -> Sensor:
    return Sensor.define(site.plant, [_plain("n", "rad/s", 1000, "propeller speed, positive ahead")], noise={"n": 1.0})


def beacon(site: Site) -> Sensor:
    """The range alone to a transponder."""
    distance = site.sightings(_FARTHEST)[0]
    errors: dict[str, Any] = {
        "noise": {distance.name: 0.1},
        "outliers": {"chance": 0.05, "adds": {distance.name: (2, 30)}},
        "lost": 0.1,
    }
    return Sensor.define(site.plant, [distance], lambda x, p: site.sight(x)[:1], **_ACOUSTIC, **errors)


def position(site: Site) -> Sensor:
    """A fix in the dock's axes, as from a long baseline."""
    signals = [_plain(f"{site.name}_{axis}", "m", _FARTHEST, "of the sensor, dock's axes") for axis in "xy"]
    noise = dict.fromkeys(names(signals), 0.3)
    return Sensor.define(site.plant, signals, lambda x, p: point(x, site.mount)[:2], noise=noise, lost=0.1, **_ACOUSTIC)


def altimeter(site: Site) -> Sensor:
    signals = [Signal(name=f"{site.name}_height", unit="m", low=0, high=2 * _DEEPEST, meaning="above the seabed")]
    errors: dict[str, Any] = {"noise": {signals[0].name: 0.05}, "bias": {signals[0].name: (-0.05, 0.05)}, "lost": 0.05}
    return Sensor.define(site.plant, signals, lambda x, p: [site.dock.seabed - point(x, site.mount)[2]], **errors)


_EVERY_TYPE = (usbl, camera, dvl, attitude, gyro, depth, tachometer, beacon, position, altimeter)
TYPES: dict[str, Callable[[Site], Sensor]] = {fit.__name__: fit for fit in _EVERY_TYPE}
STANDARD = ("usbl", "camera", "dvl", "attitude", "gyro", "depth", "tachometer")  # in the order of `obs`
ON_THE_NOSE = ("usbl", "camera", "beacon")


def _plain(name: str, unit: str, most: float, meaning: str) -> Signal:
    return Signal(name=name, unit=unit, low=-most, high=most, meaning=meaning)


def _angle(name: str, most: float, meaning: str) -> Signal:
    return _plain(name, "rad", most, meaning).but(angle=True)
