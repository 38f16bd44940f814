"""The equations of motion, written once."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Self

import casadi as ca
import numpy as np
from pydantic import Field, model_validator

from auvdock.core.equations import equations
from auvdock.core.errors import BadInput, require_known
from auvdock.core.formula import Formula, Symbol
from auvdock.core.record import Array, Record
from auvdock.core.signal import Actuator, Parameter, Signal, by_name, names, require_distinct

Named = Mapping[str, Symbol]


class Plant(Record):
    """dx = rates(x, u, param), integrated by RK4 in steps of `step` seconds."""

    states: tuple[Signal, ...] = Field(min_length=1)
    inputs: tuple[Actuator, ...] = Field(min_length=1)
    parameters: tuple[Parameter, ...]
    rates: Formula
    step: float = Field(gt=0, allow_inf_nan=False)

    @classmethod
    def define(
        cls,
        states: Sequence[Signal],
        inputs: Sequence[Actuator],
        rates: Callable[[Named, Named, Named], Sequence[Symbol]],
        parameters: Sequence[Parameter] = (),
        step: float = 0.01,
    ) -> Self:
        """`rates(x, u, p)` gets three mappings from name to CasADi symbol, and returns one rate a state."""
        x, u, param = ca.SX.sym("x", len(states)), ca.SX.sym("u", len(inputs)), ca.SX.sym("param", len(parameters))
        for what, items in (("states", states), ("inputs", inputs), ("parameters", parameters)):
            require_distinct(what, items)
        dx = equations("rates", rates, states, by_name(states, x), by_name(inputs, u), by_name(parameters, param))
        formula = Formula.trace({"x": x, "u": u, "param": param}, {"dx": dx})
        return cls.parse({"states": states, "inputs": inputs, "parameters": parameters, "rates": formula, "step": step})

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if (count := len(self.rates.outputs["dx"])) != len(self.states):
            raise BadInput(f"the plant has {len(self.states)} states but {count} rates")
        return self

    @property
    def nominal(self) -> Array:
        return np.array([parameter.value for parameter in self.parameters], dtype=float)

    def with_values(self, parameters: Mapping[str, float], lags: Mapping[str, float]) -> Self:
        """The same equations, with these nominal parameters and these lags of actuators, by name."""
        require_known("parameter", parameters, names(self.parameters))
        require_known("actuator", lags, names(self.inputs))
        return self.but(
            parameters=[own.but(value=parameters.get(own.name, own.value)) for own in self.parameters],
            inputs=[own.but(lag=lags.get(own.name, own.lag)) for own in self.inputs],
        )

    def symbols(self) -> tuple[Symbol, Symbol, Symbol]:
        x, u, param = (ca.SX.sym(name, size) for name, size in self.rates.inputs.items())
        return x, u, param

    def rk4(self, x: Symbol, u: Symbol, param: Symbol, step: Symbol) -> Symbol:
        k1 = self.rates.function(x, u, param)
        k2 = self.rates.function(x + step / 2 * k1, u, param)
        k3 = self.rates.function(x + step / 2 * k2, u, param)
        k4 = self.rates.function(x + step * k3, u, param)
        return x + step / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

    def stepper(self) -> Formula:
        """One RK4 step: (x, u, param) to next."""
        x, u, param = self.symbols()
        return Formula.trace({"x": x, "u": u, "param": param}, {"next": self.rk4(x, u, param, self.step)})


def dividing_step(period: float, longest: float) -> float:
    """The longest step, up to `longest`, of which the period is a multiple."""
    return period / max(1, math.ceil(period / longest - 1e-9))
