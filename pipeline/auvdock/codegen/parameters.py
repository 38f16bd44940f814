"""A controller's tunable parameters as C: what the header calls each, and says of it."""

from dataclasses import dataclass

from auvdock.codegen.render import comment, identifiers
from auvdock.core.controller import Controller
from auvdock.core.tunable import Tunable, shortest


@dataclass(frozen=True)
class ParameterView:
    macro: str
    tunable: Tunable
    about: str


def parameter_views(controller: Controller) -> dict[str, ParameterView]:
    """By name, in the order of their indices."""
    tunables, views = controller.tunables, {}
    for (name, tunable), word in zip(tunables.items(), identifiers(tunables), strict=True):
        unit, meaning = f" [{tunable.unit}]" * bool(tunable.unit), f": {tunable.meaning}" * bool(tunable.meaning)
        about = comment(f"{name}{unit}, {tunable.span}, designed {shortest(tunable.value)}{meaning}")
        macro = f"{controller.name.upper()}_PARAM_{word}"
        views[name] = ParameterView(macro, tunable, about)
    return views
