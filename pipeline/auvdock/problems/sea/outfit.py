"""Which sensors a vehicle carries: the standard set, with a project's changes."""

import math
from collections.abc import Mapping
from typing import Any

from auvdock.core.errors import BadInput, blaming, require_known
from auvdock.core.plant import Plant
from auvdock.core.sensor import Sensor
from auvdock.core.signal import names
from auvdock.core.tables import merged
from auvdock.problems.sea.sensors import ON_THE_NOSE, STANDARD, TYPES, Site
from auvdock.problems.sea.settings import Funnel, Placement


def sensors(
    plant: Plant, changes: Mapping[str, Any] | None = None, dock: Funnel | None = None, period: float = 0.2
) -> dict[str, Sensor]:
    """The standard set. A change is a table of settings, which for a new name has a `type`; or false, or a `Sensor`."""
    standard = [name for name in STANDARD if name != "tachometer" or "n" in names(plant.states)]
    fitted = {}
    for name, change in (dict.fromkeys(standard, True) | dict(changes or {})).items():
        if isinstance(change, Sensor):
            fitted[name] = change
        elif not isinstance(change, dict | bool):
            raise BadInput(f"sensors.{name}: it must be a table of settings, or false to remove the sensor")
        elif name not in standard and not (isinstance(change, dict) and "type" in change):
            known = ", ".join(standard)
            raise BadInput(f"there is no sensor {name!r}; give a new one a type, or change one of: {known}")
        elif change is not False:
            with blaming(f"sensors.{name}"):
                fitted[name] = _fitted(plant, name, {} if change is True else change, dock or Funnel(), period)
    if not fitted:
        raise BadInput("every sensor is removed, so nothing can locate the dock")
    return fitted


def _fitted(plant: Plant, name: str, table: Mapping[str, Any], dock: Funnel, period: float) -> Sensor:
    placement = Placement.parse({key: value for key, value in table.items() if key in Placement.model_fields})
    kind = placement.type or name
    require_known("type", [kind], TYPES)
    mount = placement.mount or (dock.nose * (kind in ON_THE_NOSE), 0.0, 0.0)
    sensor = TYPES[kind](Site(plant, name, mount, placement.target, dock, period))
    settings = {key: value for key, value in table.items() if key not in Placement.model_fields}
    require_known("key", settings, [*Placement.model_fields, *sensor.settings])
    if "target" in table and kind not in ON_THE_NOSE:
        raise BadInput(f"a sensor of the type {kind} sights no target")
    if isinstance(constants := settings.get("constants"), dict):
        require_known("constant", constants, sensor.constants)
    changed = sensor.but(**merged(sensor.settings, settings))
    if wide := [key for key in ("view", "sector") if changed.constants.get(key, (0, 0))[1] > math.tau]:
        raise BadInput(f"constants.{wide[0]} is in radians, not degrees")
    if changed.absent == 1:
        raise BadInput("it would always be absent; remove it with false")
    return changed
