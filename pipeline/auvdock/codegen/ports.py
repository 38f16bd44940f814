"""A controller's ports as C: what each function reads, and what the header calls its entries."""

from dataclasses import dataclass

from auvdock.codegen.render import identifiers
from auvdock.codegen.stages import function_words
from auvdock.core.controller import Controller
from auvdock.core.errors import BadInput
from auvdock.core.guard import Status
from auvdock.core.signal import names
from auvdock.core.stages import Port


@dataclass(frozen=True)
class PortView:
    port: Port
    member: str  # of the controller's state
    words: list[str]  # that end the names of its entries or choices


def port_views(controller: Controller) -> list[PortView]:
    blocks, views = function_words(controller.stages), []
    for port in controller.ports.values():
        path = controller.port_paths[port.name]
        views.append(PortView(port, f"{blocks[path[:-1]]}.{path[-1]}", identifiers(_labels(port))))
    return views


def header_numbers(controller: Controller) -> dict[str, int]:
    """The counts and indices that the header defines, without the controller's prefix. Refuses two of one name."""
    vectors = [("obs", names(controller.observations)), ("cmd", names(controller.commands))]
    vectors += [(name, _labels(port)) for name, port in controller.ports.items() if port.kind != "order"]
    vectors += [("param", list(tunables))] if (tunables := controller.tunables) else []
    numbers: dict[str, int] = {}
    for vector, labels in vectors:
        indices = {f"{vector.upper()}_{word}": at for at, word in enumerate(identifiers(labels))}
        own = {f"N_{vector.upper()}": len(labels)} | indices
        if taken := own.keys() & {*numbers, "PERIOD_S", *Status.__members__}:
            raise BadInput(f"the port {vector} would define {controller.name.upper()}_{min(taken)} a second time")
        numbers |= own
    return numbers


def _labels(port: Port) -> list[str]:
    return list(port.choices) or names(port.signals)
