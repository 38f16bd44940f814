"""A controller is data: stages over named vectors, between its observations and its commands."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from pydantic import Field, model_validator

from auvdock.core.errors import BadInput
from auvdock.core.formula import Formula
from auvdock.core.record import Record
from auvdock.core.signal import Actuator, Signal
from auvdock.core.stages import Block, Network, Port, Stage, State, Table, walk, with_parameters
from auvdock.core.stages.wiring import scope
from auvdock.core.task import Task
from auvdock.core.tunable import Tunable

LAW, MONITOR, SUPERVISOR = "law", "monitor", "supervisor"  # the names of those stages
_INTERFACE = ("reset", "step", "selftest", "state")  # the endings of the names that all C has
_TUNING = ("set_parameter", "get_parameter", "hand_over")  # and C with tunable parameters


class Controller(Record):
    """The stages run in order, once a period, and must write `cmd`. `core.guard` puts limits around them.

    They start from `last`, the previous command, and from `obs`, which is finite and within its ranges. A monitor
    makes `obs` itself, out of `reading` and `present`, which is 1 for each reading that is finite. A vector of one
    value that is named after a status, such as `arrived`, raises that status.
    """

    name: str
    kind: str
    observations: tuple[Signal, ...] = Field(min_length=1)
    commands: tuple[Actuator, ...] = Field(min_length=1)
    stages: dict[str, Stage] = Field(min_length=1)
    task: Task | None = None
    origin: dict[str, Any] = {}  # settings, seed and learning curve: whatever repeats it, and no clock time

    @classmethod
    def for_task(
        cls,
        task: Task,
        kind: str,
        stages: Mapping[str, Stage],
        memory: Sequence[str] = (),
        reset: Formula | None = None,
        parameters: Mapping[str, float | Tunable] | None = None,
        **fields: Any,
    ) -> Self:
        """A control law. Its stages may also read `parameters`, and `memory` if they write its `next` value.

        `memory` says what each entry is. It is zero at hand-over, unless `reset` computes it from `last`.
        Firmware may change a parameter that is given as a `Tunable`.
        """

        law: dict[str, Any] = {"type": "block", "stages": stages, "results": ["cmd"], "reset": reset}
        if memory:
            law["state"] = {"memory": {"entries": memory, "next": "next"}}
        block = with_parameters(Block.parse(law), "parameters", parameters) if parameters else law
        interface = {"observations": task.observations, "commands": task.commands, "task": task}
        return cls.parse({"name": f"{task.name}_{kind}", "kind": kind, "stages": {LAW: block}} | interface | fields)

    @property
    def monitored(self) -> bool:
        return MONITOR in self.stages

    @property
    def intermittent(self) -> bool:
        """Whether it reads sensors, so that a NaN only means that there is no new reading."""
        return bool(self.monitored and self.task and self.task.sensors)

    @property
    def carries_rounding(self) -> bool:
        """Whether two right runs drift apart: behind the filter of a task with sensors, or where a state says so."""
        return self.intermittent or (self.monitored and any(state.carries_rounding for state in self.state.values()))

    @property
    def remembers(self) -> bool:
        """Whether a network has memory, which only whole episodes can test."""
        return any(isinstance(stage, Network) and stage.memory for stage in self.all_stages.values())

    @property
    def inputs(self) -> dict[str, int]:
        """The size of each vector that the guard gives to the stages."""
        observed = dict.fromkeys(("reading", "present") if self.monitored else ("obs",), len(self.observations))
        return observed | {"last": len(self.commands)}

    @cached_property
    def vectors(self) -> dict[str, int]:
        """The size of each vector that the outermost stages write."""
        return scope(Block(stages=self.stages, results=()), self.inputs)

    @property
    def all_stages(self) -> dict[str, Stage]:
        """The stages at every depth, by name. Those of networks and tables are distinct, and name their files."""
        found = [(path[-1], stage) for path, stage in walk(self.stages)]
        return dict(found) | {name: stage for name, stage in found if isinstance(stage, Network | Table)}

    @property
    def state(self) -> dict[tuple[str, ...], State]:
        """Every vector that is kept between periods, under the names that lead to it, in the order of the C."""
        blocks = ((path, stage) for path, stage in walk(self.stages) if isinstance(stage, Block))
        return {(*path, name): state for path, block in blocks for name, state in block.state.items()}

    @property
    def tunables(self) -> dict[str, Tunable]:
        """The parameters that firmware may change, in the order of the C: the law's first."""
        return dict(self._tunables())

    def _tunables(self) -> list[tuple[str, Tunable]]:
        found = sorted(walk(self.stages), key=lambda at: LAW not in at[0])
        vectors = (named for _, stage in found if isinstance(stage, Block) for named in stage.parameters.values())
        return [pair for named in vectors for pair in named.tunables.items()]

    @property
    def ports(self) -> dict[str, Port]:
        """Its further functions, by name. Each that gives values has their `signals`."""
        ported = ((state.port, state) for state in self.state.values() if state.port)
        return {port.name: port.but(signals=state.signals) if port.kind == "values" else port for port, state in ported}

    @property
    def port_paths(self) -> dict[str, tuple[str, ...]]:
        """The key in `state` of each port."""
        return {state.port.name: path for path, state in self.state.items() if state.port}

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        require_identifier(self.name)
        if self.vectors.get("cmd") != len(self.commands) or self.vectors.keys() & self.inputs:
            raise ValueError("the stages must write cmd, one value a command, and none of their own inputs")
        stored = [path[-1] for path, stage in walk(self.stages) if isinstance(stage, Network | Table)]
        if len(set(stored)) < len(stored):
            raise ValueError("two networks or tables have the same name")
        tunable = [name for name, _ in self._tunables()]
        if twice := [name for name in tunable if tunable.count(name) > 1]:
            raise ValueError(f"two tunable parameters are called {twice[0]}")
        endings = [*_INTERFACE, *(state.port.name for state in self.state.values() if state.port)]
        endings += _TUNING if tunable else ()
        if twice := [ending for ending in endings if endings.count(ending) > 1]:
            raise ValueError(f"a port cannot be called {twice[0]}, since the C has {self.name}_{twice[0]} already")
        return self


def require_identifier(name: str) -> None:
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,47}", name):
        raise BadInput(f"the name {name!r} cannot start a C symbol: use a letter, then up to 47 letters, digits or _")
