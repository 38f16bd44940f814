"""The vehicle that a project describes: its own coefficients, and the others from its hull or from the REMUS."""

from auvdock.core.errors import BadInput
from auvdock.core.plant import Plant
from auvdock.core.signal import names
from auvdock.problems.docking.coefficients import completed
from auvdock.problems.docking.conventions import require_signs_of_the_remus
from auvdock.problems.docking.remus import coefficient_table
from auvdock.problems.docking.settings import Docking
from auvdock.problems.marine import checks
from auvdock.problems.marine.terms import Coefficients, is_in_plane, listing, with_weight
from auvdock.problems.marine.vehicle import Vehicle
from auvdock.problems.provenance import OF_THE_SEA, Provenance


def described(planar: bool, settings: Docking) -> tuple[Vehicle, list[str]]:
    """With lines that tell the user where the coefficients that they did not give come from."""
    given, fittings = settings.vehicle, (settings.surfaces, settings.thrusters)
    checks.require_names(given, names(Vehicle({}, *fittings).parameters))
    if planar and (lateral := [name for name in given if not is_in_plane(name)]):
        raise BadInput(f'the coefficient {lateral[0]!r} acts outside the vertical plane; it needs problem = "auv3d"')
    sources = {"remus": _from_the_remus, "hull": _from_the_hull, "none": _as_given}
    c, notes = sources[settings.source](planar, settings)
    checks.require_sound(planar, {**given, **c})  # those given are blamed first
    _require_motor(c, settings)
    if settings.source != "remus":
        return Vehicle(c, *fittings, derives_coriolis=settings.coriolis != "listed"), notes
    require_signs_of_the_remus(given, c)
    meanings = {name: meaning for name, (_, _, meaning) in coefficient_table(planar).items()}
    return Vehicle(c, *fittings, derives_coriolis=False, meanings=meanings), notes


def provenance(planar: bool, settings: Docking, plant: Plant) -> Provenance:
    fittings = names(Vehicle({}, settings.surfaces, settings.thrusters).parameters)
    typed = {*settings.vehicle, *fittings, *(("m", "length") if settings.hull else ())}
    published = {name: value for name, (value, _, _) in coefficient_table(planar).items()}
    return Provenance(
        source="REMUS-100",
        published=published if settings.source == "remus" else {},
        derived=[name for name in names(plant.parameters) if name not in typed],
        omitted="sway, roll and yaw; " * planar + f"{OF_THE_SEA}; the flow around the dock, and the forces of contact",
    )


def _from_the_remus(planar: bool, settings: Docking) -> tuple[Coefficients, list[str]]:
    if settings.coriolis == "derived":
        raise BadInput("the REMUS's terms list the Coriolis forces; to derive them, give a [hull]")
    c, notes = completed(planar, settings.vehicle)
    if "tau_n" in c and not settings.vehicle.keys() & {"J_m", "K_n"}:
        del c["J_m"], c["K_n"]
    return c, notes


def _from_the_hull(planar: bool, settings: Docking) -> tuple[Coefficients, list[str]]:
    given, hull = settings.vehicle, settings.hull
    if not hull:
        raise BadInput('estimates = "hull" needs a [hull] with the mass, the length and the diameter')
    if settings.coriolis == "listed":
        raise BadInput('coriolis = "listed" needs estimates = "none", since those of a [hull] list no such forces')
    if given.get("m", hull.mass) != hull.mass:
        raise BadInput(f"hull.mass is {hull.mass:g} but m is {given['m']:g}; leave m out")
    if not settings.coriolis:
        checks.require_coriolis_once(given)
    placed = {command for surface in settings.surfaces.values() for command in surface.deflection}
    c = {name: value for name, value in hull.estimates(given, placed).items() if not planar or is_in_plane(name)}
    if "J_m" in given or settings.motor_command == "torque":
        del c["tau_n"]
    estimated = {name: value for name, value in c.items() if name not in given and name not in ("m", "length")}
    caution = "They may be out by a factor of two, far more than `rough` allows for; `auvdock fit` learns from a log."
    return c | given, [f"{listing('estimated from the hull', estimated)} {caution}"] if estimated else []


def _as_given(planar: bool, settings: Docking) -> tuple[Coefficients, list[str]]:
    given = ({"m": settings.hull.mass} if settings.hull else {}) | settings.vehicle
    if not settings.coriolis:
        checks.require_coriolis_once(given)
    return with_weight(given), []


def _require_motor(c: Coefficients, settings: Docking) -> None:
    if "T_nn" not in c:
        raise BadInput('the vehicle needs T_nn, its propeller\'s thrust; for one without, use problem = "rov"')
    if "tau_n" in c and "J_m" in c:
        raise BadInput("tau_n and J_m both say how fast the propeller responds; give tau_n, or J_m and K_n")
    if settings.motor_command == "torque" and "J_m" not in c:
        raise BadInput('a motor commanded in torque needs J_m and K_n, and no tau_n; or set motor.command = "speed"')
    if "tau_n" not in c and "J_m" not in c:
        raise BadInput("the vehicle needs tau_n, the time constant of its propeller's speed")
