"""A stage as a C function: what it is called, what it takes, and where its vectors are kept."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from auvdock.core.stages import Block, Layout, Stage, walk
from auvdock.core.stages.wiring import Sizes

Path = tuple[str, ...]
Layouts = dict[str, Layout]


@dataclass(frozen=True)
class Struct:
    """Pointers to all that its owner reads and writes. The owner's caller fills it."""

    owner: "Function"
    variable: str

    @property
    def name(self) -> str:
        return f"{self.owner.name}_io"


@dataclass(eq=False)
class Function:
    """What the template of the stage's type prints. It takes `reads`, then `writes`."""

    word: str  # the stage's name, made distinct
    path: Path
    stage: Stage
    reads: list[str]
    writes: Sizes
    layouts: Layouts
    body: Any = None  # of a formula, network or table; its `functions` are the elementary functions that it calls
    calls: list["Function"] = field(default_factory=list)
    sizes: Sizes = field(default_factory=dict)  # of a block's own vectors, or of all as a turn of a scan sees them
    reset: "Function | None" = None
    shared: dict[str, str] = field(default_factory=dict)  # vectors that are kept in the array of the one they become
    arrays: Sizes = field(default_factory=dict)  # the others that a block's stages write or a scan carries
    struct: Struct | None = None
    members: set[str] = field(default_factory=set)  # the vectors that it gets in that struct

    @property
    def name(self) -> str:
        return f"{'run' if self.calls else 'stage'}_{self.word}"

    @property
    def has_state(self) -> bool:
        """Then it takes the controller's state first, and returns a status."""
        return any(isinstance(stage, Block) and stage.uses_state for _, stage in walk({self.word: self.stage}))

    @property
    def places(self) -> dict[str, str]:
        """How its body writes each vector that it takes."""
        through = f"{self.struct.variable}->" if self.struct else ""
        return {
            vector: through + vector if vector in self.members else vector for vector in (*self.reads, *self.writes)
        }

    @property
    def used(self) -> set[str]:
        return {vector for call in self.calls for vector in call.reads}

    def below(self) -> Iterator["Function"]:
        """Those that it calls, at any depth, each before its own."""
        for call in self.calls:
            yield from (call, *([call.reset] if call.reset else []), *call.below())
