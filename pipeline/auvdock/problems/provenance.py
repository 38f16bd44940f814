"""Where a problem's coefficients came from, and what its model leaves out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from auvdock.core.signal import Parameter

OF_THE_SEA = "waves; a current that varies with place or time; failures of actuators"


@dataclass(frozen=True)
class Provenance:
    """A hint that is for the report. A coefficient that is neither published nor derived was typed by the user."""

    source: str = ""  # of those that are published
    published: Mapping[str, float] = field(default_factory=dict)
    derived: Collection[str] = ()  # or estimated, from other figures
    omitted: str = "whatever the plant's equations and these scenarios leave out"

    def origin(self, parameter: Parameter) -> str:
        if self.published.get(parameter.name) == parameter.value:
            return f"published ({self.source})"
        return "derived or estimated" if parameter.name in self.derived else "typed"
