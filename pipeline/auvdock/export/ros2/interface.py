"""All that the nodes know of a bundle. It is JSON, so users' text never becomes Python."""

from auvdock.bundle import Bundle
from auvdock.core.guard import Guard, Status
from auvdock.core.signal import names
from auvdock.export.poses import from_poses
from auvdock.export.ros2.topics import Spec, inputs, joint
from auvdock.logs.writing import column_names
from auvdock.simulation.outcomes import outcome_names


def interface_of(bundle: Bundle) -> Spec:
    controller, task = bundle.controller, bundle.controller.task
    safe = Guard.of(controller).safe.tolist()
    ports = controller.ports.values()
    orders = [port.name for port in ports if port.kind == "order"]
    seen, commanded = column_names(controller)
    handed_over = [f"handover_{command.name}" for command in controller.commands]
    return {
        "name": controller.name,
        "fingerprint": bundle.fingerprint,
        "require_selftest": not bundle.edited or bundle.pilot().selftest(),
        "period": task.period if task else None,
        "monitored": controller.monitored,
        "sees_dock": bool(from_poses(controller)),
        "observations": [{"name": signal.name} for signal in controller.observations],
        "commands": [joint(command) for command in controller.commands],
        "handover": task.handover if task else safe,
        "safe": safe,
        "statuses": {flag.name: flag.value for flag in Status},
        "values": {port.name: names(port.signals) for port in ports if port.kind == "values"},
        "choices": {port.name: list(port.choices) for port in ports if port.kind == "choice"},
        "orders": orders,
        "tunables": [
            {"name": name, "value": bundle.parameters.get(name, at.value), "low": at.low, "high": at.high}
            | {"about": f"{at.span} {at.unit}".strip() + f": {at.meaning}" * bool(at.meaning)}
            for name, at in controller.tunables.items()
        ],
        "columns": [*seen, *commanded, *handed_over, "status", "reset", *orders],
        "outcomes": outcome_names(task) if task else [],
    } | inputs(controller)
