"""The mission as it is judged: from anywhere around a funnel, on raw sensors, into its mouth."""

import math
from collections.abc import Callable

import casadi as ca
import numpy as np

from auvdock.core.errors import BadInput
from auvdock.core.formula import Symbol, wrapped
from auvdock.core.goal import Goal, Limit
from auvdock.core.plant import Named, Plant
from auvdock.core.scenario import Fault, Polar, Scenario
from auvdock.core.signal import Signal, names
from auvdock.core.task import Task
from auvdock.problems.sea.geometry import current, ground_velocity, point
from auvdock.problems.sea.outfit import sensors
from auvdock.problems.sea.settings import Funnel, Sea
from auvdock.simulation import draws

READY = 0.995  # the share of soft entries, on `sea` and on `blackout`
_STARTS_TRIED = 256
JUDGED_ONLY = ("range", "misalignment")  # no controller needs an estimate of these


def mission_task(name: str, docking: Task, settings: Sea) -> Task:
    """`docking` is the same vehicle's task in three dimensions, which gives its plant, its trim and its errors."""
    dock, plant = settings.dock, docking.plant
    observations = _observations(docking, settings)
    fitted = sensors(plant, settings.sensors, dock, docking.period)
    return Task.define(
        name,
        plant,
        period=docking.period,
        timeout=settings.timeout,
        observations=observations,
        observe=observer(plant, dock, names(observations)),
        goal=mouth(dock.radius),
        bounds=(),
        soft=[
            Limit(name="speed", observations=("x_dot",), least=dock.entry_speed[0], most=dock.entry_speed[1]),
            Limit(name="angle", observations=("misalignment",), most=dock.entry_angle),
        ],
        hazards=lambda obs: _hazards(obs, settings),
        sensors=fitted,
        hold=_as_in(docking, docking.hold.function),
        stop=_as_in(docking, docking.stop.function),
        scenarios=_scenarios(docking, list(fitted)),
        required=dict.fromkeys(("sea", "blackout"), READY),
        **{field: getattr(docking, field) for field in ("start", "handover", "safe", "ride_through", "stresses")},
    )


def require_starts_in_play(task: Task) -> None:
    for name, scenario in task.scenarios.items():
        x, param = draws.starts(task, scenario, np.arange(_STARTS_TRIED))
        truth = task.observe.evaluate({"x": x.T, "param": param.T, "t": np.zeros((_STARTS_TRIED, 1))})
        for hazard, met in (task.hazards.evaluate(truth) if task.hazards else {}).items():
            if met.any():
                raise BadInput(
                    f"scenario {name} can start {hazard.replace('_', ' ')}; check it against [dock] and [mission]"
                )


def mouth(radius: float, share: float = 1.0) -> Goal:
    """The structure surrounds it, so the nose can get in only across x = 0. A `share` is that of its width."""
    spans = {"x_r": (-2 * radius, 0.0)} | dict.fromkeys(("y_r", "z_r"), (-share * radius, share * radius))
    return Goal(spans=spans, shape="cylinder", approach="x_r")


def observer(plant: Plant, dock: Funnel, wanted: list[str]) -> Callable[[Named, Named, Symbol], list[Symbol]]:
    def observe(x: Named, p: Named, t: Symbol) -> list[Symbol]:
        to_mouth = -point(x, (dock.nose, 0, 0))
        named = dict(zip(("x_r", "y_r", "z_r"), ca.vertsplit(to_mouth), strict=True))
        named |= dict(zip(("x_dot", "y_dot", "z_dot"), ca.vertsplit(ground_velocity(plant, x, p)), strict=True))
        named |= {"phi_r": -x["phi"], "theta_r": -x["theta"], "psi_r": wrapped(-x["psi"])}
        named["abeam"] = to_mouth[1] * ca.cos(x["psi"]) - to_mouth[0] * ca.sin(x["psi"])
        named["current_x"], named["current_y"], _ = ca.vertsplit(current(plant, x, p))
        named["range"] = ca.norm_2(to_mouth)
        named["misalignment"] = ca.acos(ca.cos(x["theta"]) * ca.cos(x["psi"]))
        return [named[name] if name in named else x[name] for name in wanted]

    return observe


