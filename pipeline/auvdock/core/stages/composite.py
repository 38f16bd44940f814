"""The stages that compose others: in sequence, by mode, and in a bounded loop."""

from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from auvdock.core.formula import Formula
from auvdock.core.record import Record
from auvdock.core.signal import Signal
from auvdock.core.stages.leaves import Network, Product, Solve, Table
from auvdock.core.stages.symmetric import Downdate, SymmetricProduct
from auvdock.core.tunable import Tunable

MOST_TURNS = 10_000


class Layout(Record):
    """What each entry of a vector is. With `rows`, the vector is a matrix whose every row has these entries."""

    entries: tuple[str, ...] = Field(min_length=1)
    rows: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return len(self.entries) * max(1, len(self.rows))


class Port(Record):
    """Makes a state one more function of the C interface, `<controller>_<name>`.

    It copies out the `values`; or returns which of the `choices` its one entry counts to; or, as an `order`, sets its
    one entry to 1, for the next step to find.
    """

    name: str = Field(pattern="^[a-z][a-z0-9_]*$")
    kind: Literal["values", "choice", "order"] = "values"
    meaning: str = ""
    signals: tuple[Signal, ...] = ()  # what each of the values is
    choices: dict[str, str] = {}  # with their meanings

    @property
    def size(self) -> int:
        return len(self.signals) or 1


class State(Layout):
    """A vector that is kept from one period to the next, when it takes the value of the vector `next`.

    If it `carries_rounding`, as a solver's last plan does, two right runs drift apart, so it is verified step by step.
    """

    next: str
    port: Port | None = None
    carries_rounding: bool = False

    @model_validator(mode="after")
    def _check_port(self) -> Self:
        port = self.port
        if port and (bool(port.choices) != (port.kind == "choice") or (port.signals and port.kind != "values")):
            raise ValueError(f"the port {port.name} must have choices if it is a choice, and signals only for values")
        if port and port.size != self.size and (port.signals or port.kind != "values"):
            raise ValueError(f"the port {port.name} is for {port.size} values, but its state has {self.size}")
        return self

    @property
    def signals(self) -> tuple[Signal, ...]:
        """What each value is, as its port says, or else by the names of its rows and entries."""
        labels = [f"{row} {entry}" for row in self.rows for entry in self.entries] or self.entries
        return (self.port and self.port.signals) or tuple(Signal(name=label) for label in labels)


class Parameters(Layout):
    """Constants or, with `tunables`, what firmware may change: one for each value, under the name that users know."""

    values: tuple[FiniteFloat, ...]
    tunables: dict[str, Tunable] = {}

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if len(self.values) != self.size:
            raise ValueError(f"there are {len(self.values)} values for {self.size} parameters")
        if self.tunables and tuple(each.value for each in self.tunables.values()) != self.values:
            raise ValueError("the tunables must have the parameters' values, in the same order")
        return self


class Block(Record):
    """Stages in sequence, with the state and the parameters that they share. Only `results` are seen from outside.

    State is zero at hand-over, unless `reset` computes it from `last`. If its next value is not finite, it stays as it
    was and the step reports a fault.
    """

    type: Literal["block"] = "block"
    stages: dict[str, "Stage"] = Field(min_length=1)
    results: tuple[str, ...]
    state: dict[str, State] = {}
    parameters: dict[str, Parameters] = {}
    reset: Formula | None = None
    layouts: dict[str, Layout] = {}  # of vectors that its stages write, so that the C can name their entries

    @property
    def uses_state(self) -> bool:
        """Tunable parameters are kept in the controller's state too."""
        return bool(self.state) or any(named.tunables for named in self.parameters.values())


class Switch(Record):
    """Runs the one case that the number `mode` counts to, from zero. The state of the others stands still."""

    type: Literal["switch"] = "switch"
    mode: str
    cases: dict[str, "Stage"] = Field(min_length=2)


class Scan(Record):
    """Runs `body`, which has no state, a fixed number of `turns`.

    Each turn reads its own equal part of the vectors `sliced`, and the whole of any other. A vector in `carried` is
    given to the first turn; each later one gets what the turn before wrote under the paired name, and the last value
    of that is a result. Whatever else the turns write is joined end to end. In `reverse`, the last parts come first.
    """

    type: Literal["scan"] = "scan"
    turns: int = Field(gt=0, le=MOST_TURNS)
    body: dict[str, "Stage"] = Field(min_length=1, max_length=1)  # under its name
    sliced: tuple[str, ...] = ()
    carried: dict[str, str] = {}
    reverse: bool = False


Stage = Annotated[
    Formula | Network | Table | Product | Solve | SymmetricProduct | Downdate | Block | Switch | Scan,
    Field(discriminator="type"),
]
