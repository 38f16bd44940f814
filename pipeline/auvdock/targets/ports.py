"""What the project's own pilots offer beyond `Pilot`: a controller's further functions, and its memory."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property

from auvdock.codegen.render import render
from auvdock.core.errors import require_known
from auvdock.core.record import Array
from auvdock.core.stages import Port


class Ported(ABC):
    """`runs` are the numbers of some of the runs, and by default all."""

    ports: Mapping[str, Port]

    def read(self, port: str, runs: Array | None = None) -> Array:
        """As of the last step: a row of values for each run or, of a choice, its position in `Port.choices`."""
        require_known("port", [port], self.readable)
        values, known = self._use_port(port, runs), self.ports[port]
        return values[:, 0].astype(int) if known.kind == "choice" else values[:, : known.size]

    def order(self, port: str, runs: Array | None = None) -> None:
        """For the next step to find."""
        require_known("order", [port], self.orders)
        self._use_port(port, runs)

    @cached_property
    def readable(self) -> list[str]:
        return [name for name, port in self.ports.items() if port.kind != "order"]

    @cached_property
    def orders(self) -> list[str]:
        return [name for name, port in self.ports.items() if port.kind == "order"]

    @abstractmethod
    def reset(self, cmd: Array) -> None: ...

    @abstractmethod
    def step(self, obs: Array, runs: Array | None = None) -> tuple[Array, Array]: ...

    @abstractmethod
    def memory(self, runs: Array | None = None) -> Array:
        """A copy of the words of each run's state, as they lie in the C's struct."""

    @abstractmethod
    def resume(self, memory: Array) -> None:
        """In place of `reset`: start one run from each row of what `memory` gave."""

    @abstractmethod
    def _use_port(self, port: str, runs: Array | None) -> Array:
        """Calls its function. Each row starts with what that gave."""


def widest(ports: Mapping[str, Port]) -> int:
    return max((port.size for port in ports.values()), default=1)


def port_caller(name: str, ports: Mapping[str, Port]) -> str:
    """C that calls a port's function by its position in `ports`."""
    return render("host/ports.h.j2", name=name, ports=list(ports.values()), widest=widest(ports))
