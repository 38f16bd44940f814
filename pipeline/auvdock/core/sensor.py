"""A sensor: what it measures of the plant, when, and how wrongly. Its simulation and its filter follow from this."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Self

import casadi as ca
from pydantic import Field, FiniteFloat, model_validator

from auvdock.core.equations import equations
from auvdock.core.errors import BadInput, require_known
from auvdock.core.formula import Formula, Symbol
from auvdock.core.plant import Named, Plant
from auvdock.core.record import Record
from auvdock.core.scenario import NonNegative, Span
from auvdock.core.signal import Signal, by_name, names

_WORST_ANGLE = 0.45  # rad of noise or bias; more is degrees
Chance = Annotated[float, Field(ge=0, le=1)]


class Outliers(Record):
    """With this `chance`, a measurement has these ranges added to some readings, and put in place of others."""

    chance: Chance = 0.0
    adds: dict[str, Span] = {}
    replaces: dict[str, Span] = {}


class Silences(Record):
    every: FiniteFloat = Field(gt=0)  # seconds between two, on average
    lasts: Span


class Sensor(Record):
    """Its readings come together, and are NaN in a period that brings no new measurement.

    Ranges are uniform. `constants`, `scale` and `bias` are drawn once a run, and the rest for each measurement.
    """

    readings: tuple[Signal, ...] = Field(min_length=1)
    measure: Formula  # (x, param, constants) to reading and visible
    locate: Formula | None = None  # (reading, x, param, constants) to the x that a first reading implies
    constants: dict[str, Span] = {}  # of its own, such as how far a camera sees

    rate: Annotated[FiniteFloat, Field(gt=0)] | None = None  # measurements a second, in place of one each period
    latency: Span = (0.0, 0.0)  # seconds, rounded up to whole periods
    stamped: bool = False  # then one more reading, <sensor>_age, says how many seconds ago it was measured

    noise: dict[str, NonNegative] = {}  # standard deviations
    relative_noise: dict[str, NonNegative] = {}  # the same, as shares of the reading
    scale: Span = (1.0, 1.0)  # one factor on all its readings but the angles
    bias: dict[str, Span] = {}
    outliers: Outliers = Outliers()
    lost: Chance = 0.0  # that a measurement never arrives
    silences: Silences | None = None
    absent: Chance = 0.0  # that it gives nothing in a whole run

    @classmethod
    def define(
        cls,
        plant: Plant,
        readings: Sequence[Signal],
        measure: Callable[[Named, Named], Sequence[Symbol]] | None = None,
        *,
        visible: Callable[[Named, Named], Symbol] = lambda x, p: 1,
        locate: Callable[[Named, Named, Named], Named] | None = None,
        constants: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> Self:
        """`measure(x, p)` gets the plant's states, and its parameters with the `constants`, and gives the readings.

        By default they are the states of their names. `visible(x, p)` says whether there is anything to measure.
        `locate(reading, x, p)` gives some states by name from a reading, if it is too nonlinear to start from a guess.
        """
        (x, _, param), constants = plant.symbols(), dict(constants or {})
        own, reading = ca.SX.sym("constants", len(constants)), ca.SX.sym("reading", len(readings))
        states = by_name(plant.states, x)
        known = by_name(plant.parameters, param) | dict(zip(constants, ca.vertsplit(own), strict=False))
        inputs = {"x": x, "param": param, "constants": own}
        measure = measure or (lambda x, p: [x[name] for name in names(readings)])
        outputs = {
            "reading": equations("measure", measure, readings, states, known),
            "visible": equations("visible", visible, [Signal(name="visible")], states, known),
        }
        formulas = {"measure": Formula.trace(inputs, outputs)}
        if locate:
            whole = lambda reading, x, p: {**x, **locate(reading, x, p)}  # noqa: E731
            located = equations("locate", whole, plant.states, by_name(readings, reading), states, known)
            formulas["locate"] = Formula.trace({"reading": reading} | inputs, {"located": located})
        return cls.parse({"readings": readings, "constants": constants} | formulas | fields)

    @model_validator(mode="after")
    def _check(self) -> Self:
        listed = names(self.readings)
        if (count := len(self.measure.outputs["reading"])) != len(listed):
            raise BadInput(f"measure has {count} values but needs {len(listed)}: {', '.join(listed)}")
        if len(self.constants) != self.measure.inputs["constants"] or len(self.measure.outputs["visible"]) != 1:
            raise BadInput("a sensor has the constants that it was defined with, and one condition for `visible`")
        errors = (self.noise, self.relative_noise, self.bias, self.outliers.adds, self.outliers.replaces)
        require_known("reading", [name for error in errors for name in error], listed)
        for angle in (signal.name for signal in self.readings if signal.angle):
            if (size := max(self.noise.get(angle, 0), *map(abs, self.bias.get(angle, (0,))))) > _WORST_ANGLE:
                raise BadInput(
                    f"the errors of {angle} are in radians; for {size:g} degrees write {math.radians(size):.3g}"
                )
        if min(self.latency[0], self.silences.lasts[0] if self.silences else 0) < 0:
            raise BadInput("a latency or a silence cannot be negative")
        if self.scale[0] <= 0:
            raise BadInput("a scale is a factor; 1% either way is [0.99, 1.01]")
        return self

    def signals(self, name: str) -> tuple[Signal, ...]:
        """What a controller gets from it, when it has this name."""
        meaning = "how long ago this period's reading was measured"
        age = Signal(name=f"{name}_age", unit="s", low=0, high=max(2 * self.latency[1], 1), meaning=meaning)
        return (*self.readings, age) if self.stamped else self.readings

    @property
    def settings(self) -> dict[str, Any]:
        """Its figures, as a project file gives them."""
        return self.model_dump(exclude={"readings", "measure", "locate"})

    @property
    def unknowns(self) -> dict[str, tuple[float, float]]:
        """All that is drawn once a run: its constants, its scale, and a bias for each reading."""
        biases = {f"{name}_bias": self.bias.get(name, (0.0, 0.0)) for name in names(self.readings)}
        return self.constants | {"scale": self.scale} | biases

    @property
    def timing(self) -> str:
        least, most = self.latency
        late = "not late" if not most else f"{most:g} s late" if least == most else f"{least:g} to {most:g} s late"
        return f"measured every {f'{1 / self.rate:g} s' if self.rate else 'period'}, and {late}"

    @property
    def by_chance(self) -> bool:
        chances = (self.lost, self.absent, self.outliers.chance, *self.noise.values(), *self.relative_noise.values())
        return (
            any(chances)
            or bool(self.silences)
            or any(low < high for low, high in (self.latency, *self.unknowns.values()))
        )

    def expected(self, x: Symbol, param: Symbol, unknowns: Symbol) -> tuple[Symbol, Symbol]:
        """The readings before any noise, and whether there are any."""
        count = len(self.constants)
        constants, scale, bias = ca.vertsplit(ca.SX(unknowns), [0, count, count + 1, len(self.unknowns)])
        exact, visible = self.measure.function(x, param, constants)
        return exact * ca.vertcat(*(1 if signal.angle else scale for signal in self.readings)) + bias, visible

    def variances(self, expected: Symbol) -> Symbol:
        """Of the noise on each of these readings."""
        fixed, relative = (
            ca.DM([spread.get(name, 0.0) for name in names(self.readings)])
            for spread in (self.noise, self.relative_noise)
        )
        return fixed**2 + (relative * expected) ** 2

    def without_errors(self) -> Self:
        """At its rate and latency, and within its view."""
        errors = ("noise", "relative_noise", "scale", "bias", "outliers", "lost", "silences", "absent")
        return self.but(**{name: type(self).model_fields[name].default for name in errors})