def _observations(docking: Task, settings: Sea) -> list[Signal]:
    rules, known = settings.mission, {signal.name: signal for signal in docking.observations}
    of_the_nose = "the mouth minus the nose, dock's axes"
    table = {
        "x_r": ("m", rules.farthest, f"along the approach; {of_the_nose}"),
        "y_r": ("m", rules.farthest, f"to starboard; {of_the_nose}"),
        "z_r": ("m", rules.highest, f"down; {of_the_nose}"),
        "psi_r": ("rad", math.pi, known["psi_r"].meaning),
        **{name: ("m/s", known["x_dot"].high, known[name].meaning) for name in ("y_dot", "z_dot")},
        "abeam": ("m", rules.farthest, "how far the mouth lies to starboard of the nose's heading"),
        "current_x": ("m/s", known["x_dot"].high, "the current along the approach"),
        "current_y": ("m/s", known["x_dot"].high, "the current to starboard"),
        "range": ("m", rules.farthest, "from the nose to the mouth"),
        "misalignment": ("rad", math.pi, "between the hull and the dock's axis"),
    }
    for name, (unit, most, meaning) in table.items():
        low = 0 if name in JUDGED_ONLY else -most
        known[name] = Signal(name=name, unit=unit, low=low, high=most, meaning=meaning, angle=name == "psi_r")
    return list(known.values())


def _hazards(obs: Named, settings: Sea) -> Named:
    dock, rules = settings.dock, settings.mission
    nose_depth, pitch = -obs["z_r"], -obs["theta_r"]
    depth = nose_depth + dock.nose * ca.sin(pitch)
    alongside = (obs["x_r"] <= 0) * (obs["x_r"] >= -dock.structure_length)
    hazards = {
        "struck": alongside * (obs["y_r"] ** 2 + obs["z_r"] ** 2 <= dock.structure_radius**2),
        "grounded": ca.fmax(depth, nose_depth) > dock.seabed,
        "lost": (obs["range"] > rules.farthest) + (-depth > rules.highest) + (ca.fabs(pitch) > rules.steepest),
    }
    if dock.zone_radius and dock.zone_speed:
        squared_speed = sum(obs[name] ** 2 for name in ("x_dot", "y_dot", "z_dot"))
        hazards["too_fast_near_the_dock"] = (obs["range"] < dock.zone_radius) * (squared_speed > dock.zone_speed**2)
    return hazards


def _as_in(docking: Task, law: ca.Function) -> Callable[[Named], list[Symbol]]:
    return lambda obs: ca.vertsplit(law(ca.vertcat(*(obs[name] for name in names(docking.observations)))))


def _scenarios(docking: Task, fitted: list[str]) -> dict[str, Scenario]:
    rough, around = docking.scenario(docking.hardest), Polar(of=("x", "y"), length=(40, 150))
    calm = Scenario(
        start={"z": (-10, 0), "psi": (-math.pi, math.pi)}, polar={"start": around}, delay=1, exact_sensors=True
    )
    level = ("current_x", "current_y")
    sea = calm.but(
        scale=rough.scale,
        offset={name: span for name, span in rough.offset.items() if name not in level},
        polar=calm.polar | {"current": Polar(of=level, length=(0, 0.3))},
        exact_sensors=False,
    )
    lined_up = {"range": (0, 25), "x_r": (0, 25), "psi_r": (-math.pi / 4, math.pi / 4)}
    faults = {
        "camera": Fault(kind="dropout", observations=("camera",), at=(0, 0), lasts=(1e6, 1e6)),
        "usbl": Fault(kind="dropout", observations=("usbl",), when=lined_up, lasts=(60, 60)),
    }
    blackout = sea.but(faults={name: fault for name, fault in faults.items() if name in fitted})
    return {"calm": calm, "blackout": blackout, "sea": sea}
