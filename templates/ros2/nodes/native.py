"""The C, through ctypes and the fixed names of bridge/."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

from ament_index_python.packages import get_package_prefix

from . import INTERFACE
from .frames import Body
from .running import BadSetting

_OBSERVED = [signal["name"] for signal in INTERFACE["observations"]]


def _library(part: str) -> ctypes.CDLL:
    folder = Path(get_package_prefix(__package__), "lib", __package__)
    return ctypes.CDLL(str(folder / f"{part}.so"))


def _array(kind: type, values: Sequence[float]) -> ctypes.Array:
    return (kind * len(values))(*values)


def singles(values: Sequence[float]) -> list[float]:
    """As the C gets them."""
    return list(_array(ctypes.c_float, values))


class Controller:
    def __init__(self) -> None:
        self._c = _library("controller")
        self._tuned: dict[int, float] = {}

    def passes_selftest(self) -> bool:
        return self._c.bridge_selftest() == 0

    def reset(self, cmd: Sequence[float]) -> None:
        self._c.bridge_reset(_array(ctypes.c_float, cmd))
        for which, value in self._tuned.items():
            self.tune(which, value)

    def tune(self, which: int, value: float) -> None:
        """From the next step on, and after every reset."""
        if self._c.bridge_set_parameter(which, ctypes.c_float(value)) != 0:
            raise BadSetting(f"the C refuses {INTERFACE['tunables'][which]['name']} = {value}")
        self._tuned[which] = value

    def step(self, obs: Sequence[float]) -> tuple[list[float], int]:
        cmd = (ctypes.c_float * len(INTERFACE["commands"]))()
        status = self._c.bridge_step(_array(ctypes.c_float, obs), cmd)
        return list(cmd), status

    def call(self, port: str) -> int:
        """Gives an order, or reads a choice such as the mode."""
        return getattr(self._c, f"bridge_port_{port}")()

    def values(self, port: str, count: int) -> list[float]:
        values = (ctypes.c_float * count)()
        getattr(self._c, f"bridge_port_{port}")(values)
        return list(values)

    def observe(self, vehicle: Body, dock: Body) -> dict[str, float]:
        """The observations that poses give. Positions are subtracted here, since a float is too coarse for UTM."""
        between = [own - docks for own, docks in zip(vehicle.position, dock.position, strict=True)]
        bodies = vehicle._replace(position=between), dock._replace(position=(0.0, 0.0, 0.0))
        obs = (ctypes.c_float * len(_OBSERVED))()
        self._c.bridge_observe(*(_array(ctypes.c_float, [v for field in body for v in field]) for body in bodies), obs)
        return dict(zip(_OBSERVED, obs, strict=True))


class Plant:
    """One run, with its actuators and sensors. `outcome` is None until it has ended, at the time `lasted`."""

    def __init__(self, drawn: Sequence[float], seed: int) -> None:
        self._c = _library("simulator")
        self._c.bridge_start(_array(ctypes.c_double, drawn), ctypes.c_uint64(seed))
        self._read()

    def fly_a_period(self, cmd: Sequence[float]) -> None:
        self._c.bridge_fly_a_period(_array(ctypes.c_double, cmd))
        self._read()

    def _read(self) -> None:
        readings, lasted = (ctypes.c_double * len(_OBSERVED))(), ctypes.c_double()
        outcome = self._c.bridge_read(readings, ctypes.byref(lasted))
        self.readings = dict(zip(_OBSERVED, readings, strict=True))
        self.outcome, self.lasted = INTERFACE["outcomes"][outcome] if outcome >= 0 else None, lasted.value
